import { once } from 'node:events'
import { createServer } from 'node:http'
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js'
import { describe, expect, onTestFinished, test } from 'vitest'
import { server } from '../clients/support.ts'
import { startGateway } from '../support/gateway.ts'
import { needsProcess } from '../support/workerd.ts'

async function start() {
  const gw = await startGateway()
  const stdin = (mcpServers: object, origin = 'mcp.json') => JSON.stringify({ origin, mcpServers })
  return {
    gw,
    stdin,
    /** The report's rows, by server. */
    async imported(mcpServers: object, { origin = 'mcp.json', flags = '' } = {}) {
      const { items } = await gw.json(`mount import --content - ${flags}`, { stdin: stdin(mcpServers, origin) })
      return Object.fromEntries(items.map((item) => [item.server, item]))
    },
    started: async (mount: string) => JSON.parse([...(await gw.ok(`${mount} started`))].reverse().join('')),
    names: async (line: string) => (await gw.json(line)).items.map(({ name }) => name),
  }
}

describe('mount import', () => {
  test('makes secrets of credentials, and the server still gets them as they were', async () => {
    needsProcess('a host that starts programs')
    const { gw, imported, started, names } = await start()
    const env = { API_TOKEN: 'first-secret $&', SIGNING_KEY: 'line one\nline two\n', REGION: 'eu', EMPTY: '' }
    const args = ['--password', 'second-secret', 'postgres://me:third-secret@db/app', '-', '--json']
    const { crm } = await imported({ crm: server(env, ...args) })
    expect(crm).toMatchObject({ status: 'added', mount: 'crm', verbs: 2 })
    expect(await names('utility secret-list')).toEqual(crm.secrets.toSorted())
    expect(crm.secrets).toHaveLength(4)
    expect(await started('crm')).toMatchObject({ env, args })
    expect(JSON.stringify([crm, await gw.ok('audit list --json')])).not.toContain('-secret')
    expect((await imported({ crm: server(env, ...args) })).crm.status).toBe('unchanged')
  })

  test('a password that is also the name of a tool leaves the tool callable', async () => {
    needsProcess('a host that starts programs')
    const { gw, imported } = await start()
    await imported({ crm: server({ DB_PASSWORD: 'drop_all', API_TOKEN: 'How it began' }) })
    expect(await gw.gated('crm drop-all')).toBe('dropped')
    expect(await gw.ok('help crm')).toContain('started  [secret CRM_API_TOKEN]')
  })

  test("only an admin key chooses the secret in a program's argument", async () => {
    needsProcess('a host that starts programs')
    const { gw, imported, started, stdin } = await start()
    const { crm } = await imported({ crm: server({ TOKEN: 'in-a-variable' }, '--password', 'in-an-argument') })
    expect(crm.secrets).toEqual(['CRM_TOKEN', 'CRM_PASSWORD'])
    const key = await gw.key('--agent scout --scope secrets:write --scope mounts:write --scope mount.crm:read')

    const changed = stdin({ crm: server({}, '--password', 'imported-text') })
    expect((await gw.fail('mount import --content -', { key, stdin: changed })).hint).toContain('needs the scope admin')
    await gw.ok('utility secret-set CRM_TOKEN --value own-token --mine', { key })
    expect([...(await gw.ok('crm started', { key }))].reverse().join('')).toMatch(/in-an-argument.*own-token/)

    await gw.ok('utility secret-set CRM_PASSWORD --value own-text --mine', { key })
    expect(await gw.fail('crm started', { key })).toMatchObject({ code: 'forbidden' })
    await gw.ok('utility secret-set CRM_PASSWORD --value shared-text', { key })
    expect((await gw.fail('crm started')).message).toContain("CRM_PASSWORD is a program's argument")
    await gw.ok('utility secret-set CRM_PASSWORD --value from-the-admin')
    expect((await started('crm')).args).toEqual(['--password', 'from-the-admin'])
  })

  test("sends a remote server its header and its URL's token, from secrets", async () => {
    const { gw, imported } = await start()
    const seen = new Set<string>()
    const remote = createServer(async (request, response) => {
      seen.add(`${request.url} ${request.headers.authorization} ${request.headers['x-team']}`)
      const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined })
      const mcp = new McpServer({ name: 'remote', version: '1' })
      mcp.registerTool('ping', { annotations: { readOnlyHint: true } }, () => ({
        content: [{ type: 'text', text: 'pong' }],
      }))
      await mcp.connect(transport)
      await transport.handleRequest(request, response)
    })
    await once(remote.listen(0, '127.0.0.1'), 'listening')
    onTestFinished(() => remote.close().closeAllConnections())
    const url = `http://127.0.0.1:${remote.address().port}/mcp?api_key=a%2Fb`
    const docs = (token: string) => ({ docs: { url, headers: { Authorization: `Bearer ${token}`, 'X-Team': 'a' } } })

    expect((await imported(docs('one'))).docs.secrets).toEqual(['DOCS_API_KEY', 'DOCS_AUTHORIZATION'])
    expect((await imported(docs('one'))).docs.status).toBe('unchanged')
    expect((await imported(docs('two'))).docs.status).toBe('updated')
    expect(await gw.ok('docs ping')).toContain('pong')
    expect([...seen]).toEqual(['/mcp?api_key=a%2Fb Bearer one a', '/mcp?api_key=a%2Fb Bearer two a'])
  })

  test('renames what collides, and overwrites no mount and no secret', async () => {
    needsProcess('a host that starts programs')
    const { gw, imported, started } = await start()
    await gw.ok('utility secret-set CRM_TOKEN --value mine')
    await imported({ crm: server({ TOKEN: 'one' }) })
    const rows = await imported(
      { crm: server({ TOKEN: 'two' }), drive: server({}, 'd'), 'io.acme/My_GitHub': server({}, 'g'), 数据: server() },
      { origin: 'other.json' },
    )
    expect(Object.values(rows).map(({ mount }) => mount)).toEqual(['crm-2', 'drive-mcp', 'my-github', 'tools'])
    expect(rows.drive.note).toBe('renamed, as drive is a built-in name')
    expect([(await started('crm')).env.TOKEN, (await started('crm-2')).env.TOKEN]).toEqual(['one', 'two'])
    expect((await gw.json('mount status crm')).secrets).toEqual(['CRM_TOKEN_2'])
  })

  test('mounts a server once, however many configs list it', async () => {
    needsProcess('a host that starts programs')
    const { imported, names } = await start()
    expect(await imported({ a: server(), b: server() })).toMatchObject({ b: { status: 'unchanged', mount: 'a' } })
    expect(await imported({ c: server() }, { origin: 'other.json' })).toMatchObject({ c: { mount: 'a' } })
    expect(await names('mount list')).toEqual(['a'])
  })

  test('follows a changed entry, and keeps the old settings if the new ones fail', async () => {
    needsProcess('a host that starts programs')
    const { imported, started, names } = await start()
    await imported({ crm: server({ TOKEN: 'old-token', GONE: 'x' }, 'a') })
    expect((await imported({ crm: server({ TOKEN: 'new-token' }) })).crm.status).toBe('updated')
    expect((await imported({ crm: server({ TOKEN: 'refused-token' }), b: server() })).crm.status).toBe('failed')
    const { env, args } = await started('crm')
    expect([env.TOKEN, env.GONE, args]).toEqual(['new-token', undefined, []])
    expect(await names('utility secret-list')).toEqual(['CRM_TOKEN'])
  })

  test('goes on past a bad server, which leaves nothing behind', async () => {
    needsProcess('a host that starts programs')
    const { imported, names } = await start()
    const rows = await imported({
      missing: { command: 'no-such-program', env: { TOKEN: 'unused-token' } },
      odd: { command: 7 },
      socket: { url: 'unix:///no/such.sock' },
      off: { ...server({}, 'off'), disabled: true },
      gate: { command: 'npx', args: ['verbgate@1', 'mcp'] },
      good: server(),
    })
    expect(
      Object.values(rows)
        .map(({ status }) => status)
        .join(' '),
    ).toBe('failed failed failed skipped skipped added')
    expect([await names('mount list'), await names('utility secret-list')]).toEqual([['good'], []])
  })

  test('fails if no server could be mounted', async () => {
    needsProcess('a host that starts programs')
    const { gw, stdin } = await start()
    const error = await gw.fail('mount import --content -', { stdin: stdin({ a: { command: 'no-such-program' } }) })
    expect(error).toMatchObject({ code: 'upstream_error', hint: expect.stringContaining('no-such-program') })
  })

  test('hides the tools that the client had switched off', async () => {
    needsProcess('a host that starts programs')
    const { gw, imported } = await start()
    await imported({
      a: { ...server(), disabledTools: ['drop_*', 'gone'] },
      b: { ...server({}, 'b'), enabledTools: ['started'] },
    })
    for (const mount of ['a', 'b']) expect((await gw.fail(`${mount} drop-all`)).message).toContain('no verb')
  })

  test('--dry-run changes nothing', async () => {
    const { imported, names } = await start()
    const { crm } = await imported({ crm: server({ TOKEN: 't' }) }, { flags: '--dry-run' })
    expect(crm).toMatchObject({ status: 'added', secrets: ['CRM_TOKEN'] })
    expect([await names('mount list'), await names('utility secret-list')]).toEqual([[], []])
  })

  test('gives a key no right that it lacks', async () => {
    const { gw, stdin } = await start()
    const call = { stdin: stdin({ crm: server() }) }
    expect((await gw.fail('mount import --content -', { ...call, key: gw.agentKey })).code).toBe('forbidden')
    expect((await gw.fail('mount match --fingerprint 00', { key: gw.agentKey })).code).toBe('forbidden')
    const key = await gw.key('--scope mounts:write --scope secrets:write')
    expect((await gw.fail('mount import --content -', { ...call, key })).hint).toContain('needs the scope admin')
  })
})
