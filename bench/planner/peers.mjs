import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import { elapsed, percentile, queryNumber, taskNumber } from './tasks.mjs'

const TASKS = 1000
const ROUNDS = 10
const TURN = { calls: 50, ms: 700 }
const PEERS = join(import.meta.dirname, '../peers/planner')
const program = (name) => join(PEERS, 'node_modules/.bin', name)
const seed = Array.from({ length: TASKS }, (_, n) => taskNumber(n))

function write(path, text) {
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, text)
}

/** Each product starts on the same tasks, and gives the tool call for each operation that it has. */
const PRODUCTS = {
  async Verbgate(_home, start) {
    const call = await start(join(import.meta.dirname, '../../dist/verbgate.cjs'), ['mcp'])
    const cmd = (line, stdin) => call('cmd', { cmd: line, stdin })
    await cmd('plan create Bench --key BEN --tree -', JSON.stringify(seed))
    return {
      create: ({ title, description }) => cmd(`task create '${title}' --plan BEN --description '${description}'`),
      list: () => cmd('task list'),
      next: (_, n) => cmd(`task next --worker w${n}`),
      search: (_, n) => cmd(`task search ${queryNumber(n)}`),
    }
  },

  async 'backlog.md'(home, start) {
    const config = [
      'project_name: Bench',
      'remote_operations: false',
      'check_active_branches: false',
      'auto_commit: false',
    ]
    write(join(home, 'backlog/config.yml'), config.join('\n'))
    for (const [n, { title, description, chained }] of seed.entries()) {
      const front = `id: TASK-${n + 1}\ntitle: ${title}\nstatus: To Do\ndependencies: [${chained ? `TASK-${n}` : ''}]`
      write(
        join(home, `backlog/tasks/task-${n + 1} - ${title}.md`),
        `---\n${front}\n---\n\n## Description\n\n${description}\n`,
      )
    }
    const call = await start(program('backlog'), ['mcp', 'start'])
    return {
      create: ({ title, description }) => call('task_create', { title, description }),
      list: () => call('task_list', { limit: 20 }),
      search: (_, n) => call('task_search', { query: queryNumber(n), limit: 10 }),
    }
  },

  async 'task-master-ai'(projectRoot, start) {
    const tasks = seed.map(({ title, description, chained }, n) => ({
      ...{ id: n + 1, title, description, status: 'pending', priority: 'medium', details: '', testStrategy: '' },
      ...{ dependencies: chained ? [n] : [], subtasks: [] },
    }))
    write(join(projectRoot, '.taskmaster/config.json'), JSON.stringify({ global: { anonymousTelemetry: false } }))
    write(join(projectRoot, '.taskmaster/tasks/tasks.json'), JSON.stringify({ master: { tasks, metadata: {} } }))
    const call = await start(program('task-master-mcp'), [], {
      TASK_MASTER_PROJECT_ROOT: projectRoot,
      TASK_MASTER_TOOLS: 'all',
      TASKMASTER_SKIP_AUTO_UPDATE: '1',
    })
    return {
      create: ({ title, description }) => call('add_task', { projectRoot, title, description }),
      list: () => call('get_tasks', { projectRoot }),
      next: () => call('next_task', { projectRoot }),
    }
  },

  async 'server-memory'(home, start) {
    const entity = ({ title, description }) => ({ name: title, entityType: 'task', observations: [description] })
    const call = await start(program('mcp-server-memory'), [], { MEMORY_FILE_PATH: join(home, 'memory.jsonl') })
    await call('create_entities', { entities: seed.map(entity) })
    return {
      create: (task) => call('create_entities', { entities: [entity(task)] }),
      list: () => call('read_graph', {}),
      search: (_, n) => call('search_nodes', { query: queryNumber(n) }),
    }
  },
}

/** The CPU time of a process with its threads and children, as Linux counts it. */
function cpuMs(pid) {
  const numbers = (thread, file) => readFileSync(`/proc/${pid}/task/${thread}/${file}`, 'utf8').match(/\d+/g) ?? []
  return readdirSync(`/proc/${pid}/task`)
    .flatMap((thread) => [numbers(thread, 'schedstat')[0] / 1e6, ...numbers(thread, 'children').map(cpuMs)])
    .reduce((sum, ms) => sum + ms)
}

/** Makes calls for a while, and gives the median time of one, and its mean CPU time. */
async function turn(call, pid, first) {
  const [until, before, times] = [performance.now() + TURN.ms, cpuMs(pid), []]
  for (let n = first; n < first + TURN.calls && performance.now() < until; n++) {
    times.push(await elapsed(() => call(taskNumber(TASKS + n), n)))
  }
  return { wall: percentile(times, 0.5), CPU: (cpuMs(pid) - before) / times.length }
}

/**
 * Times each product as an MCP client sees it, over stdio. They take turns, so that load falls on all alike, and the
 * first half of the rounds warms them up.
 */
export async function againstPeers(folder) {
  if (!existsSync(program('backlog'))) {
    execFileSync('npm', ['install', '--ignore-scripts', '--no-audit', '--no-fund', '--no-package-lock'], { cwd: PEERS })
  }
  const clients = []
  const startIn = (cwd) => async (script, args, extra) => {
    const env = { PATH: process.env.PATH, HOME: cwd, DO_NOT_TRACK: '1', ...extra }
    const client = new Client({ name: 'bench', version: '1' })
    clients.push(client)
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args: [script, ...args], cwd, env, stderr: 'ignore' }),
    )
    return async (name, input) => {
      const { isError, content } = await client.callTool({ name, arguments: input })
      assert(
        !isError && /customer|Created|added new task/.test(content[0].text),
        `${name}: ${content[0].text.slice(0, 500)}`,
      )
    }
  }
  try {
    const products = []
    for (const [name, setUp] of Object.entries(PRODUCTS)) {
      const home = join(folder, name)
      mkdirSync(home)
      products.push(await setUp(home, startIn(home)))
    }
    console.log(`| ms a call at ${TASKS} tasks | ${Object.keys(PRODUCTS).join(' | ')} | Best peer / Verbgate |`)
    console.log(`|${' --- |'.repeat(products.length + 2)}`)
    for (const operation of ['list', 'search', 'next', 'create']) {
      const turns = products.map(() => [])
      for (let round = 0; round < ROUNDS; round++) {
        for (const [at, { [operation]: call }] of products.entries()) {
          if (call) turns[at].push(await turn(call, clients[at].transport.pid, round * TURN.calls))
        }
      }
      for (const clock of ['wall', 'CPU']) {
        const [ours, ...theirs] = turns.map((all) =>
          percentile(
            all.slice(ROUNDS / 2).map((one) => one[clock]),
            0.5,
          ),
        )
        const figures = [ours, ...theirs, Math.min(...theirs.filter(Boolean)) / ours]
        console.log(`| ${operation}, ${clock} | ${figures.map((ms) => ms?.toFixed(1) ?? 'none').join(' | ')} |`)
      }
    }
  } finally {
    await Promise.all(clients.map((client) => client.close()))
  }
}
