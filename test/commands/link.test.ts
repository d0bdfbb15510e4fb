import { expect, test } from 'vitest'
import { startGateway } from '../support/gateway.ts'

async function start() {
  const gw = await startGateway()
  await gw.ok(
    `plan create Web --key WEB --tree '[{"title":"A"},{"title":"B"},{"title":"C"}]' && plan update WEB --no-auto-link`,
  )
  return gw
}

test('blocks links order work, and a cycle leaves nothing behind', async () => {
  const gw = await start()
  const ready = async () => (await gw.json('task list --ready')).items.map(({ id }) => id)
  await gw.ok('link add 1 "#2" --kind blocks && link add web-2 task:3 --kind blocks')
  expect(await ready()).toEqual(['WEB-1'])
  expect(await gw.fail('link add 3 1 --kind blocks')).toMatchObject({
    code: 'conflict',
    message: expect.stringMatching(/cycle/),
  })
  expect((await gw.json('link list --kind blocks')).items).toHaveLength(2)
  expect((await gw.fail('link remove 2 1')).code).toBe('not_found')
  await gw.ok('link remove 1 2')
  expect(await ready()).toEqual(['WEB-1', 'WEB-2'])
})

test('any two things link once, and only tasks block', async () => {
  const gw = await start()
  await gw.ok('memory note-write Guide x && drive write --path docs/a.md --content x')
  expect((await gw.json('link add WEB-1 guide')).added).toBe(true)
  expect((await gw.json('link add note:Guide WEB-1')).added).toBe(false)
  await gw.ok('link add ./docs/a.md WEB-1 --kind discovered-from')
  expect((await gw.json('link list WEB-1')).items).toMatchObject([
    { from: 'WEB-1', kind: 'relates', to: 'note:Guide', title: 'Guide' },
    { from: 'file:docs/a.md', kind: 'discovered-from', to: 'WEB-1' },
  ])
  expect((await gw.json('link list --to WEB-1')).items).toHaveLength(1)
  const first = await gw.json('link list --limit 1')
  expect(await gw.json(`link list --limit 1 --cursor ${first.next}`)).toMatchObject({
    items: [{ from: 'WEB-1' }],
    next: null,
  })
  expect((await gw.fail('link add guide WEB-1 --kind blocks')).message).toBe('a note cannot block a task')
  expect((await gw.fail('link add WEB-1 1')).code).toBe('invalid_request')
})

test('a name that fits two things is refused, and a key links only what it may read', async () => {
  const gw = await start()
  await gw.ok('memory note-write Web x && link add note:Web WEB-1')
  expect((await gw.fail('link add web WEB-1')).hint).toMatch(/"plan:web".*"note:web"/)
  const key = await gw.key('--scope tasks:write')
  expect((await gw.fail('link add note:Web WEB-2', { key })).code).toBe('not_found')
  expect((await gw.json('link list', { key })).items).toEqual([])
})

test('links and memories follow a file that is moved or renamed', async () => {
  const gw = await start()
  await gw.ok('drive write a/x.md --content x && drive write a/y.md --content y && drive write ab.md --content z')
  await gw.ok('link add 1 a/x.md && link add 1 ab.md && link add a/x.md a/y.md --kind supersedes')
  const { id } = await gw.json('memory learn "It demands TLS" --source a/y.md')
  await gw.ok('drive move a b && drive rename b/y.md z.md && drive write a/x.md --content another')
  expect((await gw.json('link list')).items.map(({ from, to }) => `${from} ${to}`)).toEqual([
    'file:b/x.md file:b/z.md',
    `${id} file:b/z.md`,
    'WEB-1 file:ab.md',
    'WEB-1 file:b/x.md',
  ])
  expect((await gw.json(`memory read ${id}`)).source).toBe('file:b/z.md')
})
