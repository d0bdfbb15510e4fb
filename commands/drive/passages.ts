import { CHUNK_BYTES, type Db } from 'verbgate'
import { chunksOf, loadHeads, runsOf } from './bodies.ts'
import type { Passage } from './grep.worker.ts'
import type { Item } from './tree.ts'

/** Text files in order, as batches of a few megabytes. Small files are read together, and a large one in parts. */
export async function* passagesOf(db: Db, files: readonly Item[], overlap: number): AsyncGenerator<Passage[]> {
  const isSmall = ({ size }: Item): boolean => size < CHUNK_BYTES
  for (const run of runsOf(files)) {
    const textOf = await loadHeads(db, run.filter(isSmall))
    const batch: Passage[] = []
    for (const file of run) {
      if (isSmall(file)) batch.push({ path: file.path, text: textOf(file), firstLine: 1, from: 1, to: Infinity })
      else for await (const part of partsOf(db, file, overlap)) yield [...batch.splice(0), part]
    }
    if (batch.length > 0) yield batch
  }
}

/** Each line is searched in one part, which also has the `overlap` lines on either side of it. */
async function* partsOf(db: Db, file: Item, overlap: number): AsyncGenerator<Passage> {
  const { path } = file
  const decoder = new TextDecoder()
  let held = ''
  let firstLine = 1
  let from = 1
  for await (const chunk of chunksOf(db, file)) {
    const text = decoder.decode(chunk, { stream: true })
    held += text
    if (!text.includes('\n')) continue
    const lines = held.split('\n')
    const complete = lines.length - 1
    const to = firstLine + complete - 1 - overlap
    yield { path, text: held.slice(0, held.lastIndexOf('\n') + 1), firstLine, from, to }
    const dropped = Math.max(0, complete - 2 * overlap)
    held = lines.slice(dropped).join('\n')
    firstLine += dropped
    from = Math.max(from, to + 1)
  }
  yield { path, text: held, firstLine, from, to: Infinity }
}
