import { createHash } from 'node:crypto'
import { sql } from 'kysely'
import { expect, test } from 'vitest'
import { insertAll } from '../../../src/store/queries.ts'
import { dot } from '../../../src/store/scan.ts'
import { startGateway } from '../../support/gateway.ts'

function vectorOf(seed: string) {
  const vector = Float32Array.from(createHash('sha256').update(seed).digest(), (byte) => byte - 127.5)
  const length = Math.sqrt(dot(vector, vector))
  return vector.map((number) => number / length)
}

test('the HNSW index serves a search, agrees with an exact one, and does not lose a small shelf', async () => {
  const { db, vectors } = (await startGateway()).store
  const rows = Array.from({ length: 5000 }, (_, at) => ({
    shelf: at < 3 ? 'small' : 'large',
    ref: `r${at}`,
    seq: 0,
    kind: 'k',
  }))
  await db.transaction().execute(async (tx) => {
    await vectors.prepare(tx, 32)
    await insertAll(
      tx,
      'search_vectors',
      rows.map((row) => ({ ...row, vector: vectors.encode(vectorOf(row.ref)) })),
    )
  })
  await sql`analyze search_vectors`.execute(db)
  const vector = vectorOf('query')
  const nearest = async (shelf) =>
    (await vectors.nearest(db, { shelves: [shelf], vector, limit: 20 })).map(({ ref }) => ref)
  const exact = rows
    .slice(3)
    .map(({ ref }) => ({ ref, score: dot(vector, vectorOf(ref)) }))
    .sort((a, b) => b.score - a.score)

  const found = await nearest('large')
  expect(exact.slice(0, 20).filter(({ ref }) => found.includes(ref)).length).toBeGreaterThanOrEqual(18)
  expect((await nearest('small')).sort()).toEqual(['r0', 'r1', 'r2'])
  const scans = async () => {
    await nearest('large')
    const stats =
      await sql`select idx_scan from pg_stat_user_indexes where indexrelname = 'search_vectors_nearby'`.execute(db)
    return stats.rows[0].idx_scan
  }
  await expect.poll(scans, { timeout: 30_000, interval: 500 }).toBeGreaterThan(0)
})
