// What a read and a durable write cost on each host, over MCP. The PostgreSQL rows need VERBGATE_TEST_POSTGRES, the URL
// of a server on which a database may be made: `scripts/postgres start` gives one.
import { randomBytes } from 'node:crypto'
import pg from 'pg'
import { post, served } from '../scripts/served.mjs'

const CALLS = 1000
const CALLERS = 8
const ADMIN_KEY = randomBytes(16).toString('hex')
const KEYS = { VERBGATE_ADMIN_KEY: ADMIN_KEY, VERBGATE_MASTER_KEY: randomBytes(32).toString('hex') }
const POSTGRES = process.env.VERBGATE_TEST_POSTGRES

async function nodes(count, env) {
  const servers = await Promise.all(Array.from({ length: count }, () => served({ ...KEYS, ...env })))
  return { urls: servers.map(({ url }) => url), stop: () => Promise.all(servers.map(({ stop }) => stop())) }
}

async function onPostgres(count) {
  if (!POSTGRES) return undefined
  const client = new pg.Client(POSTGRES)
  const name = `bench_${randomBytes(6).toString('hex')}`
  await client.connect()
  await client.query(`create database ${name}`)
  const { urls, stop } = await nodes(count, { VERBGATE_DATABASE_URL: new URL(name, POSTGRES).href })
  const drop = () => client.query(`drop database ${name} with (force)`).finally(() => client.end())
  return { urls, stop: () => stop().then(drop) }
}

/** Each starts a host whose admin key is ADMIN_KEY, or gives nothing if it cannot run here. */
const HOSTS = {
  SQLite: () => nodes(1),
  PostgreSQL: () => onPostgres(1),
  'PostgreSQL, two nodes': () => onPostgres(2),
}

/** The CPU time of the nodes, without their database's. */
async function cpuMs(urls) {
  const seconds = urls.map(async (url) => {
    const response = await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${ADMIN_KEY}` } })
    return Number(/^process_cpu_seconds_total (.+)/m.exec(await response.text())?.[1])
  })
  return 1000 * (await Promise.all(seconds)).reduce((sum, one) => sum + one)
}

/** The median time of a lone call, then the calls a second and CPU time of each with several callers. */
async function measure(urls, key, lineFor) {
  let sent = 0
  async function call() {
    const params = { name: 'cmd', arguments: { cmd: lineFor(++sent) } }
    const started = performance.now()
    const answer = await post(`${urls[sent % urls.length]}/mcp`, key, {
      jsonrpc: '2.0',
      id: sent,
      method: 'tools/call',
      params,
    })
    const { result } = JSON.parse(answer)
    if (!result || result.isError) throw new Error(String(answer))
    return performance.now() - started
  }
  async function inTurn(calls) {
    const times = []
    while (times.length < calls) times.push(await call())
    return times
  }
  const together = () => Promise.all(Array.from({ length: CALLERS }, () => inTurn(CALLS / CALLERS)))
  await together()
  const alone = (await inTurn(201)).sort((a, b) => a - b)
  const [cpuBefore, started] = [await cpuMs(urls), performance.now()]
  await together()
  const perSecond = (1000 * CALLS) / (performance.now() - started)
  const cpu = ((await cpuMs(urls)) - cpuBefore) / CALLS
  return [alone[100].toFixed(2), perSecond.toFixed(0), cpu > 0 ? cpu.toFixed(2) : '-']
}

const row = (...cells) => console.log(`| ${cells.join(' | ')} |`)

row('Host', 'Read ms', 'Reads/s', 'CPU ms a read', 'Write ms', 'Writes/s', 'CPU ms a write')
row(...Array(7).fill('---'))
for (const [name, start] of Object.entries(HOSTS)) {
  const host = await start()
  if (!host) {
    row(name, ...Array(6).fill('not run'))
    continue
  }
  try {
    const cmd = 'key create --name bench --scope drive:write --rate 1000000 --workspace /me/main --json'
    const { token } = JSON.parse(await post(`${host.urls[0]}/api/run`, ADMIN_KEY, { cmd }))
    const writes = await measure(
      host.urls,
      token,
      (at) => `drive write ${at}.md --content 'A line of text, number ${at}'`,
    )
    const reads = await measure(host.urls, token, (at) => `drive read ${at}.md`)
    row(name, ...reads, ...writes)
  } finally {
    await host.stop()
  }
}
