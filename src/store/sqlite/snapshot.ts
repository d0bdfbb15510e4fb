import type Database from 'better-sqlite3'
import { quoted } from '../queries.ts'
import type { Snapshot } from '../store.ts'

/** Ordinary tables only: a full-text index is a virtual table, with shadow tables behind it. */
const COLUMNS = `
  select t.name as name, json_group_array(c.name) as columns
  from pragma_table_list t, pragma_table_info(t.name) c
  where t.schema = 'main' and t.type = 'table' and t.name not glob 'sqlite_*'
    and t.name not in ('search_vectors', 'search_model')
    and (t.name, c.name) != ('search_documents', 'id')
  group by t.name order by t.name`

/** Takes over a handle that nothing else uses. */
export function snapshotOf(database: Database.Database): Snapshot {
  database.exec('begin')
  // The view is fixed by the first read of the file.
  database.prepare('select count(*) from sqlite_schema').get()
  const tables = database.prepare<[], { name: string; columns: string }>(COLUMNS).all()
  let reading: IterableIterator<Record<string, unknown>> | undefined
  return {
    tables: tables.map(({ name, columns }) => ({
      name,
      columns: JSON.parse(columns),
      rows() {
        reading = database.prepare<[], Record<string, unknown>>(`select * from ${quoted(name)}`).iterate()
        return reading
      },
    })),
    async close() {
      reading?.return?.()
      database.close()
    },
  }
}
