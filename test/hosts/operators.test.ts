import { once } from 'node:events'
import { request } from 'node:http'
import { command, resource, z } from 'verbgate'
import { expect, test, vi } from 'vitest'
import { startGateway } from '../support/gateway.ts'
import { ADMIN_KEY } from './sample.mjs'
import { startNode } from './support.ts'

const bearer = (key) => ({ headers: { authorization: `Bearer ${key}` } })

test('each request is logged as JSON, with its id and nothing that the caller wrote', async () => {
  const node = await startNode({ VERBGATE_LOG_REQUESTS: '1' })
  const set = await node.post('utility secret-set PRIVATE-NAME --value PRIVATE-VALUE')
  const { id, token } = await node.json('key create --name agent-2 --scope drive:read')
  await (await node.mcp(token)).cmd('drive read PRIVATE-PATH')
  await node.fail('PRIVATE-WORD')
  await node.fail('help', { key: 'PRIVATE-KEY' })
  await fetch(`${node.url}/ready`)
  await fetch(`${node.url}/PRIVATE-PATH?key=PRIVATE`, { headers: { 'x-request-id': 'from-the-proxy' } })
  const { stderr } = await node.stop()

  expect(stderr).not.toMatch(new RegExp(`PRIVATE|${token}|${ADMIN_KEY}`, 'i'))
  const lines = stderr.trim().split('\n').map(JSON.parse)
  expect(lines[0]).toMatchObject({
    requestId: set.headers.get('x-request-id'),
    command: 'utility secret-set',
    outcome: 'ok',
  })
  expect(lines.slice(-4)).toMatchObject([
    { path: '/mcp', status: 200, key: id, command: 'drive read', outcome: 'not_found' },
    { path: '/api/run', status: 400, outcome: 'invalid_request' },
    { path: '/api/run', status: 401, outcome: 'unauthorized' },
    { path: '(other)', status: 404, requestId: 'from-the-proxy' },
  ])
})

test("by default, only the gateway's own faults are logged", async () => {
  const run = () => Promise.reject(new Error('A bug'))
  const crash = command({ verb: 'now', summary: 'Fail', effect: 'read', input: z.object({}), run })
  const log = vi.fn()
  const gw = await startGateway({ log, resources: [resource({ name: 'crash', summary: 'Fails', commands: [crash] })] })
  await gw.ok('drive list')
  await gw.fail('drive read missing')
  const requestId = (await gw.post('crash now')).headers.get('x-request-id')
  const [[, , { incident }], ...rest] = log.mock.calls
  expect(rest).toMatchObject([['error', 'request', { requestId, reason: expect.stringContaining(incident) }]])
})

test('metrics count calls, and are for the operator alone', async () => {
  const gw = await startGateway({ metricsToken: 'for-the-scraper' })
  await gw.ok('drive list')
  await (await gw.mcp()).cmd('drive list')
  await gw.fail('drive read missing')
  const get = (init?) => fetch(`${gw.url}/metrics`, init)
  const statuses = [undefined, bearer('wrong'), bearer(gw.agentKey), bearer(gw.adminKey)].map(get)
  expect((await Promise.all(statuses)).map(({ status }) => status)).toEqual([401, 401, 403, 200])
  expect((await (await get(bearer('for-the-scraper'))).text()).split('\n')).toEqual(
    expect.arrayContaining([
      'verbgate_calls_total{resource="drive",outcome="ok"} 2',
      'verbgate_calls_total{resource="drive",outcome="not_found"} 1',
      'verbgate_call_duration_seconds_bucket{resource="drive",le="+Inf"} 3',
      'verbgate_http_responses_total{status="403"} 1',
      'verbgate_ready 1',
    ]),
  )
})

test('a gateway that is closing is alive, but not ready', async () => {
  const gw = await startGateway()
  const statuses = () => Promise.all(['/health', '/ready'].map(async (path) => (await fetch(gw.url + path)).status))
  expect(await statuses()).toEqual([200, 200])
  await gw.gateway.close()
  expect(await statuses()).toEqual([200, 503])
})

test('behind a proxy it gives out its public URL, and answers only to the names that it was given', async () => {
  const node = await startNode({
    VERBGATE_PUBLIC_URL: 'https://gate.example.com',
    VERBGATE_ALLOWED_HOSTS: 'gate.internal,Other.Example.com',
  })
  async function statusAs(host, path = '/.well-known/mcp.json') {
    const [response] = await once(request(node.url + path, { headers: { host } }).end(), 'response')
    return response.resume().statusCode
  }
  expect((await node.json('workspace invite --role member')).invite).toMatch(/^https:\/\/gate\.example\.com#/)
  const hosts = ['gate.example.com', 'gate.internal:7420', 'other.example.com', 'foreign.example.com']
  expect(await Promise.all(hosts.map((host) => statusAs(host)))).toEqual([200, 200, 200, 403])
  expect(await statusAs('load-balancer', '/ready')).toBe(200)
})
