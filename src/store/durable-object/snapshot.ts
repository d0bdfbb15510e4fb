import { sql } from 'kysely'
import { newId } from '../../ids.ts'
import { quoted } from '../queries.ts'
import type { Db, Snapshot } from '../store.ts'
import { run, type SqlStorage } from './storage.ts'

const COPY = '_snapshot'
/** A row may hold 2 MB, and the whole object has 128 MB of memory. */
const BYTES_PER_READ = 2 * 1024 * 1024
const ROWS_PER_READ = 500

/** Names that start with an underscore are the runtime's, or copies. The search index and the vectors are derived. */
const TABLES = sql<{ name: string }>`
  select name from sqlite_schema
  where type = 'table' and name not glob '_*' and name not glob 'sqlite_*' and name not glob 'search_index*'
    and name not in ('search_vectors', 'search_model')
  order by name`

/** The one handle cannot keep a view while it writes, so the tables are copied in one transaction and read at leisure. */
export async function snapshotOf(db: Db): Promise<Snapshot> {
  const prefix = newId(COPY)
  const copies = await db.transaction().execute(async (tx) => {
    const made = []
    for (const { name } of (await TABLES.execute(tx)).rows) {
      const columns = await columnsOf(tx, name)
      const copy = `${prefix}_${name}`
      await sql`create table ${sql.id(copy)} as select ${listOf(columns)} from ${sql.id(name)}`.execute(tx)
      made.push({ name, columns, copy })
    }
    return made
  })
  return {
    tables: copies.map(({ name, columns, copy }) => ({ name, columns, rows: () => rowsOf(db, copy, columns) })),
    async close() {
      for (const { copy } of copies) await db.schema.dropTable(copy).ifExists().execute()
    },
  }
}

/** Clears away the snapshots of an object that was stopped while they were being read. */
export function dropCopies(storage: SqlStorage): void {
  const { rows } = run<{ name: string }>(storage, `select name from sqlite_schema where name glob '${COPY}_*'`)
  for (const { name } of rows) run(storage, `drop table ${quoted(name)}`)
}

const listOf = (columns: readonly string[]) => sql.join(columns.map((column) => sql.id(column)))

async function columnsOf(db: Db, table: string): Promise<string[]> {
  const { rows } = await sql<{ name: string }>`select name from pragma_table_info(${table})`.execute(db)
  return rows.map(({ name }) => name).filter((name) => !(table === 'search_documents' && name === 'id'))
}

async function* rowsOf(db: Db, copy: string, columns: readonly string[]): AsyncGenerator<Record<string, unknown>> {
  const table = sql.id(copy)
  const size = sql.join(
    columns.map((column) => sql`ifnull(length(${sql.id(column)}), 0)`),
    sql` + `,
  )
  const extent = sql<{ count: number; widest: number }>`select count(*) as count, max(${size}) as widest from ${table}`
  const [{ count, widest } = { count: 0, widest: 0 }] = (await extent.execute(db)).rows
  const step = Math.min(ROWS_PER_READ, Math.ceil(BYTES_PER_READ / widest))
  // The rows of a new table are numbered from 1, with no gap.
  for (let done = 0; done < count; done += step) {
    const page = sql<Record<string, unknown>>`select * from ${table} where rowid > ${done} order by rowid limit ${step}`
    yield* (await page.execute(db)).rows
  }
}
