import { expect, test } from 'vitest'
import { startGateway } from '../support/gateway.ts'

const gw = await startGateway()
const create = async (flags, options?) => (await gw.json(`goal create Goal ${flags}`, options)).id
const read = (id) => gw.json(`goal read ${id}`)
const age = (id, days, columns) =>
  gw.store.db
    .updateTable('goals')
    .set(Object.fromEntries(columns.map((column) => [column, Date.now() - days * 86_400_000])))
    .where('id', '=', id)
    .execute()

test.each([
  ['increase --target 200', 50, 25],
  ['increase --target 200 --baseline 100', 150, 50],
  ['increase --target 200 --baseline 100', 20, 0],
  ['increase --target 1000', 999.9, 99],
  ['decrease --target 200', 400, 50],
  ['decrease --target 0 --baseline 10', 1, 90],
  ['decrease --target 0', 0, 100],
])('%s, measured at %d, is at %d%%', async (flags, value, percent) => {
  const id = await create(`--metric M --direction ${flags}`)
  expect((await gw.json(`goal measure ${id} --value ${value}`)).percent).toBe(percent)
})

test('a goal takes in its subgoals and their work, and the tree has no cycle', async () => {
  await gw.ok(
    `plan create Web --key WEB --tree '[{"title":"A"},{"title":"B","chained":true},{"title":"C","chained":true}]'`,
  )
  const top = await create('--metric users --direction increase --target 10')
  const sub = await create(
    `--parent ${top} --metric pages --direction increase --target 4 --achieved-by WEB --achieved-by WEB-1`,
  )
  await gw.ok(`goal measure ${sub} --value 2 && task close WEB-1`)
  expect(await read(top)).toMatchObject({
    attainment: { percent: 25 },
    progress: { total: 3, done: 1 },
    bottlenecks: [{ id: 'WEB-2' }],
    gaps: ['users has never been measured', 'nothing in memory is about it'],
  })
  expect((await gw.fail(`goal update ${top} --parent ${sub}`)).code).toBe('conflict')
  await gw.ok('task block WEB-2 stuck')
  expect((await read(top)).health).toEqual({ state: 'at risk', reasons: ['all 2 remaining tasks are waiting'] })
  await gw.ok(`goal update ${sub} --status abandoned`)
  expect(await read(top)).toMatchObject({ attainment: { percent: 0 }, progress: { total: 0 } })
})

test('health follows the metric, the clock and silence, and says why', async () => {
  const id = await create('--metric ms --direction decrease --target 100 --deadline 10d')
  const health = async () => Object.values((await read(id)).health).join(': ')
  await gw.ok(`goal measure ${id} --value 500 && goal measure ${id} --value 400 --at 1d`)
  expect(await health()).toBe('at risk: ms moved away from its target, from 400 to 500')
  await gw.ok(`goal measure ${id} --value 250`)
  expect(await health()).toMatch(/^on track/)
  await age(id, 30, ['created_at'])
  expect(await health()).toBe('at risk: 75% of its time has gone, and it is at 40%')
  await gw.ok(`goal update ${id} --deadline 2020-01-01`)
  expect(await health()).toBe('at risk: its deadline passed on 2020-01-01')
  await age(id, 20, ['updated_at'])
  expect(await health()).toMatch(/^stale: nothing has changed for 20 days/)
  await gw.ok(`goal update ${id} --metric ms --target 300`)
  expect(await health()).toBe('on track: every target is met')
})

test('only a person activates a draft', async () => {
  const agent = { key: gw.agentKey }
  const id = await create('--draft', agent)
  expect(await gw.ok('workspace brief')).toContain(`Draft goals:\n- ${id}`)
  for (const line of [`activate ${id}`, `update ${id} --status active`, `update ${id} --status achieved`]) {
    expect((await gw.fail(`goal ${line}`, agent)).code).toBe('forbidden')
  }
  expect(await gw.json(`goal activate ${id}`)).toEqual({ id, status: 'active' })
})

test('half a criterion, or a metric that it lacks, is refused with the fix', async () => {
  expect((await gw.fail('goal create G --metric a --target 1')).message).toContain('--direction')
  const id = await create(
    `--criteria '[{"metric":"a","direction":"increase","target":1},{"metric":"b","direction":"increase","target":1}]'`,
  )
  expect((await gw.fail(`goal measure ${id} --value 1`)).hint).toBe('Its metrics: a, b.')
  await gw.ok(`goal update ${id} --drop-metric a`)
  expect((await gw.fail(`goal measure ${id} --metric a --value 1`)).hint).toBe('Its metrics: b.')
})
