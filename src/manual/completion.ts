import { OPTIONS } from '../grammar/options.ts'
import { branches, choicesOf } from '../grammar/schema.ts'
import { findVerb } from '../registry/catalog.ts'
import { contractOf } from '../registry/command.ts'
import { runnable, usable, type View } from './view.ts'

/** What the last of `argv`, which may be empty, could become. */
export function completions(view: View, argv: readonly string[]): string[] {
  const typed = argv.at(-1) ?? ''
  return candidates(view, argv.slice(0, -1), typed).filter((word) => word.startsWith(typed))
}

function candidates(view: View, before: readonly string[], typed: string): string[] {
  const [first, second] = before
  if (first === undefined) return ['help', 'instructions', ...usable(view).map(({ name }) => name)]
  const resource = view.catalog.find(first)
  if (!resource) return []
  if (findVerb(resource, '') && before.length < 3 && !typed.startsWith('-'))
    return candidates(view, before.slice(1), typed)
  if (second === undefined) return runnable(view, resource).map(({ command }) => command.verb)
  const entry = findVerb(resource, second)
  if (!entry) return []
  const { flags } = contractOf(entry.command)
  if (typed.startsWith('-')) return [...flags.all, ...OPTIONS.all].map(({ name }) => `--${name}`)
  const last = before.at(-1) ?? ''
  const flag = last.startsWith('--') ? flags.named(last.slice(2)) : undefined
  return flag
    ? branches(flag.schema.items ?? flag.schema, flags.root)
        .flatMap(choicesOf)
        .map(String)
    : []
}
