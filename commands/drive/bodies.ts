import { isUtf8 } from 'node:buffer'
import { batches, CHUNK_BYTES, type Content, type Db, isStream, readBlob, type StagedBlob } from 'verbgate'
import type { Body } from './tables.ts'
import type { Item } from './tree.ts'

/** The most that a command holds in memory at once: to edit it, or to answer with it. */
export const WHOLE_BYTES: number = 16 * 1024 * 1024

export interface Staged {
  blob: StagedBlob
  type: Body['type']
}

/** Stores content with `stage`, and learns on the way whether it is text. */
export async function stageBody(content: Content, stage: (content: Content) => Promise<StagedBlob>): Promise<Staged> {
  if (!isStream(content)) {
    return { blob: await stage(content), type: typeof content === 'string' || isUtf8(content) ? 'text' : 'binary' }
  }
  const decoder = new TextDecoder('utf-8', { fatal: true })
  let type: Body['type'] = 'text'
  const check = (piece?: Uint8Array): void => {
    try {
      if (type === 'text') decoder.decode(piece, { stream: piece !== undefined })
    } catch {
      type = 'binary'
    }
  }
  async function* watched(pieces: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    for await (const piece of pieces) {
      check(piece)
      yield piece
    }
    check()
  }
  const blob = await stage(watched(content))
  return { blob, type }
}

export async function* chunksOf(db: Db, { data, blob_id }: Item): AsyncGenerator<Uint8Array> {
  if (data) yield data
  else yield* readBlob(db, blob_id)
}

export const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)

const BATCH_BYTES = 2 * CHUNK_BYTES

/** Splits files into runs whose first chunks are few and small enough to hold at once. */
export function* runsOf(files: readonly Item[]): Generator<Item[]> {
  let start = 0
  let bytes = 0
  for (const [at, { size }] of files.entries()) {
    bytes += Math.min(size, CHUNK_BYTES)
    if (bytes < BATCH_BYTES && at < files.length - 1) continue
    yield files.slice(start, at + 1)
    start = at + 1
    bytes = 0
  }
}

/** Reads the first chunk of each file, which is all of most, and gives the way to look one up as text. */
export async function loadHeads(db: Db, files: readonly Item[]): Promise<(file: Item) => string> {
  const heads = new Map<string, Uint8Array>()
  for (const ids of batches(files.filter(({ type, data }) => type === 'text' && !data).map((file) => file.blob_id))) {
    const query = db.selectFrom('blob_chunks').select(['blob_id', 'data']).where('blob_id', 'in', ids)
    for (const { blob_id, data } of await query.where('seq', '=', 0).execute()) heads.set(blob_id, data)
  }
  return (file) => {
    const head = file.data ?? heads.get(file.blob_id)
    return head && file.type === 'text' ? asBuffer(head).toString() : ''
  }
}

const NEWLINE = 0x0a

/** The bytes of the lines `from` to `to`, counted from 1, with their endings. */
export async function* linesOf(
  chunks: AsyncIterable<Uint8Array>,
  from: number,
  to: number,
): AsyncGenerator<Uint8Array> {
  let line = 1
  for await (const chunk of chunks) {
    let at = 0
    const advance = (target: number): number => {
      while (line < target && at < chunk.length) {
        const end = chunk.indexOf(NEWLINE, at)
        if (end >= 0) line++
        at = end >= 0 ? end + 1 : chunk.length
      }
      return at
    }
    const piece = chunk.subarray(advance(from), advance(to + 1))
    if (piece.length > 0) yield piece
    if (line > to) return
  }
}
