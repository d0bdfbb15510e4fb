import { mkdtemp, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { startApi } from '../support/api.ts'
import { startGateway } from '../support/gateway.ts'
import { document, mounted, string } from '../support/openapi.ts'
import { needsProcess } from '../support/workerd.ts'

const YAML = `
openapi: 3.1.0
info: {title: Shop}
servers: [{url: '/{stage}', variables: {stage: {default: live}}}]
x-shared: &since {name: since, in: query, schema: {type: string, enum: [2027-01-01, 2]}}
paths:
  /orders:
    get:
      operationId: listOrders
      parameters: [{<<: *since, required: true}]
    delete: {operationId: clearOrders}
`

const one = (operation = {}, rest = {}) => document({ '/it': { get: { operationId: 'get', ...operation } } }, rest)

describe('documents', () => {
  test('one from a URL finds its server from there; GET is a read and DELETE meets the gate', async () => {
    const gw = await startGateway()
    const api = await startApi(({ url }) => (url === '/spec.yaml' ? new Response(`\uFEFF${YAML}`) : undefined))
    expect(await gw.ok(`mount add shop --openapi ${api.url}/spec.yaml`)).toMatch(/with 2 verbs/)
    const agent = await gw.mcp(gw.agentKey)
    expect((await agent.cmd('shop list-orders --since 2027-01-01')).text).toBe('{}')
    expect((await agent.cmd('shop listOrders --since 2')).text).toBe('{}')
    expect((await agent.cmd('shop clear-orders')).text).toMatch(/^error instructions_required/)
    expect(api.requests.map(({ url }) => url)).toEqual([
      '/spec.yaml',
      '/live/orders?since=2027-01-01',
      '/live/orders?since=2',
    ])
  })

  test('only an admin may name a file on the server, or a private address', async () => {
    const [gw, api] = await Promise.all([startGateway(), startApi()])
    const path = join(await mkdtemp(join(tmpdir(), 'openapi-')), 'shop.json')
    const stdin = JSON.stringify(one({}, { servers: [{ url: api.url }] }))
    await writeFile(path, stdin)
    const key = await gw.key("--scope mounts:write --scope '*:write'")
    expect((await gw.fail(`mount add a --openapi ${path}`, { key })).code).toBe('forbidden')
    await gw.ok('mount add b --openapi -', { key, stdin })
    expect((await gw.fail('b get')).message).toMatch(/not a public address/)
    expect(api.requests).toEqual([])
    needsProcess('a host with a disk')
    await gw.ok(`mount add a --openapi ${path}`)
    expect(await gw.ok('a get')).toBe('{}')
  })

  const laughs = Array.from({ length: 12 }, (_, at) => `a${at + 1}: &a${at + 1} [${`*a${at},`.repeat(9)}]`).join('\n')
  test.each([
    ['<!doctype html>\n<p>Docs', /web page/],
    ['{"name": "x"}', /not an OpenAPI document/],
    ['{"openapi": "3.0.0",\n "paths": {', /neither JSON nor YAML.*line 2/],
    ['swagger: "1.2"\n', /"1.2" is not supported/],
    ['openapi: 3.1.0\nwebhooks: {}', /no operations/],
    ['openapi: 3.1.0\npaths: {/a: {$ref: a.yaml}}', /"a.yaml" is in another file/],
    ['openapi: 3.1.0\rpaths: {/a: {get: {parameters: [{name: q, in: Query}]}}}', /"q" is in "Query"/],
    ['openapi: 3.1.0\npaths: {/a: {get: {}}}', /--base-url/],
    [`openapi: 3.1.0\na0: &a0 x\n${laughs}`, /aliases expand/],
  ])('a bad one is refused with its cause: %#', async (stdin, cause) => {
    const gw = await startGateway()
    const { message, hint } = await gw.fail('mount add api --openapi -', { stdin })
    expect(`${message} ${hint}`).toMatch(cause)
  })

  test('a broken operation is reported, and spoils no other', async () => {
    const { added, sent } = await mounted(
      document({
        '/a': { get: { parameters: [{ $ref: '#/nowhere' }] }, put: { parameters: [null] } },
        '/b': { get: { operationId: 'same' } },
        '/c': { get: { operationId: 'same' } },
      }),
    )
    expect(added).toMatch(/GET \/a: the \$ref "#\/nowhere" leads nowhere\n.*PUT \/a: it is not valid OpenAPI/)
    expect([(await sent('same')).url, (await sent('get-c')).url]).toEqual(['/v1/b', '/v1/c'])
  })

  test("an operation's own server gets no credential, and --base-url keeps calls from it", async () => {
    const [gw, home, other] = await Promise.all([
      startGateway(),
      startApi(),
      startApi(({ url }) => (url === '/spec' ? Response.json(spec) : undefined)),
    ])
    const spec = one({ servers: [{ url: `${other.url}/up` }] }, { servers: [{ url: home.url }] })
    await gw.ok(`mount add a --openapi ${other.url}/spec --auth bearer=token --header 'X-Key: key' && mount list`)
    await gw.ok('a get')
    expect(other.last().url).toBe('/up/it')
    expect(JSON.stringify(other.requests.map(({ headers }) => headers))).not.toMatch(/token|key/)
    await gw.ok(`mount add b --openapi ${other.url}/spec --base-url ${home.url}/staging`)
    await gw.ok('b get')
    expect(home.last().url).toBe('/staging/it')
  })
})

describe('authentication', () => {
  const securitySchemes = {
    token: { type: 'http', scheme: 'bearer' },
    login: { type: 'http', scheme: 'basic' },
    oauth: { type: 'oauth2' },
    head: { type: 'apiKey', in: 'header', name: 'X-Key' },
    query: { type: 'apiKey', in: 'query', name: 'key' },
    jar: { type: 'apiKey', in: 'cookie', name: 'sid' },
  }
  const needing = (...security) => ({ get: { security } })
  const spec = document(
    {
      '/token': { get: {} },
      '/login': needing({ oauth: [] }, { login: [] }),
      '/keys': needing({ head: [], query: [], jar: [] }),
      '/public': needing(),
    },
    { security: [{ token: [] }], components: { securitySchemes } },
  )
  const secrets = { S: 's3cret/value+' }
  const flags = `--auth 'login=ann:\${secret:S}' ${['token', 'head', 'query', 'jar'].map((name) => `--auth '${name}=\${secret:S}'`).join(' ')}`

  test('each operation gets the credentials that it asks for, from secrets', async () => {
    const { sent } = await mounted(spec, { flags, secrets })
    expect((await sent('get-token')).headers.authorization).toBe('Bearer s3cret/value+')
    expect((await sent('get-login')).headers.authorization).toBe(`Basic ${btoa('ann:s3cret/value+')}`)
    const { url, headers } = await sent('get-keys')
    expect([url, headers['x-key'], headers.cookie, headers.authorization]).toEqual([
      '/v1/keys?key=s3cret%2Fvalue%2B',
      's3cret/value+',
      'sid=s3cret/value+',
      undefined,
    ])
    expect(JSON.stringify(await sent('get-public'))).not.toMatch(/s3cret/)
  })

  test('a service that echoes a credential does not reveal it', async () => {
    const answer = ({ url, headers }) => Response.json({ url, headers }, { status: 400 })
    const { gw } = await mounted(spec, { flags, secrets, answer })
    for (const verb of ['token', 'login', 'keys']) {
      const { message } = await gw.fail(`api get-${verb}`)
      expect(message).toMatch(/^HTTP 400/)
      expect(message).not.toMatch(/s3cret|YW5uOn/)
    }
  })

  test('bearer works where a document declares nothing, and a wrong scheme is named', async () => {
    const { gw, sent } = await mounted(one(), { flags: '--auth bearer=abc' })
    expect((await sent('get')).headers.authorization).toBe('Bearer abc')
    const { message, hint } = await gw.fail('mount add b --openapi - --auth tokn=abc', { stdin: JSON.stringify(spec) })
    expect(`${message} ${hint}`).toMatch(/scheme that the document lacks.*token, login/)
  })
})

describe('responses', () => {
  const answering = async (response, operation = {}) => (await mounted(one(operation), { answer: response })).gw
  const json = (text, init = {}) =>
    new Response(text, { ...init, headers: { 'content-type': 'application/json', ...init.headers } })

  test('an error keeps its status and its body', async () => {
    const gw = await answering(() => json('{ "error": "no such  pet" }', { status: 422 }))
    expect(await gw.fail('api get')).toMatchObject({
      code: 'upstream_error',
      message: 'HTTP 422 Unprocessable Entity: {"error":"no such  pet"}',
    })
  })

  test('JSON is made compact, and no number is rounded', async () => {
    const gw = await answering(() => json('{\n  "id": 9007199254740993123,\n  "a": "x \\" y"\n}'))
    expect(await gw.ok('api get')).toBe('{"id":9007199254740993123,"a":"x \\" y"}')
    expect(await gw.ok('api get --json')).toContain('9007199254740993123')
  })

  test('a link to the next page becomes flags', async () => {
    const headers = { link: '</v1/it?page=9>; rel="last", </v1/it?page=2>; rel="next"' }
    const gw = await answering(() => json('[1]', { headers }), {
      parameters: [{ name: 'page', in: 'query', schema: string }],
    })
    expect(await gw.ok('api get')).toBe('[1]\nnext page: --page 2')
    expect(await gw.json('api get')).toEqual([1])
  })

  test('an empty answer gives its status, text its own charset, and an image a block', async () => {
    const png = Buffer.from('89504e470d0a1a0a', 'hex')
    const answers = [
      new Response(null, { status: 204 }),
      new Response(Buffer.from('café', 'latin1'), { headers: { 'content-type': 'text/plain; charset=iso-8859-1' } }),
      new Response(png, { headers: { 'content-type': 'image/png' } }),
    ]
    const gw = await answering(() => answers.shift())
    expect([await gw.ok('api get'), await gw.ok('api get')]).toEqual(['HTTP 204 No Content', 'café'])
    const { content } = await (await gw.mcp(gw.agentKey)).cmd('api get')
    expect(content).toContainEqual({ type: 'image', mimeType: 'image/png', data: png.toString('base64') })
  })
})
