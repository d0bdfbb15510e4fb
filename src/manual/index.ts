import { z } from 'zod'
import { notFound } from '../errors.ts'
import { type Entry, entriesOf, findVerb, requireVerb } from '../registry/catalog.ts'
import { command, contractOf } from '../registry/command.ts'
import { reply } from '../registry/reply.ts'
import { type Resource, resource } from '../registry/resource.ts'
import { contractText, usageLine } from './contract.ts'
import { indexText, resourceText, searchResults } from './overview.ts'
import { runnable, usable, viewOf } from './view.ts'

const brief = ({ name, command, scope }: Entry): object => ({
  name,
  summary: command.summary,
  effect: command.effect,
  scope,
})

const listing = (entries: readonly Entry[]): object => ({ items: entries.map(brief), next: null })

function contract(entry: Entry): object {
  const { flags, output } = contractOf(entry.command)
  return { ...brief(entry), usage: usageLine(entry), input: flags.root, output, examples: entry.command.examples ?? [] }
}

const help = command({
  verb: '',
  summary: 'List what this key can run, explain a resource or a command, or search for one',
  effect: 'read',
  input: z.object({
    words: z.array(z.string()).default([]).describe('A resource, a resource and a verb, or what you want to do'),
  }),
  positional: ['words'],
  examples: ['help', 'help key create', 'help find text in files'],
  run({ words: given }, context) {
    const view = viewOf(context)
    const words = given.join(' ').slice(0, 1000).split(/\s+/).filter(Boolean)
    const [first = '', second = ''] = words
    if (words.length === 0) {
      const entries = context.output.json ? usable(view).flatMap((one) => runnable(view, one)) : []
      return reply(listing(entries), { text: indexText(view) })
    }
    const named = words.length <= 2 ? view.catalog.find(first) : undefined
    const entry = named && findVerb(named, second)
    if (entry) return reply(contract(entry), { text: contractText(entry) })
    if (named && words.length === 1) return reply(listing(entriesOf(named)), { text: resourceText(view, named) })
    const { entries, text } = searchResults(view, words.join(' '))
    return reply(listing(entries), { text })
  },
})

const instructions = command({
  verb: '',
  summary: "List the playbooks, or read one. Reading it unlocks that resource's destructive verbs",
  effect: 'read',
  input: z.object({ resource: z.string().optional(), verb: z.string().optional().describe("Adds this verb's help") }),
  positional: ['resource', 'verb'],
  examples: ['instructions', 'instructions key'],
  target: (input) => input.resource ?? '',
  run(input, context) {
    if (input.resource === undefined) {
      const taught = usable(viewOf(context)).filter(({ playbook }) => playbook)
      return { items: taught.map(({ name, summary }) => ({ resource: name, summary })), next: null }
    }
    const named = context.catalog.require(input.resource)
    const { name, playbook } = named
    if (!playbook) throw notFound(`${name} has no playbook`, `See "help ${name}".`)
    const text = input.verb ? `${playbook}\n\n${contractText(requireVerb(named, input.verb))}` : playbook
    return reply({ resource: name, playbook }, { text, teaches: named })
  },
})

/** The two commands of every gateway. Each is a resource with one verb, which has no name. */
export const MANUAL: readonly Resource[] = [
  resource({ name: 'help', summary: help.summary, scope: 'any', reach: 'anywhere', commands: [help] }),
  resource({
    name: 'instructions',
    summary: instructions.summary,
    scope: 'any',
    reach: 'anywhere',
    commands: [instructions],
  }),
]
