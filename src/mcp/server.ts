import { ProtocolError, ProtocolErrorCode, Server } from '@modelcontextprotocol/server'
import type { Dispatcher } from '../dispatch/dispatcher.ts'
import { locate } from '../dispatch/plan.ts'
import { excerpt } from '../errors.ts'
import type { View } from '../manual/view.ts'
import { VERSION } from '../version.ts'
import { getPrompt, listPrompts } from './prompts.ts'
import { callTool, hasTool, listTools, type Peer, toolResult } from './tools.ts'

export const serverInfo = (dispatcher: Dispatcher): { name: string; version: string } => ({
  name: dispatcher.runtime.registry.base.name,
  version: VERSION,
})

/** The SDK's server for one request of one client. */
export function serverFor(dispatcher: Dispatcher, peer: Peer): Server {
  const server = new Server(serverInfo(dispatcher), { capabilities: { tools: {}, prompts: {} } })
  const view = async (): Promise<View> => ({ caller: peer.caller, ...(await locate(dispatcher.runtime, peer)) })
  server.setRequestHandler('tools/list', async () => ({ tools: listTools(await view(), peer.split) }))
  server.setRequestHandler('prompts/list', async () => ({ prompts: listPrompts(await view()) }))
  server.setRequestHandler('prompts/get', async ({ params }) => getPrompt(dispatcher, peer, await view(), params))
  server.setRequestHandler('tools/call', async ({ params }) => {
    if (hasTool(params.name, peer))
      return toolResult(await callTool(dispatcher, peer, params.name, params.arguments).answer)
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${excerpt(params.name)}; use cmd`)
  })
  return server
}
