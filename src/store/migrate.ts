import { type ColumnDefinitionBuilder, sql } from 'kysely'
import { CommandError } from '../errors.ts'
import type { ColumnType, Db, Store } from './store.ts'

/** A column's type; a trailing `?` allows null. */
export type Column = ColumnType | `${ColumnType}?`

/** What a migration works with. The helpers write SQL that suits every store. */
export interface Migrator {
  db: Db
  store: Store
  table(name: string, columns: Record<string, Column>, primaryKey: readonly string[]): Promise<void>
  index(table: string, columns: readonly string[], options?: { unique?: boolean }): Promise<void>
  addColumn(table: string, name: string, type: `${ColumnType}?`): Promise<void>
}

/** One step of a schema. A list of them only ever grows at its end: a step's position is its version. */
export type Migration = (migrator: Migrator) => Promise<void>

/** The steps of the core and of each resource, by its name. */
export type Migrations = ReadonlyMap<string, readonly Migration[]>

/** Brings every owner's tables up to date in one transaction, or changes nothing. */
export const migrate = (store: Store, lists: Migrations): Promise<void> =>
  store.db.transaction().execute((db) => migrateWithin(db, store, lists))

export async function migrateWithin(db: Db, store: Store, lists: Migrations): Promise<void> {
  await store.lock(db, 'migrations')
  await db.schema
    .createTable('migrations')
    .ifNotExists()
    .addColumn('owner', 'text', (column) => column.primaryKey())
    .addColumn('version', 'integer', (column) => column.notNull())
    .execute()
  const rows = await db.selectFrom('migrations').selectAll().execute()
  const versions = new Map(rows.map(({ owner, version }) => [owner, version]))
  for (const [owner, list] of lists) {
    const version = versions.get(owner) ?? 0
    if (version > list.length) throw tooNew(owner, version, list.length)
    if (version === list.length) continue
    for (const step of list.slice(version)) await step(migrator(db, store))
    await db
      .insertInto('migrations')
      .values({ owner, version: list.length })
      .onConflict((clash) => clash.column('owner').doUpdateSet({ version: list.length }))
      .execute()
  }
}

const tooNew = (owner: string, stored: number, known: number): CommandError =>
  new CommandError(
    'unavailable',
    `the database is from a newer release: its ${owner} tables are at version ${stored}, and this release knows ${known}`,
    { hint: 'Upgrade this installation. The database was not changed.' },
  )

function migrator(db: Db, store: Store): Migrator {
  const typeOf = (column: Column): ReturnType<typeof sql.raw> =>
    sql.raw(store.columnTypes[column.replace('?', '') as ColumnType])
  const nullability = (column: Column) => (builder: ColumnDefinitionBuilder) =>
    column.endsWith('?') ? builder : builder.notNull()
  return {
    db,
    store,
    async table(name, columns, primaryKey) {
      let table = db.schema.createTable<string>(name).addPrimaryKeyConstraint(`${name}_key`, primaryKey as never[])
      for (const [key, column] of Object.entries(columns)) {
        table = table.addColumn(key, typeOf(column), nullability(column))
      }
      await table.execute()
    },
    async index(table, columns, { unique = false } = {}) {
      const index = db.schema
        .createIndex(`${table}_by_${columns.join('_')}`)
        .on(table)
        .columns([...columns])
      await (unique ? index.unique() : index).execute()
    },
    async addColumn(table, name, type) {
      await db.schema.alterTable(table).addColumn(name, typeOf(type)).execute()
    },
  }
}
