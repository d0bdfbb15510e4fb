import { type Command, type Context, command, pageOf, paging, slicePage, z } from 'verbgate'
import { named, requireReader } from './inspect.ts'
import { contentsOf, firstSentence, textOf } from './mcp/tools.ts'
import { type Mounted, type Mounts, mountedOf } from './mounts.ts'
import { fetchPrompt, promptValues, replyWith } from './provide.ts'
import { readCatalogue, requireMount } from './records.ts'

async function readable(name: string, context: Context): Promise<Mounted> {
  const row = await requireMount(context.db, context.workspace.id, name)
  requireReader(row, context)
  return mountedOf(row)
}

const resources = (mounts: Mounts): Command =>
  command({
    verb: 'resources',
    summary: 'List the documents (MCP resources) that a mounted server offers',
    details: 'A URI with {braces} is a template to fill in. Also needs the scope mount.<name>:read.',
    effect: 'read',
    input: named.extend(paging()),
    positional: ['name'],
    output: pageOf(z.object({ uri: z.string(), name: z.string(), type: z.string() })),
    examples: ['mount resources docs'],
    async run(input, context) {
      const all = await mounts.ask(await readable(input.name, context), context, async (session) => [
        ...(await session.list('resources/templates/list', 'resourceTemplates', context.signal)),
        ...(await session.list('resources/list', 'resources', context.signal)),
      ])
      const items = all.map((one) => ({
        uri: textOf(one.uri ?? one.uriTemplate),
        name: textOf(one.name),
        type: textOf(one.mimeType),
      }))
      return slicePage(items, input)
    },
  })

const read = (mounts: Mounts): Command =>
  command({
    verb: 'read',
    summary: 'Read a document (an MCP resource) from a mounted server',
    details: 'Also needs the scope mount.<name>:read.',
    effect: 'read',
    input: named.extend({ uri: z.string().min(1).describe('From "mount resources"') }),
    positional: ['name', 'uri'],
    output: z.unknown().describe('Its text, parsed if it is JSON'),
    examples: ['mount read docs file:///guide.md'],
    async run({ name, uri }, context) {
      const result = await mounts.ask(await readable(name, context), context, (session) =>
        session.request('resources/read', { uri }, { signal: context.signal }),
      )
      return replyWith(contentsOf(result), context)
    },
  })

const prompts = command({
  verb: 'prompts',
  summary: 'List the prompts of a mounted server',
  details: 'Also needs the scope mount.<name>:read.',
  effect: 'read',
  input: named.extend(paging()),
  positional: ['name'],
  output: pageOf(z.object({ name: z.string(), arguments: z.string(), description: z.string() })),
  examples: ['mount prompts docs'],
  async run(input, context) {
    const { id } = await readable(input.name, context)
    const items = ((await readCatalogue(context.db, id)).prompts ?? []).map((one) => ({
      name: one.name,
      arguments: (one.arguments ?? []).map(({ name, required }) => (required ? name : `[${name}]`)).join(' '),
      description: firstSentence(one.description ?? ''),
    }))
    return slicePage(items, input)
  },
})

const prompt = (mounts: Mounts): Command =>
  command({
    verb: 'prompt',
    summary: 'Fill in a prompt of a mounted server',
    details: 'MCP clients also see it as the prompt <name>/<prompt>. Also needs the scope mount.<name>:read.',
    effect: 'read',
    input: named.extend({
      prompt: z.string().min(1).describe('From "mount prompts"'),
      arguments: promptValues.default({}),
    }),
    positional: ['name', 'prompt'],
    output: z.object({ description: z.string().optional(), messages: z.array(z.record(z.string(), z.unknown())) }),
    examples: [`mount prompt docs review --arguments '{"language": "go"}'`],
    run: async (input, context) =>
      fetchPrompt(mounts, await readable(input.name, context), input.prompt, input.arguments, context),
  })

/** The verbs for what an MCP server offers beside its tools. */
export const contentVerbs = (mounts: Mounts): Command[] => [resources(mounts), read(mounts), prompts, prompt(mounts)]
