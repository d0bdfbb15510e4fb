import { once } from 'node:events'
import { createServer } from 'node:http'
import { onTestFinished } from 'vitest'

/** An HTTP service on loopback that keeps each request. It answers `{}` unless `answer` gives a Response. */
export async function startApi(answer = (_request): Response | undefined => undefined) {
  const requests = []
  const server = createServer(async (incoming, outgoing) => {
    const { method, url, headers } = incoming
    const bytes = Buffer.concat(await incoming.toArray())
    const form = () => new Response(bytes, { headers: { 'content-type': headers['content-type'] } }).formData()
    const request = { method, url, headers, bytes, body: bytes.toString(), form }
    requests.push(request)
    const response = answer(request) ?? Response.json({})
    outgoing.writeHead(response.status, Object.fromEntries(response.headers))
    outgoing.end(Buffer.from(await response.arrayBuffer()))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => {
    server.closeAllConnections()
    server.close()
  })
  return { url: `http://127.0.0.1:${server.address().port}`, requests, last: () => requests.at(-1) }
}
