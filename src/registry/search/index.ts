import { distance } from 'fastest-levenshtein'
import { type Entry, entriesOf } from '../catalog.ts'
import type { Resource } from '../resource.ts'
import { type Postings, postingsOf, rarity } from './postings.ts'
import { type Concept, type Request, understand } from './words.ts'

/** What a synonym counts for, beside the word itself. */
const SYNONYM = 0.8
/** The gain of a command whose whole name and summary the request accounts for. */
const WHOLE_TITLE = 1.5
/** What is left to a command that does another kind of thing than was asked, or that is on its way out. */
const UNFIT = 0.65

interface Shelf {
  entries: readonly Entry[]
  postings: Postings
}

/** A stem to look for, and what finding it is worth. */
type Clue = readonly [term: string, worth: number, closeness: number]

/**
 * The commands that best fit a request in plain words, best first. A command scores for each thing said that it has,
 * the rarer the more, and then for having little else in its name: so "list issues" finds `list-issues` before
 * `list-issue-label-events`.
 */
export function searchCommands(
  resources: readonly Resource[],
  query: string,
  limit: number,
  isVisible: (entry: Entry) => boolean,
): Entry[] {
  const request = understand(query)
  const shelves = resources.map((resource) => ({ entries: entriesOf(resource), postings: postingsOf(resource) }))
  const clues = request.concepts.map((concept) => cluesFor(concept, shelves))
  const ranked = shelves.flatMap((shelf) => rank(shelf, clues, request)).sort((one, other) => other.score - one.score)
  const found: Entry[] = []
  for (const { entry } of ranked) if (isVisible(entry) && found.push(entry) === limit) break
  return found
}

function cluesFor({ said, meant }: Concept, shelves: readonly Shelf[]): Clue[] {
  const total = shelves.reduce((sum, { entries }) => sum + entries.length, 0)
  // Every command of a resource has its name, which tells no less for that.
  const countIn = ({ entries, postings }: Shelf, term: string): number => {
    const holders = postings.get(term)?.length ?? 0
    return holders === entries.length ? Math.min(holders, 10) : holders
  }
  const count = (term: string): number => shelves.reduce((sum, shelf) => sum + countIn(shelf, term), 0)
  const worth = (term: string): number => rarity(count(term), total)
  const others =
    meant.size === 0 && count(said) === 0 ? misspelt(said, shelves).map((term) => [term, 1] as const) : [...meant]
  // A rare synonym of a common word is no better evidence than that word.
  return [
    [said, worth(said), 1],
    ...others.map(([term, closeness]): Clue => [term, Math.min(worth(term), worth(said)), SYNONYM * closeness]),
  ]
}

/** The terms that an unknown one is a slip of the finger from, or the start of. */
function misspelt(wrong: string, shelves: readonly Shelf[]): string[] {
  const near = new Set<string>()
  for (const { postings } of wrong.length > 3 ? shelves : []) {
    for (const term of postings.keys()) {
      if (term[0] !== wrong[0] || Math.abs(term.length - wrong.length) > 2) continue
      if (term.startsWith(wrong) || (wrong.length > 4 && distance(term, wrong) <= (wrong.length > 7 ? 2 : 1)))
        near.add(term)
    }
  }
  return [...near]
}

function rank({ entries, postings }: Shelf, concepts: readonly Clue[][], request: Request): Match[] {
  const matches = new Map<number, Match & { best: number; concept: unknown; covered: number }>()
  const counted = new Set<string>()
  for (const concept of concepts) {
    for (const [term, worth, closeness] of concept) {
      const isNew = !counted.has(term)
      counted.add(term)
      for (const { at, weight, share } of postings.get(term) ?? []) {
        const match = matches.get(at) ?? { entry: entries[at] as Entry, score: 0, best: 0, concept, covered: 0 }
        if (match.concept !== concept) [match.concept, match.best] = [concept, 0]
        const gain = Math.max(0, worth * closeness * weight - match.best)
        match.best += gain
        match.score += gain
        if (isNew) match.covered += share * closeness
        matches.set(at, match)
      }
    }
  }
  return Array.from(matches.values(), ({ entry, score, covered }) => ({
    entry,
    score: score * (1 + WHOLE_TITLE * covered) * fitness(entry, request),
  }))
}

interface Match {
  entry: Entry
  score: number
}

function fitness({ command }: Entry, { intent }: Request): number {
  const isRead = command.effect === 'read'
  const misfits = [
    intent === (isRead ? 'change' : 'read'),
    intent === 'remove' ? isRead : REMOVES.test(command.verb),
    command.summary.endsWith('(deprecated)'),
  ]
  return UNFIT ** misfits.filter(Boolean).length
}

const REMOVES = /(^|-)(delete|remove)(-|$)/
