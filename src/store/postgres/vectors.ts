import { sql } from 'kysely'
import type { IndexMatch, VectorIndex } from '../store.ts'

/** pgvector cannot index longer vectors, so it scans them. */
const INDEXED_DIMENSIONS = 4000

const encode = (vector: Float32Array): string => `[${vector.join(',')}]`

/** An HNSW index, from pgvector 0.8 or later. The extension is needed only once an embedding model is configured. */
export const pgvector: VectorIndex = {
  async prepare(tx, dimensions) {
    await sql`create extension if not exists vector`.execute(tx)
    await sql`drop index if exists search_vectors_nearby`.execute(tx)
    await sql`alter table search_vectors alter column vector type halfvec(${sql.lit(dimensions)}) using null`.execute(
      tx,
    )
    if (dimensions > INDEXED_DIMENSIONS) return
    await sql`create index search_vectors_nearby on search_vectors using hnsw (vector halfvec_ip_ops)`.execute(tx)
  },

  encode,

  nearest: (db, { shelves, prefix = '', vector, limit }) =>
    db.transaction().execute(async (tx) => {
      // Other workspaces share the index, so the scan must go on until it has enough of these shelves.
      await sql`set local hnsw.iterative_scan = strict_order; set local hnsw.ef_search = 200`.execute(tx)
      const distance = sql`vector <#> ${encode(vector)}::halfvec`
      const nearest = async (order: typeof distance): Promise<IndexMatch[]> => {
        const query = sql<IndexMatch>`
          select kind, ref, -(${distance}) as score from search_vectors
          where shelf = any(${shelves}::text[]) and starts_with(ref, ${prefix}) order by ${order} limit ${limit}`
        return (await query.execute(tx)).rows
      }
      const found = await nearest(distance)
      // It can still give up on shelves that are small beside the rest. Adding 0 keeps the planner off the index.
      return found.length === limit ? found : nearest(sql`(${distance}) + 0`)
    }),
}
