// An echo tool, served in the SDK's documented way: an McpServer from a factory, through createMcpHandler.
import { parseArgs } from 'node:util'
import { serve } from '@hono/node-server'
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server'
import { z } from 'zod'

const { host, port } = parseArgs({ options: { host: { type: 'string' }, port: { type: 'string' } } }).values

const handler = createMcpHandler(() => {
  const server = new McpServer({ name: 'echo', version: '1' })
  server.registerTool('echo', { inputSchema: z.object({ message: z.string() }) }, ({ message }) => ({
    content: [{ type: 'text', text: message }],
  }))
  return server
})

serve({ fetch: (request) => handler.fetch(request), hostname: host, port: Number(port) })
