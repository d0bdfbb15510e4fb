// CPU that a gateway spends on one call of server-everything's `echo` over stdio, against mcp-proxy in the same run.
// Verbgate runs as `verbgate serve` does by default: on SQLite, with a scoped key and the audit log.
import assert from 'node:assert/strict'
import { execFileSync, fork } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { Agent, request } from 'node:http'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'

const CALLS = Number(process.env.CALLS ?? 1500)
const ROUNDS = 3
const WARM_UP_CALLS = 8000
const PROTOCOL = '2025-11-25'
const PEERS = join(import.meta.dirname, 'peers/mounts')
const UPSTREAM = join(PEERS, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js')
const REPORTER =
  'data:text/javascript,process.on("message", () => process.send(process.cpuUsage())); process.channel?.unref()'

if (!existsSync(UPSTREAM)) execFileSync('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund'], { cwd: PEERS })
const home = mkdtempSync(join(tmpdir(), 'verbgate-bench-'))
const started = []

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

async function start(script, argsFor) {
  const port = await freePort()
  const child = fork(script, argsFor(['--host', '127.0.0.1', '--port', String(port)]), {
    env: { PATH: process.env.PATH, HOME: home },
    execArgv: ['--import', REPORTER, ...process.execArgv],
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  })
  started.push(child)
  const url = `http://127.0.0.1:${port}`
  while (!(await fetch(url).catch(() => false))) {
    assert.equal(child.exitCode, null, `${script} exited`)
    await sleep(100)
  }
  async function cpuMs() {
    child.send('cpu')
    const [{ user, system }] = await once(child, 'message')
    return (user + system) / 1000
  }
  return { url, cpuMs }
}

async function verbgate() {
  const server = await start(join(import.meta.dirname, '../dist/verbgate.cjs'), (address) => ['serve', ...address])
  const { personKey } = JSON.parse(readFileSync(join(home, '.verbgate/profile.json'), 'utf8'))
  async function run(...argv) {
    const response = await fetch(`${server.url}/api/run`, {
      method: 'POST',
      headers: { authorization: `Bearer ${personKey}`, 'content-type': 'application/json' },
      body: JSON.stringify({ argv: [...argv, '--json'], workspace: '/me/main' }),
    })
    assert(response.ok, await response.clone().text())
    return response.json()
  }
  await run('mount', 'add', 'everything', '--command', process.execPath, '--arg', UPSTREAM)
  const { token } = await run(
    'key',
    'create',
    '--name',
    'bench',
    '--scope',
    'mount.everything:read',
    '--rate',
    '1000000',
  )
  const params = (message) => ({ name: 'cmd', arguments: { cmd: `everything echo --message ${message}` } })
  return { ...server, params, headers: { authorization: `Bearer ${token}` } }
}

async function mcpProxy() {
  const script = join(PEERS, 'node_modules/mcp-proxy/dist/bin/mcp-proxy.mjs')
  const server = await start(script, (address) => [...address, '--server', 'stream', '--', process.execPath, UPSTREAM])
  return { ...server, params: (message) => ({ name: 'echo', arguments: { message } }), headers: {} }
}

/** One MCP session on one kept socket. It gives a function that makes a call and checks its answer. */
async function connect(gateway) {
  const agent = new Agent({ keepAlive: true, maxSockets: 1 })
  const headers = {
    ...gateway.headers,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  }
  async function post(message) {
    const sent = request(`${gateway.url}/mcp`, { method: 'POST', agent, headers })
    const [response] = await once(sent.end(JSON.stringify({ jsonrpc: '2.0', ...message })), 'response')
    return { session: response.headers['mcp-session-id'], body: await text(response) }
  }
  const hello = { protocolVersion: PROTOCOL, capabilities: {}, clientInfo: { name: 'bench', version: '1' } }
  const { session } = await post({ id: 0, method: 'initialize', params: hello })
  Object.assign(headers, { 'mcp-session-id': session, 'mcp-protocol-version': PROTOCOL })
  await post({ method: 'notifications/initialized' })
  let id = 0
  return async () => {
    const { body } = await post({ id: ++id, method: 'tools/call', params: gateway.params(`hello-${id}`) })
    assert(body.includes(`Echo: hello-${id}`), body)
  }
}

async function cpuPerCall(gateway, callers, calls = CALLS) {
  let left = calls
  const before = await gateway.cpuMs()
  await Promise.all(
    callers.map(async (call) => {
      while (left-- > 0) await call()
    }),
  )
  // Audit rows for reads are written up to a second later, and count too.
  await sleep(1100)
  return ((await gateway.cpuMs()) - before) / calls
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]

try {
  const gateways = [await verbgate(), await mcpProxy()]
  const sides = []
  for (const gateway of gateways) {
    const callers = await Promise.all(Array.from({ length: 8 }, () => connect(gateway)))
    await cpuPerCall(gateway, callers, WARM_UP_CALLS)
    sides.push({ gateway, callers })
  }
  console.log(`CPU per mounted call (median of ${ROUNDS} rounds of ${CALLS}, after ${WARM_UP_CALLS} to warm up)\n`)
  console.log('| Connections | Verbgate | mcp-proxy 6.7 | Ratio |\n| --- | --- | --- | --- |')
  for (const connections of [1, 8]) {
    const rounds = sides.map(() => [])
    for (let round = 0; round < ROUNDS; round++) {
      for (const [at, { gateway, callers }] of sides.entries()) {
        rounds[at].push(await cpuPerCall(gateway, callers.slice(0, connections)))
      }
    }
    const [ours, theirs] = rounds.map(median)
    console.log(`| ${connections} | ${ours.toFixed(3)} ms | ${theirs.toFixed(3)} ms | ${(ours / theirs).toFixed(2)} |`)
  }
} finally {
  await Promise.all(started.map((child) => child.kill() && once(child, 'exit')))
  rmSync(home, { recursive: true, force: true })
}
