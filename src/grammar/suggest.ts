import { distance } from 'fastest-levenshtein'

/** The name that `wrong` was most likely meant to be, if any is close. */
export function nearest(wrong: string, names: Iterable<string>): string | undefined {
  if (wrong.length > 100) return undefined
  let best: string | undefined
  let least = Math.max(2, wrong.length / 3) + 0.5
  for (const name of names) {
    const shares = Math.min(name.length, wrong.length) > 2 && (name.includes(wrong) || wrong.includes(name))
    const cost = Math.min(distance(wrong, name), shares ? 2 + Math.abs(name.length - wrong.length) / 1000 : Infinity)
    if (cost < least && cost < wrong.length) [best, least] = [name, cost]
  }
  return best
}

/** A clause to end a message with, or nothing. */
export function didYouMean(wrong: string, names: Iterable<string>, prefix = ''): string {
  const name = nearest(wrong, names)
  return name ? `; did you mean ${prefix}${name}?` : ''
}
