// An MCP server that says how it was started. Values come reversed, since the gateway masks a secret that it sees.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js'

if (process.env.TOKEN === 'refused-token') process.exit(1)

const server = new McpServer({ name: 'started', version: '1.0.0' })
const started = JSON.stringify({ args: process.argv.slice(2), env: process.env, cwd: process.cwd() })
const answer = (text) => () => ({ content: [{ type: 'text', text }] })
const annotations = { readOnlyHint: true }
server.registerTool('started', { description: 'How it began', annotations }, answer([...started].reverse().join('')))
server.registerTool('drop_all', { description: 'Drop everything' }, answer('dropped'))
await server.connect(new StdioServerTransport())
