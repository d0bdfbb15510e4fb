import assert from 'node:assert/strict'
import { once } from 'node:events'
import { Agent, request } from 'node:http'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'

const CALLS = Number(process.env.CALLS ?? 1500)
const ROUNDS = 3
const WARM_UP_CALLS = 8000
const MODERN = '2026-07-28'

export const METHOD = `median of ${ROUNDS} rounds of ${CALLS}, after ${WARM_UP_CALLS} to warm up`

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]

/** One MCP client on one kept socket. It gives a function that makes a call and checks its answer. */
export async function connect({ url, headers: own, params, expected }, protocol) {
  const agent = new Agent({ keepAlive: true, maxSockets: 1 })
  const headers = { ...own, 'content-type': 'application/json', accept: 'application/json, text/event-stream' }
  async function post(message) {
    const sent = request(`${url}/mcp`, { method: 'POST', agent, headers })
    const [response] = await once(sent.end(JSON.stringify({ jsonrpc: '2.0', ...message })), 'response')
    return { session: response.headers['mcp-session-id'], body: await text(response) }
  }
  let _meta
  if (protocol === MODERN) {
    _meta = { 'io.modelcontextprotocol/protocolVersion': MODERN, 'io.modelcontextprotocol/clientCapabilities': {} }
    Object.assign(headers, { 'mcp-protocol-version': MODERN, 'mcp-method': 'tools/call', 'mcp-name': params(0).name })
  } else {
    const hello = { protocolVersion: protocol, capabilities: {}, clientInfo: { name: 'bench', version: '1' } }
    const { session } = await post({ id: 0, method: 'initialize', params: hello })
    Object.assign(headers, { 'mcp-protocol-version': protocol }, session && { 'mcp-session-id': session })
    await post({ method: 'notifications/initialized' })
  }
  let id = 0
  return async () => {
    const { body } = await post({ id: ++id, method: 'tools/call', params: { ...params(id), _meta } })
    assert(body.includes(expected(id)), body)
  }
}

async function cpuPerCall(server, callers, calls = CALLS) {
  let left = calls
  const before = await server.usage()
  await Promise.all(
    callers.map(async (call) => {
      while (left-- > 0) await call()
    }),
  )
  // Audit rows for reads are written up to a second later, and count too.
  await sleep(1100)
  return ((await server.usage()).cpuMs - before.cpuMs) / calls
}

/** Prints table rows of two servers' CPU time for a call, in alternating rounds, at 1 and 8 connections. */
export async function compareCpu(servers, protocol) {
  const sides = []
  for (const server of servers) {
    const callers = await Promise.all(Array.from({ length: 8 }, () => connect(server, protocol)))
    await cpuPerCall(server, callers, WARM_UP_CALLS)
    sides.push({ server, callers })
  }
  for (const connections of [1, 8]) {
    const rounds = sides.map(() => [])
    for (let round = 0; round < ROUNDS; round++) {
      for (const [at, { server, callers }] of sides.entries()) {
        rounds[at].push(await cpuPerCall(server, callers.slice(0, connections)))
      }
    }
    const [ours, theirs] = rounds.map(median)
    console.log(
      `| ${protocol} | ${connections} | ${ours.toFixed(3)} ms | ${theirs.toFixed(3)} ms | ${(ours / theirs).toFixed(2)} |`,
    )
  }
}
