import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { newMachine } from '../../support/cli.ts'
import { drain } from '../../support/planner.ts'
import { createDatabase, query } from '../../support/stores.ts'
import { KEYS } from '../sample.mjs'
import { startNode } from '../support.ts'

/** Two processes that start at the same moment on a new database. */
async function twoNodes() {
  const { url, drop } = await createDatabase()
  onTestFinished(drop)
  const env = { VERBGATE_DATABASE_URL: url }
  const [a, b] = await Promise.all([startNode(env), startNode(env)])
  return { a, b, url, env }
}

test('nodes that start together make one installation, and keep nothing on disk', async () => {
  const { a, b, url } = await twoNodes()
  expect(await query(url, "select name from accounts where kind = 'person'")).toEqual([{ name: 'me' }])
  expect(await b.json('server status')).toMatchObject({ store: 'postgres', people: 1, workspaces: 1 })
  expect(existsSync(join(a.machine.home, '.verbgate/data'))).toBe(false)
})

test('a playbook that is read on one node opens the gate on the other', async () => {
  const { a, b } = await twoNodes()
  const [reads, repeats] = [await a.key('--scope drive:write'), await a.key('--scope drive:write')]
  await a.ok('drive write one --content 1 && drive write two --content 2')
  await (await a.mcp(reads)).cmd('instructions drive')
  expect(await (await b.mcp(reads)).cmd('drive delete one')).toMatchObject({ isError: false })
  expect(await b.fail('drive delete two', { key: repeats })).toMatchObject({ code: 'instructions_required' })
  await a.ok('drive delete two', { key: repeats })
  expect((await b.json('drive list')).items).toEqual([])
})

test('a key that is revoked on one node is refused by the other on its next call', async () => {
  const { a, b } = await twoNodes()
  const { id, token: key } = await a.json('key create --name short-lived --scope drive:read')
  await b.ok('drive list', { key })
  await a.gated(`key revoke ${id}`)
  expect(await b.fail('drive list', { key })).toMatchObject({ code: 'unauthorized' })
})

test('a job that one node started is read, and cancelled, on the other', async () => {
  const { a, b } = await twoNodes()
  const short = await a.json('utility wait 0.2 --background')
  expect(await b.json(`job wait ${short.id}`)).toMatchObject({ waited: 0.2 })
  const long = await a.json('utility wait 200 --background')
  await b.ok(`job cancel ${long.id}`)
  expect(await a.json(`job read ${long.id}`)).toMatchObject({ state: 'cancelled' })
})

test('32 guarded edits at once, on alternating nodes, lose nothing', async () => {
  const { a, b } = await twoNodes()
  await a.ok('drive write list --content start')
  const names = Array.from({ length: 32 }, (_, at) => `writer-${at}`)
  await Promise.all(
    names.map(async (name, at) => {
      for (let turn = at; ; turn++) {
        const [reader, writer] = turn % 2 ? [a, b] : [b, a]
        const { content, version } = await reader.json('drive read list')
        const response = await writer.post(`drive write list --content '${content} ${name}' --if-version ${version}`)
        if (response.ok) return
        expect((await response.json()).error.code).toBe('conflict')
      }
    }),
  )
  const { content, version } = await b.json('drive read list')
  expect(content.split(' ').sort()).toEqual(['start', ...names].sort())
  expect(version).toBe(33)
})

test('one idempotency key, sent to both nodes at once, makes one change', async () => {
  const { a, b } = await twoNodes()
  await a.ok('drive write log --content start')
  const answers = await Promise.all(
    [a, b, a, b].map(({ ok }) => ok('drive append log --content x --idempotency-key k')),
  )
  expect(new Set(answers).size).toBe(1)
  expect(await a.json('drive read log')).toMatchObject({ version: 2 })
})

test('a mount that is added or removed on one node is so on the other at once', async () => {
  const { a, b } = await twoNodes()
  await b.ok('help')
  await a.ok(`mount add inner --url ${a.url}/mcp --header 'Authorization: Bearer ${await a.key('--scope drive:read')}'`)
  expect(await b.gated("inner cmd --cmd 'drive list'")).toBe('none')
  await a.gated('mount remove inner')
  expect(await b.fail("inner cmd --cmd 'drive list'")).toMatchObject({ message: expect.stringContaining('inner') })
})

test("a key's rate limit holds across the nodes, approximately", async () => {
  const { a, b } = await twoNodes()
  const key = await a.key('--scope drive:read --rate 100')
  let served = 0
  for (let call = 0; call < 200; call++) served += Number((await [a, b][call % 2].post('drive list', { key })).ok)
  expect(served).toBeGreaterThanOrEqual(100)
  expect(served).toBeLessThanOrEqual(125)
})

test('a node with the wrong master key, or none, refuses to start, even before any secret is stored', async () => {
  const { env } = await twoNodes()
  const start = (key) => newMachine().run('serve --port 0', { env: { ...KEYS, ...env, VERBGATE_MASTER_KEY: key } })
  expect(await start('cd'.repeat(32))).toMatchObject({
    status: 11,
    stderr: expect.stringContaining('master key is not'),
  })
  expect(await start('')).toMatchObject({ status: 2, stderr: expect.stringContaining('VERBGATE_MASTER_KEY') })
})

test('a database from a newer release is refused, and not changed', async () => {
  const { a, b, url, env } = await twoNodes()
  await Promise.all([a.stop(), b.stop()])
  await query(url, "update migrations set version = version + 1 where owner = 'drive'")
  const dump = async () => (await a.machine.launch('pg_dump', ['--restrict-key=k', url]).done).stdout
  const before = await dump()
  const { status, stderr } = await a.machine.run('serve --port 0', { env: { ...KEYS, ...env } })
  expect({ status, stderr }).toEqual({ status: 11, stderr: expect.stringContaining('from a newer release') })
  expect(before).toContain('COPY public.keys')
  expect(await dump()).toBe(before)
})

test('reset-admin works on the database, and the profile never falls back to a data folder', async () => {
  const { a, b, env } = await twoNodes()
  const first = [a, b].find(({ machine }) => existsSync(machine.profilePath))
  expect(first.machine.profile()).not.toHaveProperty('local')
  const key = (
    await newMachine().ok('reset-admin', { env: { ...env, VERBGATE_MASTER_KEY: KEYS.VERBGATE_MASTER_KEY } })
  ).trim()
  await b.ok('server status', { key })
  expect(await a.fail('server status')).toMatchObject({ code: 'unauthorized' })
})

test('32 agents on two nodes drain a plan of 1,000 tasks: each once, and none before its blockers', async () => {
  const { a, b } = await twoNodes()
  await drain([a, b])
}, 300_000)
