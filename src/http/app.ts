import { SUPPORTED_PROTOCOL_VERSIONS } from '@modelcontextprotocol/server'
import { type Context, Hono } from 'hono'
import { unauthorized } from '../access/authenticate.ts'
import type { Caller } from '../access/caller.ts'
import type { Origin } from '../dispatch/call.ts'
import type { Dispatcher } from '../dispatch/dispatcher.ts'
import { asCommandError } from '../dispatch/render.ts'
import { type CommandError, ERROR_CODES, errorText, notFound } from '../errors.ts'
import { instant } from '../ids.ts'
import { McpEndpoint, MODERN_VERSION } from '../mcp/endpoint.ts'
import { serverInfo } from '../mcp/server.ts'
import * as api from './api.ts'
import { HttpError, jsonBody } from './body.ts'
import { type HostRules, hostGuard } from './hosts.ts'

export interface AppOptions extends HostRules {
  dispatcher: Dispatcher
  identify(token: string): Promise<Caller>
  ready(): Promise<void>
}

const ROUTES = /\/(mcp|api\/\w+|\.well-known\/mcp\.json)\/?$/

/** The HTTP ways in. They find the caller and pass the line on; every rule is the dispatcher's. */
export function createApp({ dispatcher, identify, ready, ...rules }: AppOptions): Hono {
  const mcp = new McpEndpoint(dispatcher)
  const guard = hostGuard(rules)
  const addressOf = ({ url }: Request): string =>
    rules.publicUrl?.replace(/\/$/, '') ?? url.split('?', 1)[0]?.replace(ROUTES, '') ?? ''

  async function admit(request: Request): Promise<Caller | undefined> {
    guard(request)
    await ready()
    const header = request.headers.get('authorization')
    if (header === null) return undefined
    const token = /^(?:Bearer|ApiKey) +(\S+) *$/i.exec(header)?.[1]
    if (!token) throw unauthorized('the Authorization header holds no key')
    return identify(token)
  }

  async function originOf(request: Request): Promise<Origin> {
    const arrived = instant()
    const caller = await admit(request)
    if (!caller) throw unauthorized('no key was sent')
    const session = request.headers.get('mcp-session-id')?.slice(0, 128)
    return {
      caller,
      arrived,
      session,
      workspace: request.headers.get('verbgate-workspace') ?? undefined,
      address: () => addressOf(request),
    }
  }

  async function serveMcp({ req }: Context): Promise<Response> {
    if (req.method !== 'POST') {
      guard(req.raw)
      throw new HttpError(405, 'this endpoint takes only POST', 'It keeps no stream or session open.')
    }
    const origin = await originOf(req.raw)
    return mcp.handle(req.raw, await jsonBody(req.raw), { ...origin, split: req.query('tools') === 'split' })
  }

  return new Hono({ strict: false })
    .all('/mcp', serveMcp)
    .post('/api/run', async ({ req }) => api.run(dispatcher, req.raw, await originOf(req.raw)))
    .post('/api/complete', async ({ req }) => api.complete(dispatcher, req.raw, await originOf(req.raw)))
    .post('/api/join', async ({ req }) => api.join(dispatcher, req.raw, await admit(req.raw)))
    .get('/health', (context) => context.json({ status: 'ok', ...serverInfo(dispatcher) }))
    .get('/.well-known/mcp.json', (context) => {
      guard(context.req.raw)
      return context.json({
        ...serverInfo(dispatcher),
        transport: { type: 'streamable-http', url: `${addressOf(context.req.raw)}/mcp` },
        protocolVersions: [MODERN_VERSION, ...SUPPORTED_PROTOCOL_VERSIONS],
        authentication: { required: true, schemes: ['Bearer', 'ApiKey'] },
      })
    })
    .notFound(() => errorResponse(notFound('there is nothing at this address', 'MCP clients connect to /mcp.'), false))
    .onError((error, { req }) => errorResponse(asCommandError(error, dispatcher.runtime.log), req.path === '/mcp'))
}

function errorResponse(error: CommandError, jsonRpc: boolean): Response {
  const status = error instanceof HttpError ? error.status : ERROR_CODES[error.code].status
  const headers: Record<string, string> =
    status === 401 ? { 'www-authenticate': 'Bearer' } : status === 405 ? { allow: 'POST' } : {}
  const rpcError = { code: status === 400 ? -32700 : -32000, message: errorText(error), data: error }
  return Response.json(jsonRpc ? { jsonrpc: '2.0', id: null, error: rpcError } : { error }, { status, headers })
}
