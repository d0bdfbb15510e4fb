import { OPTIONS } from '../grammar/options.ts'
import { clip } from '../grammar/text.ts'
import { type Entry, entriesOf } from '../registry/catalog.ts'
import type { Resource } from '../registry/resource.ts'
import { searchCommands } from '../registry/search.ts'
import { marked, usageLine } from './contract.ts'
import { runnable, usable, type View } from './view.ts'

const VERBS_IN_INDEX = 32
const SEARCH_RESULTS = 5

/** One line for each resource: what it is, and the verbs that this key can run. */
export const resourceLines = (view: View): string[] =>
  usable(view).map((resource) => {
    const verbs = runnable(view, resource).map((entry) => marked(entry.command.verb, entry))
    const listed = verbs.length > VERBS_IN_INDEX ? `${verbs.length} verbs` : verbs.join(' ')
    return `${resource.name} (${clip(resource.summary, 80)}): ${listed}`
  })

export const indexText = (view: View): string =>
  [
    'usage: <resource> <verb> [value] [--flag value]; ! marks a destructive verb',
    ...resourceLines(view),
    'more: help <resource> [verb] | help <words> to search | instructions <resource>',
    `on every command: ${OPTIONS.all.map(({ name }) => `--${name}`).join(' ')}`,
  ].join('\n')

export function resourceText(view: View, resource: Resource): string {
  const allowed = new Set(runnable(view, resource))
  const line = (entry: Entry): string =>
    `  ${marked(entry.command.verb, entry)}  ${clip(entry.command.summary, 100)}${allowed.has(entry) || resource.unavailable ? '' : ' (not with this key)'}`
  return [
    `${resource.name}: ${resource.summary}`,
    ...(resource.unavailable ? [`unavailable: ${resource.unavailable}`] : []),
    ...entriesOf(resource).map(line),
    `more: help ${resource.name} <verb>${resource.playbook ? ` | instructions ${resource.name}` : ''}`,
  ].join('\n')
}

/** The best few commands for a request, the first with enough of its usage to call it. */
export function searchResults(view: View, request: string): { entries: Entry[]; text: string } {
  const entries = searchCommands(
    usable(view).flatMap((resource) => runnable(view, resource)),
    request,
    SEARCH_RESULTS,
  )
  const lines = entries.map(
    (entry, at) =>
      `${marked(entry.name, entry)}  ${clip(entry.command.summary, 120)}${at === 0 ? `\n  usage: ${usageLine(entry)}` : ''}`,
  )
  return { entries, text: lines.join('\n') || 'No command that this key can run matches. "help" lists them all.' }
}
