import { Kysely, SqliteAdapter, SqliteIntrospector, SqliteQueryCompiler } from 'kysely'
import { fts5 } from '../fts5.ts'
import type { Store } from '../store.ts'
import type { Tables } from '../tables.ts'
import { SqliteDriver } from './driver.ts'

/** A store in the SQLite file at `path`, which several processes may share, or in `:memory:`. */
export function sqlite(path: string): Store {
  const driver = new SqliteDriver(path)
  const db = new Kysely<Tables>({
    dialect: {
      createDriver: () => driver,
      createAdapter: () => new SqliteAdapter(),
      createQueryCompiler: () => new SqliteQueryCompiler(),
      createIntrospector: (kysely) => new SqliteIntrospector(kysely),
    },
  })
  return {
    kind: 'sqlite',
    db,
    columnTypes: { text: 'text', integer: 'integer', real: 'real', blob: 'blob' },
    search: fts5,
    // A transaction begins by taking the database's only write lock.
    lock: async () => {},
    snapshot: () => driver.snapshot(),
    close: () => db.destroy(),
  }
}
