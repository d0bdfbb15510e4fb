import { join } from 'node:path'
import { createGateway } from 'verbgate'
import { plan } from 'verbgate/resources/plan'
import { task } from 'verbgate/resources/task'
import { sqlite } from 'verbgate/stores/sqlite'
import { elapsed, percentile, queryNumber, taskNumber } from './tasks.mjs'

const PLANS = Number(process.env.PLANS ?? 10)
const PHASES = 100
const LEAVES = 99
const CALLS = 100

/** 10,000 tasks, in phases of which four in five wait for the one before. */
const treeFrom = (first) =>
  Array.from({ length: PHASES }, (_, phase) => ({
    title: `Phase ${phase}`,
    chained: phase % 5 > 0,
    subtasks: Array.from({ length: LEAVES }, (_, leaf) => taskNumber(first + phase * LEAVES + leaf)),
  }))

/** Times the verbs in one large workspace, from the key's check to the rendered text. */
export async function atScale(folder) {
  const gateway = createGateway({ resources: [task, plan], store: sqlite(join(folder, 'scale.db')) })
  const { adminKey: key } = await gateway.setUp()
  async function run(argv, stdin) {
    const { error } = await gateway.run(argv, { key, stdin, workspace: '/me/main' })
    if (error) throw error
  }
  const size = PHASES * (LEAVES + 1)
  for (let n = 0; n < PLANS; n++) {
    await run(`plan create Plan --key P${n} --tree -`, JSON.stringify(treeFrom(n * size)))
  }

  const total = PLANS * size
  const last = `P${PLANS - 1}`
  const cases = [
    ['task create', (n) => ['task', 'create', taskNumber(total + n).title, '--plan', last]],
    ['task list', () => 'task list'],
    ['task list --ready', () => 'task list --ready'],
    ['task list --plan', () => `task list --plan ${last}`],
    ['task next', (n) => `task next --worker w${n}`],
    ['task next --plan', (n) => `task next --worker p${n} --plan ${last}`],
    ['task search', (n) => `task search ${queryNumber(n)}`],
    ['task close', (n) => `task close ${n + 2} --force`, 60],
    ['task context', (n) => `task context ${n + 2}`, 20],
    [`plan analyze, of ${size} tasks`, () => 'plan analyze P1', 10],
  ]
  console.log(`| At ${total} tasks | Median ms | 95th percentile ms | Mean CPU ms |\n| --- | --- | --- | --- |`)
  for (const [name, line, calls = CALLS] of cases) {
    await run(line(calls))
    const times = []
    const before = process.cpuUsage()
    for (let n = 0; n < calls; n++) times.push(await elapsed(() => run(line(n))))
    const { user, system } = process.cpuUsage(before)
    const figures = [percentile(times, 0.5), percentile(times, 0.95), (user + system) / 1000 / calls]
    console.log(`| ${name} | ${figures.map((ms) => ms.toFixed(1)).join(' | ')} |`)
  }
  await gateway.close()
}
