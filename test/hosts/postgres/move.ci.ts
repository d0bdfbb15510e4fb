import { join } from 'node:path'
import { postgres } from 'verbgate/stores/postgres'
import { sqlite } from 'verbgate/stores/sqlite'
import { expect, onTestFinished, test } from 'vitest'
import { newMachine } from '../../support/cli.ts'
import { createDatabase, query } from '../../support/stores.ts'
import { fill, KEYS, portrait } from '../sample.mjs'
import { expectSample, saveBackup, startNode } from '../support.ts'

async function emptyDatabase() {
  const { url, drop } = await createDatabase()
  onTestFinished(drop)
  return { VERBGATE_DATABASE_URL: url }
}

test.each(['SQLite to PostgreSQL', 'PostgreSQL to SQLite'])('a backup moves an installation from %s', async (way) => {
  const [from, to] = way.startsWith('SQLite') ? [{}, await emptyDatabase()] : [await emptyDatabase(), {}]
  const old = await startNode(from)
  const keys = await fill(old)
  const before = await portrait(old)
  const machine = newMachine()
  await machine.ok(['restore', await saveBackup(old)], { env: { ...KEYS, ...to } })

  const moved = await startNode(to, machine)
  const url = to.VERBGATE_DATABASE_URL
  const store = url ? postgres(url) : sqlite(join(machine.home, '.verbgate/data/verbgate.db'))
  onTestFinished(() => store.close())
  expect(await portrait(moved)).toEqual(before)
  await expectSample(moved, keys, store)
})

test('a move on one machine keeps its master key and its profile, which then forgets the old data', async () => {
  const keyFile = { VERBGATE_MASTER_KEY: '' }
  const old = await startNode(keyFile)
  const { machine } = old
  await fill(old)
  const backup = await saveBackup(old)
  await old.stop()
  const env = { ...keyFile, ...(await emptyDatabase()), VERBGATE_PORT: new URL(old.url).port }
  await machine.ok(['restore', backup], { env })
  await startNode(env, machine)
  expect(await machine.ok('server status --as-me')).toContain('store: postgres')
  expect(machine.profile()).not.toHaveProperty('local')
})

test('a restore that is refused leaves the database empty', async () => {
  const env = { ...(await emptyDatabase()), VERBGATE_MASTER_KEY: 'cd'.repeat(32) }
  const old = await startNode()
  await old.ok('utility secret-set TOKEN --value hunter2')
  const { stderr } = await newMachine().run(['restore', await saveBackup(old)], { env })
  expect(stderr).toContain('master key is not')
  expect(await query(env.VERBGATE_DATABASE_URL, "select * from pg_tables where schemaname = 'public'")).toEqual([])
})
