import { expect, test } from 'vitest'
import { startGateway } from '../support/gateway.ts'

const gw = await startGateway()
const playbook = await gw.ok('instructions drive')
let files = 0

/** A new key's client, and files for it to delete. */
async function setUp(count = 2, mode = 'auto') {
  const key = await gw.key('--scope drive:write')
  const paths = Array.from({ length: count }, () => `file-${++files}.txt`)
  await gw.ok(paths.map((path) => `drive write ${path} --content x`).join('\n'))
  const client = await gw.mcp(key, { mode })
  const stopped = async (line) => (await client.cmd(line)).text.startsWith('error instructions_required')
  return { key, client, stopped, deletes: paths.map((path) => `drive delete ${path}`), paths }
}

test('a refusal carries the playbook and runs nothing; repeating it unlocks the resource', async () => {
  const { client, stopped, deletes, paths } = await setUp()
  expect((await client.cmd(deletes[0])).text).toContain(playbook)
  await gw.ok(`drive read ${paths[0]}`)
  expect(await stopped(`drive delete --path ${paths[0]}`)).toBe(false)
  expect(await stopped(deletes[1])).toBe(false)
  expect((await gw.fail(`drive read ${paths[1]}`)).code).toBe('not_found')
})

test('five deletes sent at once, or one after another, are all stopped', async () => {
  const { stopped, deletes } = await setUp(10)
  expect(await Promise.all(deletes.slice(0, 5).map(stopped))).toEqual(Array(5).fill(true))
  for (const line of deletes.slice(5)) expect(await stopped(line)).toBe(true)
})

test.each([
  'instructions drive',
  'instructions drive delete',
  'instructions drive --json',
  'drive delete --instructions',
  'drive read instructions/drive.md --workspace system/library',
  'help && instructions drive',
])('%s opens the gate', async (line) => {
  const { client, stopped, deletes } = await setUp(1)
  await client.cmd(line)
  expect(await stopped(deletes[0])).toBe(false)
})

test('the prompt opens the gate', async () => {
  const { client, stopped, deletes } = await setUp(1)
  expect((await client.getPrompt({ name: 'instructions/drive.md' })).messages[0].content.text).toBe(playbook)
  expect(await stopped(deletes[0])).toBe(false)
})

test.each([
  'instructions',
  'instructions job',
  'drive delete --help',
  'instructions drive --jq .playbook',
  'instructions drive --background',
  'drive grep . --workspace system/library',
  `${'help && '.repeat(40)}instructions drive`,
])('%s does not', async (line) => {
  const { client, stopped, deletes } = await setUp(1)
  expect((await client.cmd(line)).isError).toBe(false)
  expect(await stopped(deletes[0])).toBe(true)
})

test('a chain is gated before its first command, even if that asks for the playbook', async () => {
  const { stopped, deletes } = await setUp()
  const line = `instructions drive && drive write early.txt --content x && ${deletes.join(' && ')}`
  expect(await stopped(line)).toBe(true)
  expect((await gw.fail('drive read early.txt')).code).toBe('not_found')
  expect(await stopped(line)).toBe(false)
})

test('the gate opens for one key, and for one session of it', async () => {
  const { key, client, deletes } = await setUp(1, 'legacy')
  await client.cmd('instructions drive')
  expect((await (await gw.mcp(key, { mode: 'legacy' })).cmd(deletes[0])).isError).toBe(true)
  expect((await (await setUp(1)).client.cmd(deletes[0])).isError).toBe(true)
  expect((await client.cmd(deletes[0])).isError).toBe(false)
})
