import {
  type GetPromptRequestParams,
  type GetPromptResult,
  type Prompt,
  ProtocolError,
  ProtocolErrorCode,
} from '@modelcontextprotocol/server'
import { may } from '../access/authorize.ts'
import type { Call, Origin } from '../dispatch/call.ts'
import type { Dispatcher } from '../dispatch/dispatcher.ts'
import { excerpt } from '../errors.ts'
import { pinnedPrompt } from '../manual/pinned.ts'
import { libraryFiles } from '../manual/playbooks.ts'
import { usable, type View } from '../manual/view.ts'
import { entryFor } from '../registry/catalog.ts'
import type { Answer } from '../registry/reply.ts'

/** The resources' own prompts that this key may get. */
const offered = ({ caller, workspace, catalog }: View) =>
  catalog.resources
    .filter(({ unavailable }) => !unavailable)
    .flatMap((resource) =>
      (resource.prompts ?? []).map(({ command, ...prompt }) => ({
        prompt: { ...prompt, name: `${resource.name}/${prompt.name}` } as Prompt,
        entry: entryFor(resource, command),
      })),
    )
    .filter(({ entry }) => may(caller, entry, workspace))

export function listPrompts(view: View): Prompt[] {
  const known = new Set(usable(view))
  const playbooks = libraryFiles(view.catalog).filter(({ resource }) => known.has(resource))
  return [
    { name: view.catalog.name, description: 'How to write commands, and what this key can run. Pin it.' },
    ...playbooks.map(({ path, resource }) => ({ name: path, description: `The playbook for ${resource.name}` })),
    ...offered(view).map(({ prompt }) => prompt),
  ]
}

const message = (text: string): GetPromptResult => ({ messages: [{ role: 'user', content: { type: 'text', text } }] })

export async function getPrompt(
  dispatcher: Dispatcher,
  origin: Origin,
  view: View,
  { name, arguments: values = {} }: GetPromptRequestParams,
): Promise<GetPromptResult> {
  const run = async (call: Pick<Call, 'line' | 'entry'>): Promise<Answer> => {
    const answer = await dispatcher.start({ ...origin, ...call }).answer
    if (!answer.error) return answer
    const mistaken = answer.error.code === 'invalid_request'
    throw new ProtocolError(mistaken ? ProtocolErrorCode.InvalidParams : ProtocolErrorCode.InternalError, answer.text)
  }
  if (name === view.catalog.name) return message(pinnedPrompt(view))
  const file = libraryFiles(view.catalog).find(({ path }) => path === name)
  if (file) return message((await run({ line: ['instructions', file.resource.name] })).text)
  const entry = offered(view).find(({ prompt }) => prompt.name === name)?.entry
  if (!entry) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no prompt ${excerpt(name)}`)
  return (await run({ entry, line: [`--input=${JSON.stringify(values)}`] })).data as GetPromptResult
}
