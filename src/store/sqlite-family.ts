import { type Driver, Kysely, SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler } from 'kysely'
import { fts5 } from './fts5.ts'
import type { Store } from './store.ts'
import type { Tables } from './tables.ts'

/** What the stores that are SQLite have in common. */
export function sqliteStore(kind: string, driver: Driver): Store {
  const db = new Kysely<Tables>({
    dialect: {
      createDriver: () => driver,
      createAdapter: () => new SqliteAdapter(),
      createQueryCompiler: () => new SqliteQueryCompiler(),
      createIntrospector: (kysely) => new SqliteIntrospector(kysely),
    },
  })
  return {
    kind,
    db,
    columnTypes: { text: 'text', integer: 'integer', real: 'real', blob: 'blob' },
    search: fts5,
    // A transaction begins by taking the database's only write lock.
    lock: async () => {},
    close: () => db.destroy(),
  }
}
