import { readdirSync, readFileSync } from 'node:fs'
import { request } from 'node:http'
import { join, relative } from 'node:path'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { command, quote, resource, z } from 'verbgate'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { withCmd } from '../support/client.ts'
import { startGateway } from '../support/gateway.ts'

const aborted = []
const steps = command({
  verb: 'steps',
  summary: 'Report progress, then end or hang',
  effect: 'read',
  input: z.object({ hang: z.string().optional() }),
  async run({ hang }, context) {
    context.progress({ progress: 1, total: 2 })
    if (hang)
      await new Promise((resolve) => context.signal.addEventListener('abort', () => resolve(aborted.push(hang))))
    return 'done'
  },
})
const gw = await startGateway({ resources: [resource({ name: 'lab', summary: 'Lab', commands: [steps] })] })

const rpc = (method, params?) => ({ jsonrpc: '2.0', id: 1, method, params })
const call = (cmd) => rpc('tools/call', { name: 'cmd', arguments: { cmd } })

/** A request with exactly these headers. */
function send(body, headers = {}, { method = 'POST', path = '/mcp' } = {}) {
  const all = { authorization: `Bearer ${gw.agentKey}`, 'content-type': 'application/json', ...headers }
  const sent = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined))
  return new Promise((resolve, reject) => {
    request(gw.url + path, { method, headers: sent, agent: false }, async (response) => {
      const text = Buffer.concat(await response.toArray()).toString()
      resolve({ status: response.statusCode, headers: response.headers, body: text && JSON.parse(text) })
    })
      .on('error', reject)
      .end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body))
  })
}

async function olderClient(key) {
  const client = new Client({ name: 'test', version: '1' })
  const requestInit = { headers: { authorization: `ApiKey ${key}` } }
  await client.connect(new StreamableHTTPClientTransport(new URL(`${gw.url}/mcp`), { requestInit }))
  onTestFinished(() => client.close())
  return withCmd(client)
}

describe.each([
  ['1.x', olderClient],
  ['2.x', (key) => gw.mcp(key)],
])('the SDK %s client', (line, connect) => {
  test("stores this repository's source, greps and edits it, meets the gate, and restores", async () => {
    const client = await connect(await gw.key('--scope drive:write'))
    const ok = async (cmd, stdin?) => {
      const { text, isError } = await client.cmd(cmd, stdin)
      expect(isError, text).toBe(false)
      return text
    }
    const root = join(import.meta.dirname, '../../src')
    const files = readdirSync(root, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name))
    for (const [at, file] of files.entries()) {
      const [path, text] = [`${line}/${relative(root, file)}`, readFileSync(file, 'utf8')]
      await (at % 2 ? ok(`drive write ${path} --content -`, text) : ok(`drive write ${path} --content ${quote(text)}`))
      expect(await gw.ok(`drive read ${path}`)).toBe(text)
    }
    const path = `${line}/limits.ts`
    expect(await ok(`drive grep 'chainLength: \\d+' --path ${line}`)).toContain('limits.ts')
    await ok(`drive edit ${path} --old 'chainLength: 50' --new 'chainLength: 5'`)
    const edited = readFileSync(join(root, 'limits.ts'), 'utf8').replace('chainLength: 50', 'chainLength: 5')

    const stopped = await client.cmd(`drive delete ${path}`)
    expect(stopped.text).toMatch(/^error instructions_required: /)
    await ok(`drive delete ${path}`)
    expect((await client.cmd(`drive read ${path}`)).text).toMatch(/^error not_found/)
    await ok(`drive restore ${path}`)
    expect(await ok(`drive read ${path}`)).toBe(edited)

    const prompt = async (name) => (await client.getPrompt({ name })).messages[0].content.text
    expect((await client.listPrompts()).prompts.map(({ name }) => name)).toEqual(
      expect.arrayContaining(['verbgate', 'instructions/drive.md']),
    )
    expect(stopped.text).toContain(await prompt('instructions/drive.md'))
    expect(await prompt('verbgate')).toMatch(/^drive .* delete!/m)
    expect(await prompt('verbgate')).not.toMatch(/^key /m)
  })

  test('gets progress, and cancels', async () => {
    const client = await connect(gw.agentKey)
    const run = (cmd, options) =>
      client.callTool({ name: 'cmd', arguments: { cmd } }, ...(line === '1.x' ? [undefined, options] : [options]))
    const onprogress = vi.fn()
    expect((await run('lab steps', { onprogress })).content).toEqual([{ type: 'text', text: 'done' }])
    expect(onprogress).toHaveBeenCalledWith({ progress: 1, total: 2 })
    const controller = new AbortController()
    await expect(
      run(`lab steps --hang ${line}`, { signal: controller.signal, onprogress: () => controller.abort() }),
    ).rejects.toThrow()
    await expect.poll(() => aborted, { timeout: 20_000 }).toContain(line)
  })
})

test.each(['application/json', '*/*', undefined])('Accept: %s is served', async (accept) => {
  expect((await send(rpc('tools/list'), { accept })).body.result.tools).toHaveLength(1)
  expect((await send(call('help'), { accept })).body.result.content[0].text).toContain('drive')
})

test.each(['GET', 'DELETE'])('%s /mcp is 405', async (method) => {
  expect(await send('', { authorization: undefined }, { method })).toMatchObject({
    status: 405,
    headers: { allow: 'POST' },
  })
})

test.each(['2025-03-26', '2025-06-18', '2025-11-25'])(
  'revision %s is served, with or without its header',
  async (protocolVersion) => {
    const { body } = await send(
      rpc('initialize', { protocolVersion, capabilities: {}, clientInfo: { name: 'test', version: '1' } }),
    )
    expect(body.result.protocolVersion).toBe(protocolVersion)
    expect((await send({ jsonrpc: '2.0', method: 'notifications/initialized' })).status).toBe(202)
    for (const version of [protocolVersion, undefined]) {
      const { result } = (await send(call('workspace whoami'), { 'mcp-protocol-version': version })).body
      expect(result).toEqual({ content: [{ type: 'text', text: expect.stringContaining('actor: agent') }] })
    }
  },
)

test('a batch of 2025-03-26 is served, and a playbook in it opens no gate for the rest', async () => {
  const authorization = `Bearer ${await gw.key('--scope drive:write')}`
  const { body } = await send([call('instructions drive'), { ...call('drive delete x'), id: 2 }], { authorization })
  expect(body.find(({ id }) => id === 2).result.content[0].text).toMatch(/^error instructions_required/)
})

test("revision 2026-07-28 is served, and the SDK's header checks hold for a call", async () => {
  expect((await gw.mcp()).getNegotiatedProtocolVersion()).toBe('2026-07-28')
  const message = call('help')
  message.params._meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientCapabilities': {},
  }
  const headers = { 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': 'cmd' }
  expect((await send(message, headers)).body.result.resultType).toBe('complete')
  for (const name of Object.keys(headers)) {
    for (const value of [undefined, 'other'])
      expect((await send(message, { ...headers, [name]: value })).status).toBe(400)
  }
  expect((await send(call('help'), { 'mcp-protocol-version': '1999-01-01' })).status).toBe(400)
  // A verdict that is remembered for one envelope is not given to another.
  for (const change of [{ 'io.modelcontextprotocol/clientCapabilities': 5 }, { progressToken: {} }]) {
    const params = { ...message.params, _meta: { ...message.params._meta, ...change } }
    expect((await send({ ...message, params }, headers)).status).toBe(400)
  }
})

test('the tool loads at once in Claude Code, and its description is enough to start', async () => {
  const [tool] = (await send(rpc('tools/list'))).body.result.tools
  expect(tool).toMatchObject({
    name: 'cmd',
    _meta: { 'anthropic/alwaysLoad': true },
    description: expect.stringContaining('help'),
  })
  expect(tool.annotations).toBeUndefined()
})

test('?tools=split adds cmd_read, and nothing else offers it', async () => {
  const { tools } = await (await gw.mcp(undefined, { path: '/mcp?tools=split' })).listTools()
  expect(tools.map(({ name, annotations }) => [name, annotations?.readOnlyHint])).toEqual([
    ['cmd', undefined],
    ['cmd_read', true],
  ])
  expect((await send(rpc('tools/call', { name: 'cmd_read', arguments: { cmd: 'help' } }))).body.error.code).toBe(-32602)
})

test('arguments beside cmd and stdin are refused, not dropped', async () => {
  const { result } = (
    await send(rpc('tools/call', { name: 'cmd', arguments: { cmd: 'drive list', workspace: '/a/b' } }))
  ).body
  expect(result).toMatchObject({ isError: true, content: [{ text: expect.stringContaining('nothing else') }] })
})

describe.each([
  ['/mcp', call('drive write bad.txt --content x')],
  ['/api/run', { cmd: 'drive write bad.txt --content x' }],
])('%s refuses, and changes nothing for', (path, message) => {
  const text = JSON.stringify(message)
  test.each([
    ['a foreign Host', text, { host: 'evil.example' }, 403, /host/],
    ['a foreign Origin', text, { origin: 'https://evil.example' }, 403, /pages at/],
    ['no key', text, { authorization: undefined }, 401, /no key/],
    ['a wrong key', text, { authorization: 'Bearer vg_wrong' }, 401, /not known/],
    ['malformed JSON', text.slice(0, -1), {}, 400, /not valid JSON/],
    ['bytes that are not UTF-8', Buffer.from(text.replace(' x', ' é'), 'latin1'), {}, 400, /not UTF-8/],
    ['deep JSON', '['.repeat(100_000), {}, 400, /64 deep/],
    ['another media type', text, { 'content-type': 'text/plain' }, 415, /not marked as JSON/],
    ['a body that is declared too large', '', { 'content-length': String(17 << 20) }, 413, /16 MB/],
  ])('%s', async (_, body, headers, status, says) => {
    expect(await send(body, headers, { path })).toMatchObject({
      status,
      body: { error: { message: expect.stringMatching(says) } },
    })
    expect((await gw.fail('drive read bad.txt')).code).toBe('not_found')
  })

  test('a body that turns out too large', async () => {
    const headers = { authorization: `Bearer ${gw.agentKey}`, 'content-type': 'application/json' }
    const response = await gw.gateway.fetch(
      new Request(gw.url + path, { method: 'POST', headers, body: text.padEnd(17 << 20) }),
    )
    expect(response.status).toBe(413)
  })
})

test('a form that is cut off stores no file', async () => {
  const part = (name) => `--b\r\nContent-Disposition: form-data; name="${name}"\r\n\r\n`
  const body = `${part('request')}{"cmd": "drive write cut.txt --content -"}\r\n${part('stdin')}half of it`
  expect(
    (await send(body, { 'content-type': 'multipart/form-data; boundary=b' }, { path: '/api/run' })).body.error.message,
  ).toContain('cut off')
  expect((await gw.fail('drive read cut.txt')).code).toBe('not_found')
})

test('a form with no file is refused, and one with an empty file is not', async () => {
  const form = new FormData()
  form.set('request', '{"cmd": "drive write empty.txt --content -"}')
  const post = () =>
    fetch(`${gw.url}/api/run`, { method: 'POST', headers: { authorization: `Bearer ${gw.agentKey}` }, body: form })
  expect((await (await post()).json()).error.message).toBe('the form has no file')
  form.set('stdin', new Blob([]))
  expect((await post()).status).toBe(200)
})

test('/health and /.well-known/mcp.json need no key', async () => {
  expect((await (await fetch(`${gw.url}/health`)).json()).status).toBe('ok')
  expect((await (await fetch(`${gw.url}/.well-known/mcp.json`)).json()).transport.url).toBe(`${gw.url}/mcp`)
})
