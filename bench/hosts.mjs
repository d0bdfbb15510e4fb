// What a read and a durable write cost on each host, over MCP. The PostgreSQL rows need VERBGATE_TEST_POSTGRES, the URL
// of a server on which a database may be made: `scripts/postgres start` gives one. The workerd row needs
// VERBGATE_TEST_WORKER, the --outdir of `wrangler deploy --dry-run`, and `npm ci` in test/heavy/workers.
import { randomBytes } from 'node:crypto'
import pg from 'pg'
import { connect, median } from './support/calls.mjs'
import { BIN, post, start, stopAll } from './support/servers.mjs'

const CALLS = Number(process.env.CALLS ?? 2000)
const CALLERS = 8
const ADMIN_KEY = randomBytes(16).toString('hex')
const KEYS = { VERBGATE_ADMIN_KEY: ADMIN_KEY, VERBGATE_MASTER_KEY: randomBytes(32).toString('hex') }
const POSTGRES = process.env.VERBGATE_TEST_POSTGRES
const WORKER = process.env.VERBGATE_TEST_WORKER

async function serving(count, env) {
  const node = () => start(BIN, (address) => ['serve', ...address], { ...KEYS, ...env })
  const nodes = await Promise.all(Array.from({ length: count }, node))
  return { nodes, stop: () => Promise.all(nodes.map(({ stop }) => stop())) }
}

async function onPostgres(count) {
  if (!POSTGRES) return undefined
  const client = new pg.Client(POSTGRES)
  const name = `bench_${randomBytes(6).toString('hex')}`
  await client.connect()
  await client.query(`create database ${name}`)
  const { nodes, stop } = await serving(count, { VERBGATE_DATABASE_URL: new URL(name, POSTGRES).href })
  const drop = () => client.query(`drop database ${name} with (force)`).finally(() => client.end())
  return { nodes, stop: () => stop().then(drop) }
}

async function onWorkerd() {
  if (!WORKER) return undefined
  const { startWorkerd } = await import('../test/heavy/workers/start.mjs')
  const { url, stop } = await startWorkerd({ build: WORKER, variables: KEYS })
  return { nodes: [{ url }], stop }
}

/** Each starts a host whose admin key is ADMIN_KEY, or gives nothing if it cannot run here. */
const HOSTS = {
  SQLite: () => serving(1),
  PostgreSQL: () => onPostgres(1),
  'PostgreSQL, two nodes': () => onPostgres(2),
  'Worker, on local workerd': onWorkerd,
}

/** The CPU time of the nodes that can tell theirs, without their database's. */
const cpuMs = async (nodes) =>
  (await Promise.all(nodes.map(({ usage }) => usage?.()))).reduce((sum, used) => sum + (used?.cpuMs ?? 0), 0)

async function timesOf(call, count) {
  const times = []
  while (times.length < count) {
    const started = performance.now()
    await call()
    times.push(performance.now() - started)
  }
  return times
}

/** The median time of a lone call; then, with several callers, the calls a second and the CPU time of each. */
async function measure(nodes, token, lineFor, expected) {
  const callers = await Promise.all(
    Array.from({ length: CALLERS }, (_, caller) => {
      const params = (id) => ({ name: 'cmd', arguments: { cmd: lineFor(`${caller}-${id}.md`) } })
      const { url } = nodes[caller % nodes.length]
      return connect(
        { url, headers: { authorization: `Bearer ${token}` }, params, expected: () => expected },
        '2025-11-25',
      )
    }),
  )
  const together = () => Promise.all(callers.map((call) => timesOf(call, CALLS / CALLERS)))
  await together()
  const alone = median(await timesOf(callers[0], CALLS / 10))
  const [cpuBefore, started] = [await cpuMs(nodes), performance.now()]
  await together()
  const perSecond = (1000 * CALLS) / (performance.now() - started)
  const cpu = ((await cpuMs(nodes)) - cpuBefore) / CALLS
  return [alone.toFixed(2), perSecond.toFixed(0), cpu ? cpu.toFixed(2) : '-']
}

async function figuresOf({ nodes }) {
  const cmd = 'key create bench --scope drive:write --rate 1000000 --json'
  const { token } = await (await post(nodes[0].url, ADMIN_KEY, { cmd })).json()
  const writes = await measure(nodes, token, (path) => `drive write ${path} --content 'A line of text'`, 'version')
  return [...(await measure(nodes, token, (path) => `drive read ${path}`, 'A line of text')), ...writes]
}

const row = (...cells) => console.log(`| ${cells.join(' | ')} |`)

row('Host', 'Read ms', 'Reads/s', 'CPU ms a read', 'Write ms', 'Writes/s', 'CPU ms a write')
row(...Array(7).fill('---'))
try {
  for (const [name, open] of Object.entries(HOSTS)) {
    const host = await open()
    row(name, ...(host ? await figuresOf(host).finally(host.stop) : Array(6).fill('not run')))
  }
} finally {
  await stopAll()
}
