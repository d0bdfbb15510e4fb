import { addAbortSignal, pipeline, Readable } from 'node:stream'
import { constants, createGzip } from 'node:zlib'
import { VERSION } from '../../version.ts'
import type { Snapshot } from '../store.ts'
import { encodeCell, FORMAT, type Header, type Line } from './format.ts'

const PIECE_CHARS = 64 * 1024
const STALL_MS = 5 * 60_000

/**
 * The bytes of a backup, read from the snapshot no faster than they are taken. The snapshot is closed however that
 * ends: with the last row, a failure, the signal, or a reader who has gone or stopped reading.
 */
export function writeBackup(snapshot: Snapshot, signal: AbortSignal): AsyncIterable<Uint8Array> {
  const text = Readable.from(pieces(lines(snapshot)), { objectMode: false })
  const gzip = addAbortSignal(signal, createGzip({ level: constants.Z_BEST_SPEED }))
  const stalled = setTimeout(() => gzip.destroy(new Error('The backup is no longer being read')), STALL_MS)
  gzip.on('drain', () => stalled.refresh())
  text.once('close', () => {
    clearTimeout(stalled)
    void snapshot.close()
  })
  // A failure destroys the last stream, and so reaches the reader.
  return pipeline(text, gzip, () => {})
}

async function* lines({ tables }: Snapshot): AsyncGenerator<Header | Line> {
  const migrations: Header['migrations'] = {}
  for await (const { owner, version } of tables.find(({ name }) => name === 'migrations')?.rows() ?? []) {
    migrations[String(owner)] = Number(version)
  }
  yield { verbgate: 'backup', format: FORMAT, release: VERSION, createdAt: new Date().toISOString(), migrations }
  let count = 0
  for (const { name, columns, rows } of tables) {
    if (name === 'migrations') continue
    yield { table: name, columns: [...columns] }
    for await (const row of rows()) {
      count++
      yield columns.map((column) => encodeCell(row[column]))
    }
  }
  yield { rows: count }
}

async function* pieces(values: AsyncIterable<unknown>): AsyncGenerator<string> {
  let piece = ''
  for await (const value of values) {
    piece += `${JSON.stringify(value)}\n`
    if (piece.length < PIECE_CHARS) continue
    yield piece
    piece = ''
  }
  yield piece
}
