import { type JSONRPCMessage, ProtocolError } from '@modelcontextprotocol/client'
import { type Context, isObject, type JsonObject } from 'verbgate'

export type Caller = Pick<Context, 'signal' | 'progress'>

interface Waiting {
  caller: Caller
  resolve(result: JsonObject): void
  reject(reason: unknown): void
  watched: boolean
}

/** Most calls are over before this, and never pay for an abort signal. */
const WATCH_AFTER_MS = 100

/** The SDK counts its own requests from zero. */
const FIRST_ID = 1_000_000_000

/**
 * Tool calls over a pipe, beside the SDK's client, which does everything else. Its checks and timers for each request
 * would take a fifth of all that a mounted call costs.
 */
export class DirectCalls {
  readonly #send: (message: JSONRPCMessage) => void
  readonly #waiting = new Map<unknown, Waiting>()
  #nextId = FIRST_ID
  #timer: ReturnType<typeof setTimeout> | undefined

  constructor(send: (message: JSONRPCMessage) => void) {
    this.#send = send
  }

  get underWay(): number {
    return this.#waiting.size
  }

  call(name: string, args: JsonObject, caller: Caller): Promise<JsonObject> {
    const id = this.#nextId++
    const params = { name, arguments: args, _meta: { progressToken: id } }
    return new Promise((resolve, reject) => {
      this.#send({ jsonrpc: '2.0', id, method: 'tools/call', params })
      this.#waiting.set(id, { caller, resolve, reject, watched: false })
      this.#timer ??= setTimeout(() => this.#watch(), WATCH_AFTER_MS)
    })
  }

  /** Takes a message if it is about one of these calls. */
  receive({ id, method, params, result, error }: JsonObject): boolean {
    if (method === 'notifications/progress' && isObject(params)) {
      const { progressToken, progress, total, message } = params
      const waiting = this.#waiting.get(Number(progressToken))
      if (typeof progress !== 'number') return false
      waiting?.caller.progress({
        progress,
        total: typeof total === 'number' ? total : undefined,
        message: typeof message === 'string' ? message : undefined,
      })
      return waiting !== undefined
    }
    const waiting = method === undefined && this.#waiting.get(Number(id))
    if (!waiting) return false
    this.#waiting.delete(Number(id))
    if (isObject(result)) waiting.resolve(result)
    else {
      const { code, message = 'neither a result nor an error' } = isObject(error) ? error : ({} as JsonObject)
      waiting.reject(new ProtocolError(Number(code), String(message)))
    }
    return true
  }

  /** Fails every call that is under way. */
  close(reason: Error): void {
    for (const { reject } of this.#waiting.values()) reject(reason)
    this.#waiting.clear()
  }

  #watch(): void {
    this.#timer = undefined
    for (const [id, waiting] of this.#waiting) {
      if (waiting.watched) continue
      waiting.watched = true
      const { signal } = waiting.caller
      const cancel = (): void => {
        if (!this.#waiting.delete(id)) return
        this.#send({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: id } })
        waiting.reject(signal.reason)
      }
      if (signal.aborted) cancel()
      else signal.addEventListener('abort', cancel, { once: true })
    }
  }
}
