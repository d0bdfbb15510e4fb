import { expect, test } from 'vitest'
import { startGateway } from '../support/gateway.ts'

const gw = await startGateway()
const ann = await gw.person('ann')
const scout = await gw.key('--agent scout --scope *:write')
const inbox = async (key, flags = '') => (await gw.json(`mention list --limit 100 ${flags}`, { key })).items
let notes = 0

async function reaches(text, key) {
  const title = `n${++notes}`
  await gw.ok(`memory note-write ${title} -`, { stdin: text })
  return (await inbox(key)).some((mention) => mention.in === `note:${title}`)
}

test.each([
  '@ann',
  'Thanks, @Ann.',
  '(@ann)',
  "@ann's turn",
  '**@ann**',
  '请@ann看',
  '@user:ann',
  'a ` and @ann',
  '```\nx\n```\r\n@ann',
  '_@ann_',
])('%j is a mention', async (text) => {
  expect(await reaches(text, ann.personKey)).toBe(true)
})

test.each([
  'bob@ann.com',
  'bob@ann',
  '`@ann`',
  '``a ` @ann``',
  '```ts\n@ann\n```',
  '~~~\n@ann',
  '@anna',
  '@ann-marie',
  '@ann/package',
  'https://x.org/@ann',
  '@agent:ann',
])('%j is no mention', async (text) => {
  expect(await reaches(text, ann.personKey)).toBe(false)
})

test("a person's mention reaches their agents, and an agent's only that agent", async () => {
  expect(await reaches('@ann', ann.agentKey)).toBe(true)
  expect(await reaches('@ann', scout)).toBe(false)
  expect(await reaches('@agent:scout', scout)).toBe(true)
  expect(await reaches('@scout', gw.agentKey)).toBe(false)
  expect([await reaches('@me/scout', scout), await reaches('@ann/scout', scout)]).toEqual([true, false])
  const { id } = await gw.json('workspace whoami', { key: scout })
  expect(await reaches(`@agent:${id}`, scout)).toBe(true)
})

test('only its addressee resolves one, and an edit elsewhere does not bring it back', async () => {
  await gw.ok('memory note-write Review "@scout please review"')
  const [{ id, by, text }] = await inbox(scout)
  expect({ by, text }).toEqual({ by: 'me', text: '@scout please review' })
  expect(await gw.ok('workspace brief', { key: scout })).toContain('in note:Review: @scout please review')
  expect((await gw.fail(`mention resolve ${id}`, { key: ann.personKey })).code).toBe('not_found')
  await gw.ok(`mention resolve ${id}`, { key: scout })
  await gw.ok('memory note-edit Review --append more')
  expect((await inbox(scout, '--all')).filter((one) => one.in === 'note:Review')).toMatchObject([
    { id, resolved: true },
  ])
  await gw.ok(`mention resolve ${id} --reopen`, { key: scout })
  expect((await inbox(scout))[0].id).toBe(id)
})

test('a mention far along a long line is quoted with its surroundings', async () => {
  const names = Array.from({ length: 20_000 }, (_, at) => `@n${at}`).join(' ')
  await reaches(`\`${'code '.repeat(100)}\` ${names} ask @scout about it`, scout)
  expect((await inbox(scout))[0].text).toMatch(/^.{1,80} ask @scout about it$/)
})

test('a key that cannot read notes sees no mention in one', async () => {
  await reaches('@scout', scout)
  expect(await inbox(await gw.key('--agent scout --scope tasks:read'))).toEqual([])
})

test('an agent neither gets nor resolves its own question to its person', async () => {
  await gw.ok('memory note-write Question "@ann may I?"', { key: ann.agentKey })
  const asked = async (key) => (await inbox(key)).filter((one) => one.in === 'note:Question')
  const [{ id }] = await asked(ann.personKey)
  expect(await asked(ann.agentKey)).toEqual([])
  expect((await gw.fail(`mention resolve ${id}`, { key: ann.agentKey })).code).toBe('not_found')
})
