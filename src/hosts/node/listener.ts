import { once } from 'node:events'
import { createServer, type RequestListener, type Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import { conflict, invalid } from '../../errors.ts'

/** Under the ten seconds that container runtimes allow before they kill. */
const DRAIN_MS = 8000
const SWEEP_MS = 50
/** Longer than the minute for which proxies keep an idle connection, so that it is they who close it. */
const KEEP_ALIVE_MS = 65_000

/** An HTTP server that takes its port first, and holds requests until it is given something to answer them. */
export class Listener {
  readonly #server: Server
  #handle: RequestListener | undefined
  readonly #early: Parameters<RequestListener>[] = []

  constructor() {
    // A command's own timeout bounds a slow upload.
    this.#server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: 3_600_000 }, (request, response) => {
      if (!this.#server.listening) response.setHeader('connection', 'close')
      if (this.#handle) this.#handle(request, response)
      else this.#early.push([request, response])
    })
  }

  async listen(port: number, host: string): Promise<AddressInfo> {
    try {
      await once(this.#server.listen(port, host), 'listening')
      return this.#server.address() as AddressInfo
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException
      throw code === 'EADDRINUSE'
        ? conflict(`port ${port} is in use`, 'Stop what is running there, or choose another with --port.')
        : invalid(`cannot listen on ${host} port ${port} (${code})`, 'Check --host and --port.')
    }
  }

  answerWith(handle: RequestListener): void {
    this.#handle = handle
    for (const [request, response] of this.#early.splice(0)) handle(request, response)
  }

  /** Takes no more connections, and waits a while for the requests in flight. */
  async drain(): Promise<void> {
    const sweep = setInterval(() => this.#server.closeIdleConnections(), SWEEP_MS)
    await once(this.#server.close(), 'close', { signal: AbortSignal.timeout(DRAIN_MS) }).catch(() => {})
    clearInterval(sweep)
  }

  close(): void {
    this.#server.close().closeAllConnections()
  }
}
