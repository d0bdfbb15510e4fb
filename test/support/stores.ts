import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import { postgres } from 'verbgate/stores/postgres'
import { sqlite } from 'verbgate/stores/sqlite'

/** A PostgreSQL server on which tests may make databases. With it set, `startGateway` uses it. */
export const POSTGRES_URL = process.env.VERBGATE_TEST_POSTGRES

export async function query(url: string, sql: string) {
  const { default: pg } = await import('pg')
  const client = new pg.Client(url)
  await client.connect()
  return (await client.query(sql).finally(() => client.end())).rows
}

/** A new, empty database. */
export async function createDatabase(server = POSTGRES_URL, options = '') {
  if (!server) throw new Error('Set VERBGATE_TEST_POSTGRES to the URL that `scripts/postgres start` prints')
  const name = `test_${randomUUID().replaceAll('-', '')}`
  await query(server, `create database ${name} ${options}`)
  return { url: new URL(name, server).href, drop: () => query(server, `drop database ${name} with (force)`) }
}

/** An empty store of the kind that this run tests. Closing it drops its database. */
export async function newStore(folder: string) {
  if (!POSTGRES_URL) return sqlite(join(folder, 'verbgate.db'))
  const { url, drop } = await createDatabase()
  const store = postgres(url)
  return { ...store, close: () => store.close().then(drop) }
}
