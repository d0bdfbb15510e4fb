import { expect, test } from 'vitest'
import { startGateway } from '../support/gateway.ts'

const TREE = [
  { title: 'Profile checkout', key: 'profile', steps: ['Trace a slow order'] },
  {
    title: 'Speed it up',
    key: 'speed',
    after: ['profile'],
    subtasks: [{ title: 'Add a cache' }, { title: 'Trim the queries', description: 'The cart store is MySQL.' }],
  },
  { title: 'Release', after: ['speed'] },
]

test('a whole project, through real MCP clients', async () => {
  const gw = await startGateway()
  async function connect(key) {
    const client = await gw.mcp(key)
    const say = async (line, stdin?) => {
      const { text, isError } = await client.cmd(line, stdin)
      expect(isError, `${line}: ${text}`).toBe(false)
      return text
    }
    return { say, cmd: client.cmd, json: async (line, stdin?) => JSON.parse(await say(`${line} --json`, stdin)) }
  }
  const person = await connect(gw.adminKey)
  const ada = await connect(await gw.key('--agent ada --scope *:write'))
  const bob = await connect(await gw.key('--agent bob --scope *:write'))
  const next = async (agent) => (await agent.say('task next --plan SHOP')).match(/SHOP-\d+/)?.[0]

  // A goal, and a plan with its tree in one call.
  await ada.say('plan create Checkout --key SHOP --tree -', JSON.stringify(TREE))
  const goal = await ada.json(
    'goal create "Fast checkout" --metric p95 --direction decrease --baseline 800 --target 200 --achieved-by SHOP',
  )
  expect(await bob.say('workspace brief')).toMatch(/Ready:\n- SHOP-1 .*Goals:\n.*Fast checkout: on track/s)

  // Only the first task is ready. Ada investigates, and what she creates meanwhile links itself.
  expect(await next(ada)).toBe('SHOP-1')
  expect(await bob.say('task next --plan SHOP')).toMatch(/blocked/)
  const probe = await ada.json('task investigate "Why is tax slow?"')
  const found = await ada.json('task create "Tax table lacks an index" --type bug')
  const linked = (await ada.json(`link list --from ${found.id}`)).items.map(({ to }) => to)
  expect(linked).toEqual(expect.arrayContaining([probe.id, 'SHOP-1']))
  await ada.say(`task close ${found.id} && task close ${probe.id}`)
  await ada.say('memory learn --subject "cart store" --predicate engine --value MySQL')
  await ada.say('task close SHOP-1 --lesson "Tax lookups dominate checkout time"')
  expect([await next(ada), await next(bob)]).toEqual(['SHOP-3', 'SHOP-4'])

  // A decision: no agent can answer it, and a person approves it into subtasks while Ada waits.
  const { id } = await ada.json(
    'decision ask "Which cache?" --task SHOP-3 --option Redis --option "In memory" --recommendation 1 --subtasks -',
    JSON.stringify([{ title: 'Set up Redis' }, { title: 'Cache tax rates', chained: true }]),
  )
  expect((await bob.cmd(`decision resolve ${id} approve`)).text).toMatch(/^error forbidden/)
  expect(await person.say('workspace brief')).toContain('from me/ada: Which cache?')
  const [answer] = await Promise.all([ada.json(`decision wait ${id}`), person.say(`decision resolve ${id} approve`)])
  expect(answer).toMatchObject({ status: 'approved', choice: 'Redis', resolvedBy: 'me' })
  expect(answer.created).toHaveLength(2)

  // A mention is picked up.
  await bob.say('task comment SHOP-4 "@ada what was slow?"')
  const [mention] = (await ada.json('mention list')).items
  expect(mention).toMatchObject({ in: 'SHOP-4', by: 'me/bob' })
  await ada.say(`task comment ${mention.in} "See memory" && mention resolve ${mention.id}`)
  expect(await ada.say('workspace brief')).not.toContain('Mentions')

  // What Ada learned is recalled, then contradicted, which flags the task that relies on it.
  expect((await bob.json('memory recall "slow tax"')).episodes).toMatchObject([{ by: 'me/ada', source: 'SHOP-1' }])
  expect(await bob.say('memory recall "cart store"')).toContain('engine: MySQL')
  await ada.say('memory learn --subject "cart store" --predicate engine --value PostgreSQL')
  expect(await bob.json('memory recall "cart store"')).toMatchObject({
    facts: [{ text: 'cart store engine: PostgreSQL' }],
    conflicts: [{ was: { text: 'cart store engine: MySQL' }, affects: ['SHOP-4'] }],
  })
  expect(await bob.say('task comments SHOP-4')).toMatch(/retired.*MySQL.*PostgreSQL/)

  // The rest goes in dependency order.
  await bob.say('task close SHOP-4')
  for (const [agent, task] of [
    [ada, answer.created[0]],
    [bob, answer.created[1]],
    [ada, 'SHOP-5'],
  ]) {
    expect(await next(agent)).toBe(task)
    await agent.say(`task close ${task}`)
  }
  await ada.say(`goal measure ${goal.id} --value 180`)
  expect(await person.json(`goal read ${goal.id}`)).toMatchObject({
    attainment: { percent: 100 },
    progress: { percent: 100 },
    health: { state: 'on track' },
    gaps: [],
  })

  // The plan becomes a blueprint, and a fresh plan comes of it.
  const blueprint = await person.json('blueprint save SHOP')
  await person.say(`blueprint fork ${blueprint.id} --title Again --key AGAIN`)
  expect((await bob.json('task list --plan AGAIN --ready')).items).toContainEqual(
    expect.objectContaining({ title: 'Profile checkout' }),
  )
  expect((await bob.json('plan read AGAIN')).progress).toMatchObject({ done: 0, inProgress: 0 })
})
