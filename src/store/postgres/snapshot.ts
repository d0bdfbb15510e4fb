import { quoted } from '../queries.ts'
import type { Snapshot } from '../store.ts'
import type { Server } from './server.ts'

/** Columns that the database fills in itself are left out. */
const TABLES = `
  select relname::text as name, array_agg(attname::text order by attnum) as columns,
    bool_or(atttypid = 'bytea'::regtype) as wide
  from pg_class join pg_attribute on attrelid = pg_class.oid
  where relnamespace = (select oid from pg_namespace where nspname = current_schema()) and relkind = 'r'
    and relname not in ('search_vectors', 'search_model')
    and attnum > 0 and not attisdropped and attidentity = '' and attgenerated = ''
    and not exists (select from pg_depend where objid = pg_class.oid and deptype = 'e')
  group by relname order by relname`

export async function openSnapshot(server: Server): Promise<Snapshot> {
  const session = await server.connect('transactions')
  const close = async (): Promise<void> => {
    await session.rollBack()
    session.release()
  }
  try {
    await session.run('begin isolation level repeatable read read only')
    const { rows: tables } = await session.run<{ name: string; columns: string[]; wide: number }>(TABLES)
    return {
      tables: tables.map(({ name, columns, wide }) => ({
        name,
        columns,
        async *rows() {
          await session.run(`declare dump no scroll cursor for select ${columns.map(quoted)} from ${quoted(name)}`)
          for (;;) {
            const { rows } = await session.run<Record<string, unknown>>(`fetch ${wide ? 8 : 200} from dump`)
            if (rows.length === 0) break
            yield* rows
          }
          await session.run('close dump')
        },
      })),
      close,
    }
  } catch (error) {
    await close()
    throw error
  }
}
