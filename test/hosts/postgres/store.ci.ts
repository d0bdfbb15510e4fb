import { sql } from 'kysely'
import { postgres } from 'verbgate/stores/postgres'
import { expect, onTestFinished, test } from 'vitest'
import { writeAudit } from '../../../src/services/audit.ts'
import { migrate } from '../../../src/store/migrate.ts'
import { prepared } from '../../../src/store/queries.ts'
import { createDatabase, query } from '../../support/stores.ts'
import { SCHEMA, storeSuite } from '../store.suite.ts'

async function database(options?: string) {
  const { url, drop } = await createDatabase(undefined, options)
  onTestFinished(drop)
  return url
}

function open(url) {
  const store = postgres(url)
  onTestFinished(() => store.close())
  return store
}

storeSuite('postgres', async () => open(await database()))

test('nodes that start together migrate once', async () => {
  const url = await database()
  await Promise.all(Array.from({ length: 6 }, () => migrate(open(url), SCHEMA)))
  expect(await query(url, "select version from migrations where owner = 'things'")).toEqual([{ version: 1 }])
})

test('a connection that is lost in a transaction is a retryable failure, and the next call works', async () => {
  const url = await database()
  const store = open(url)
  await migrate(store, SCHEMA)
  const cutOff = store.db.transaction().execute(async (tx) => {
    await tx.insertInto('things').values({ name: 'a', count: 0 }).execute()
    await sql`select pg_terminate_backend(pg_backend_pid())`.execute(tx)
  })
  await expect(cutOff).rejects.toMatchObject({ code: 'unavailable', retryable: true })
  expect(await store.db.transaction().execute((tx) => tx.selectFrom('things').selectAll().execute())).toEqual([])
})

test('a change that committed stays audited as done, though its caller was told of a lost connection', async () => {
  const store = open(await database())
  const { db } = store
  await migrate(store, SCHEMA)
  const ids = { id: '1', workspace_id: '', person_id: '', actor_id: '', key_id: '' }
  const row = { ...ids, at: 0, actor: 'me', resource: 'drive', verb: 'write', target: 'a', ms: 0 }
  for (const outcome of ['ok', 'unavailable']) await writeAudit(db, [{ ...row, outcome }])
  expect(await db.selectFrom('audit').select('outcome').execute()).toEqual([{ outcome: 'ok' }])
})

test("a node recovers by itself when a newer one's migration outdates a kept plan", async () => {
  const url = await database()
  const store = open(url)
  await migrate(store, SCHEMA)
  const things = prepared((db) => db.selectFrom('things').selectAll())
  await things(store.db, {})
  await query(url, 'alter table things add column added text')
  await expect(things(store.db, {})).rejects.toMatchObject({ code: 'unavailable', retryable: true })
  expect(await things(store.db, {})).toEqual([])
})

test('a transaction that swallowed an error is not reported as committed', async () => {
  const store = open(await database())
  const swallowing = store.db.transaction().execute((tx) => sql`select 1 / 0`.execute(tx).catch(() => {}))
  await expect(swallowing).rejects.toThrow('rolled back')
})

test('a database that cannot hold every script is refused', async () => {
  const url = await database("template template0 encoding 'LATIN1' locale_provider libc locale 'C'")
  await expect(migrate(open(url), SCHEMA)).rejects.toThrow('must be UTF8')
})

test('a wrong URL is named, without its password', async () => {
  expect(() => postgres('mysql://me:hunter2@127.0.0.1/x')).toThrow(/^the database URL must start with postgres:\/\/$/)
  const missing = new URL('missing', await database()).href
  await expect(migrate(open(missing), SCHEMA)).rejects.toThrow('database "missing" does not exist')
})
