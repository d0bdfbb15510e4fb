import { type JSONRPCMessage, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'

/** The code of the error that stands in for an answer which will never come. */
export const BROKE_OFF = -31999

type SendOptions = Parameters<StreamableHTTPClientTransport['send']>[1]

/** The SDK leaves a request waiting if its stream ends with no answer. Here it fails at once. */
export class HttpTransport extends StreamableHTTPClientTransport {
  override send(message: JSONRPCMessage, options?: SendOptions): Promise<void> {
    if (!('method' in message && 'id' in message)) return super.send(message, options)
    const error = { code: BROKE_OFF, message: 'broke off before it answered' }
    // The client ignores a second answer to one request.
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: '2.0', id: message.id, error })
    return super.send(message, { ...options, onRequestStreamEnd: options?.onRequestStreamEnd ?? onRequestStreamEnd })
  }
}
