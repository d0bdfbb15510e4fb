import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'

export interface CallOptions {
  key?: string
  stdin?: string | Uint8Array
  /** The default workspace; null for none. */
  workspace?: string | null
}

/** Calls to a running gateway, over HTTP. By default they use the admin key, in /me/main. */
export function clientOf(url: string, { adminKey, agentKey } = {}) {
  const connected: Client[] = []

  function post(line: string | string[], { key = adminKey, stdin, workspace = '/me/main' }: CallOptions = {}) {
    const request = { [typeof line === 'string' ? 'cmd' : 'argv']: line, workspace: workspace ?? undefined }
    const headers = { authorization: `Bearer ${key}` }
    if (stdin instanceof Uint8Array) {
      const body = new FormData()
      body.set('request', JSON.stringify(request))
      body.set('stdin', new Blob([stdin]))
      return fetch(`${url}/api/run`, { method: 'POST', headers, body })
    }
    const body = JSON.stringify({ ...request, stdin })
    return fetch(`${url}/api/run`, {
      method: 'POST',
      headers: { ...headers, 'content-type': 'application/json' },
      body,
    })
  }

  async function textOf(line, response: Response) {
    const text = Buffer.from(await response.arrayBuffer()).toString()
    if (!response.ok) throw new Error(`${String(line).slice(0, 200)} failed: ${text}`)
    return text
  }

  /** The text of a command that must succeed. */
  const ok = async (line: string | string[], options?: CallOptions) => textOf(line, await post(line, options))

  const json = async (line: string | string[], options?: CallOptions) =>
    JSON.parse(await ok(typeof line === 'string' ? `${line} --json` : [...line, '--json'], options))

  /** The error of a command that must fail. */
  async function fail(line: string | string[], options?: CallOptions) {
    const response = await post(line, options)
    if (response.ok) throw new Error(`${String(line).slice(0, 200)} succeeded: ${await response.text()}`)
    return (await response.json()).error
  }

  /** As `ok`, repeating the command if the gate stops it. */
  async function gated(line: string | string[], options?: CallOptions) {
    const response = await post(line, options)
    return response.status === 428 ? ok(line, options) : textOf(line, response)
  }

  let keys = 0
  const key = async (flags: string, options?: CallOptions): Promise<string> =>
    (await json(`key create --name test-${++keys} ${flags}`, options)).token

  const join = (invite: string, name?: string, holder?: string) =>
    fetch(`${url}/api/join`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...(holder && { authorization: `Bearer ${holder}` }) },
      body: JSON.stringify({ code: invite.split('.').at(-1), name }),
    })

  /** A new member of /me/main. */
  async function person(name: string, role = 'member'): Promise<{ personKey: string; agentKey: string }> {
    const { invite } = await json(`workspace invite --role ${role}`)
    return JSON.parse(await textOf('join', await join(invite, name)))
  }

  /** The official SDK's client, by default with the agent's key. */
  async function mcp(token = agentKey, { path = '/mcp', mode = 'auto' } = {}) {
    const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } })
    const requestInit = { headers: { authorization: `Bearer ${token}`, 'verbgate-workspace': '/me/main' } }
    await client.connect(new StreamableHTTPClientTransport(new URL(url + path), { requestInit }))
    connected.push(client)
    return withCmd(client)
  }

  const disconnect = () => Promise.all(connected.splice(0).map((client) => client.close()))

  return { url, adminKey, agentKey, post, ok, json, fail, gated, key, join, person, mcp, disconnect }
}

/** Gives a connected client of either SDK line a `cmd` method. */
export function withCmd(client) {
  async function cmd(line: string, stdin?: string) {
    const { content, isError = false } = await client.callTool({ name: 'cmd', arguments: { cmd: line, stdin } })
    return { text: content.find(({ type }) => type === 'text')?.text ?? '', isError, content }
  }
  return Object.assign(client, { cmd })
}
