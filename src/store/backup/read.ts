import { pipeline } from 'node:stream'
import { createGunzip } from 'node:zlib'
import { type CommandError, invalid } from '../../errors.ts'
import { FORMAT, type Header, header, type Line, line } from './format.ts'

export interface BackupFile {
  header: Header
  /** Throws, at the latest after the last line, if the file is not whole. */
  lines: AsyncIterable<Exclude<Line, { rows: number }>>
}

const notABackup = (): CommandError =>
  invalid('that is not a backup', 'Give the file exactly as `server backup` wrote it, still compressed.')

export const damaged = (): CommandError =>
  invalid('the backup is cut off or damaged', 'Nothing was restored. Copy the file again, or use another backup.')

export async function readBackup(bytes: AsyncIterable<Uint8Array>): Promise<BackupFile> {
  const values = valuesOf(bytes)
  const first = header.safeParse((await values.next()).value)
  if (!first.success) throw notABackup()
  if (first.data.format > FORMAT) throw fromNewerRelease(first.data)
  return { header: first.data, lines: linesOf(values) }
}

export const fromNewerRelease = ({ release }: Header): CommandError =>
  invalid(`the backup is from a newer release (${release})`, 'Upgrade this installation. Nothing was restored.')

async function* linesOf(values: AsyncIterable<unknown>): BackupFile['lines'] {
  let count = 0
  let whole = false
  for await (const value of values) {
    const { data } = line.safeParse(value)
    if (!data || whole) throw damaged()
    if (Array.isArray(data)) count++
    if ('rows' in data) whole = data.rows === count
    else yield data
  }
  if (!whole) throw damaged()
}

async function* valuesOf(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<unknown> {
  let started = false
  let rest = ''
  try {
    for await (const piece of pipeline(bytes, createGunzip(), () => {}).setEncoding('utf8') as AsyncIterable<string>) {
      const [first, ...others] = piece.split('\n')
      const lines = [rest + first, ...others]
      rest = lines.pop() ?? ''
      for (const text of lines) {
        yield JSON.parse(text)
        started = true
      }
    }
  } catch (error) {
    const { code = '' } = error as NodeJS.ErrnoException
    if (!(error instanceof SyntaxError) && !code.startsWith('Z_')) throw error
    throw started || code === 'Z_BUF_ERROR' ? damaged() : notABackup()
  }
}
