import { classifyInboundRequest } from '@modelcontextprotocol/server'
import { isObject, type JsonObject } from '../grammar/json.ts'

type Inbound = Parameters<typeof classifyInboundRequest>[0]
type Kind = ReturnType<typeof classifyInboundRequest>['kind']

const REMEMBERED = 256
const SIGNATURE_CHARS = 2000

const verdicts = new Map<string, Kind>()

/**
 * The SDK's verdict on a POST. Reaching it costs a fifth of a small call, and a client's tool calls differ only in what
 * it does not depend on, so the verdict for their headers and protocol metadata is remembered.
 */
export function classify(headers: Omit<Inbound, 'httpMethod' | 'body'>, body: unknown): Kind {
  const meta = callMeta(body)
  const protocol = meta && Object.entries(meta).filter(([key]) => key.startsWith('io.modelcontextprotocol/'))
  const signature = protocol ? JSON.stringify([headers, protocol]) : ''
  const known = verdicts.get(signature)
  if (known) return known
  const { kind } = classifyInboundRequest({ httpMethod: 'POST', ...headers, body })
  if (signature && signature.length <= SIGNATURE_CHARS && kind !== 'reject') {
    if (verdicts.size >= REMEMBERED) verdicts.clear()
    verdicts.set(signature, kind)
  }
  return kind
}

const isId = (value: unknown): boolean => typeof value === 'string' || Number.isSafeInteger(value)

/** The metadata of a well-formed tool call; nothing for any other message. */
function callMeta(body: unknown): JsonObject | undefined {
  if (!isObject(body) || !isObject(body.params) || Object.keys(body).length !== 4) return undefined
  const { _meta: meta = {} } = body.params
  const call = body.jsonrpc === '2.0' && body.method === 'tools/call' && isId(body.id)
  return call && isObject(meta) && (meta.progressToken === undefined || isId(meta.progressToken)) ? meta : undefined
}
