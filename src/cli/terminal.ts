import { openSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { Writable } from 'node:stream'
import { ReadStream } from 'node:tty'

/** Opens the user's terminal, which is there even when stdin is a pipe. Gives nothing if nobody is watching. */
export function openTerminal(): ReadStream | undefined {
  if (!process.stderr.isTTY) return undefined
  try {
    return new ReadStream(openSync(process.platform === 'win32' ? '\\\\.\\CONIN$' : '/dev/tty', 'r+'))
  } catch {
    return undefined
  }
}

/** Reads one line and closes the terminal. Ctrl-C and Ctrl-D give an empty answer. */
export function ask(input: ReadStream, question: string, { hidden = false } = {}): Promise<string> {
  const output = hidden ? new Writable({ write: (_piece, _encoding, done) => done() }) : process.stderr
  const reader = createInterface({ input, output, terminal: true })
  if (hidden) process.stderr.write(question)
  return new Promise((resolve) => {
    let answer: string | undefined
    reader.question(question, (line) => {
      answer = line.trim()
      reader.close()
    })
    reader.on('close', () => {
      if (hidden || answer === undefined) process.stderr.write('\n')
      input.destroy()
      resolve(answer ?? '')
    })
  })
}
