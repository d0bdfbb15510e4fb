import { LIMITS } from '../../limits.ts'

const NEWLINE = 0x0a

/** Stands for a line over the limit of a request. Only its two ends are kept, which is where its id is. */
export interface Oversized {
  head: string
  tail: string
}

const END_BYTES = 200

/** Splits a stream at line feeds, and at nothing else that Unicode calls a line break. */
export async function* linesOf(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer | Oversized> {
  let pieces: Buffer[] = []
  let size = 0
  const add = (piece: Buffer): void => {
    size += piece.length
    pieces.push(piece)
    if (size <= LIMITS.requestBytes) return
    const all = Buffer.concat(pieces)
    pieces = [Buffer.concat([all.subarray(0, END_BYTES), all.subarray(-END_BYTES)])]
  }
  const take = (): Buffer | Oversized => {
    const line = Buffer.concat(pieces)
    const fits = size <= LIMITS.requestBytes
    pieces = []
    size = 0
    return fits ? line : { head: line.toString('utf8', 0, END_BYTES), tail: line.toString('utf8', END_BYTES) }
  }
  for await (const chunk of source) {
    let start = 0
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      add(chunk.subarray(start, end))
      yield take()
      start = end + 1
    }
    add(chunk.subarray(start))
  }
  if (size > 0) yield take()
}
