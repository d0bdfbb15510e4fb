import { type GetPromptResult, type Prompt, ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server'
import type { Origin } from '../dispatch/call.ts'
import type { Dispatcher } from '../dispatch/dispatcher.ts'
import { excerpt } from '../errors.ts'
import { pinnedPrompt } from '../manual/pinned.ts'
import { libraryFiles } from '../manual/playbooks.ts'
import { usable, type View } from '../manual/view.ts'

export function listPrompts(view: View): Prompt[] {
  const known = new Set(usable(view))
  const playbooks = libraryFiles(view.catalog).filter(({ resource }) => known.has(resource))
  return [
    { name: view.catalog.name, description: 'How to write commands, and what this key can run. Pin it.' },
    ...playbooks.map(({ path, resource }) => ({ name: path, description: `The playbook for ${resource.name}` })),
  ]
}

const message = (text: string): GetPromptResult => ({ messages: [{ role: 'user', content: { type: 'text', text } }] })

export async function getPrompt(
  dispatcher: Dispatcher,
  origin: Origin,
  view: View,
  name: string,
): Promise<GetPromptResult> {
  if (name === view.catalog.name) return message(pinnedPrompt(view))
  const file = libraryFiles(view.catalog).find(({ path }) => path === name)
  if (!file) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no prompt ${excerpt(name)}`)
  const { text, error } = await dispatcher.start({ ...origin, line: ['instructions', file.resource.name] }).answer
  if (error) throw new ProtocolError(ProtocolErrorCode.InternalError, text)
  return message(text)
}
