import { mkdtempSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { invalid } from '../errors.ts'
import type { Block } from '../registry/reply.ts'
import { type Incoming, textOf } from './http.ts'
import { columns, note, print, printable, write } from './output.ts'
import { Progress } from './progress.ts'

const NEWLINE = 0x0a

/** Prints an answer: laid out for reading on a terminal, and plain anywhere else. */
export async function show(response: Incoming): Promise<void> {
  const type = response.header('content-type') ?? ''
  const size = response.header('verbgate-download')
  const isAnswer = (wanted: string): boolean => size === undefined && type.startsWith(wanted)
  if (isAnswer('application/vnd.verbgate.blocks+json')) return showBlocks(JSON.parse(await textOf(response)))
  if (!process.stdout.isTTY)
    return size === undefined ? copyLines(response.body) : copyFile(response.body, Number(size))
  return isAnswer('text/tab-separated-values') ? showTable(await textOf(response)) : showText(response.body)
}

/** Ends the last line, which `wc -l` and `while read` would otherwise miss. */
async function copyLines(body: Incoming['body']): Promise<void> {
  let last = NEWLINE
  for await (const piece of body) {
    last = piece.at(-1) ?? last
    await write(piece)
  }
  if (last !== NEWLINE) await print('')
}

async function copyFile(body: Incoming['body'], size: number): Promise<void> {
  const progress = new Progress()
  try {
    for await (const piece of progress.track('Receiving', body, size)) await write(piece)
  } finally {
    progress.clear()
  }
}

async function showText(body: Incoming['body']): Promise<void> {
  const decoder = new TextDecoder()
  let last = '\n'
  let held = ''
  for await (const piece of body) {
    if (piece.includes(0)) throw invalid('the output is binary, which a terminal cannot show', 'Add > FILE to save it.')
    const text = held + decoder.decode(piece, { stream: true })
    // Whether a carriage return ends a line depends on the piece after it.
    held = text.endsWith('\r') ? '\r' : ''
    last = text.at(-1) ?? last
    await write(printable(held ? text.slice(0, -1) : text))
  }
  if (last !== '\n') await print(printable(held + decoder.decode()))
}

async function showTable(text: string): Promise<void> {
  const { default: widthOf } = await import('string-width')
  const lines = printable(text).replace(/\n$/, '').split('\n')
  const rows = lines.map((line) => line.split('\t'))
  await print(...columns(rows, widthOf))
}

/** Images and audio cannot be printed, so each goes to a file that only the user can read. */
async function showBlocks({ text, blocks }: { text: string; blocks: Block[] }): Promise<void> {
  const lines = text ? [text.replace(/\n$/, '')] : []
  let folder: string | undefined
  for (const [at, block] of blocks.entries()) {
    if (block.type === 'image' || block.type === 'audio') {
      folder ??= mkdtempSync(join(tmpdir(), 'verbgate-'))
      const path = join(folder, `${block.type}-${at + 1}.${/\/(\w+)/.exec(block.mimeType)?.[1] ?? 'bin'}`)
      writeFileSync(path, block.data, 'base64')
      await note(`Saved ${block.mimeType} to ${path}`)
    } else lines.push(JSON.stringify(block))
  }
  if (lines.length > 0) await print(...(process.stdout.isTTY ? lines.map(printable) : lines))
}
