import { documentTerms, queryTerms } from '../services/search/terms.ts'
import type { Entry } from './catalog.ts'

const termsByEntry = new WeakMap<Entry, { name: Set<string>; text: Set<string> }>()

function termsOf(entry: Entry): { name: Set<string>; text: Set<string> } {
  const { summary, aliases = [] } = entry.command
  const terms = termsByEntry.get(entry) ?? {
    name: new Set(documentTerms([entry.name, ...aliases].join(' '))),
    text: new Set(documentTerms(`${summary} ${entry.resource.summary}`)),
  }
  termsByEntry.set(entry, terms)
  return terms
}

/** The commands that best fit a request in plain words, the best first. Rare words and words of a name count most. */
export function searchCommands(entries: readonly Entry[], request: string, limit: number): Entry[] {
  const scores = new Map<Entry, number>()
  for (const term of queryTerms(request)) {
    const holders = entries.filter((entry) => termsOf(entry).name.has(term) || termsOf(entry).text.has(term))
    const rarity = Math.log(1 + entries.length / holders.length)
    for (const entry of holders)
      scores.set(entry, (scores.get(entry) ?? 0) + rarity * (termsOf(entry).name.has(term) ? 2 : 1))
  }
  return [...scores]
    .sort(([, a], [, b]) => b - a)
    .slice(0, limit)
    .map(([entry]) => entry)
}
