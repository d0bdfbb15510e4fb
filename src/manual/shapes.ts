import type { Flag } from '../grammar/flags.ts'
import { branches, choicesOf, type JsonSchema, typesOf } from '../grammar/schema.ts'

const SHOWN = 12

const few = (items: readonly string[], separator: string): string =>
  (items.length > SHOWN ? [...items.slice(0, SHOWN), '…'] : items).join(separator)

/** A value's shape in a few words, such as `{items: [{id, name}], next}`. */
export function shapeOf(schema: JsonSchema, root: JsonSchema, depth = 3): string {
  const all = branches(schema, root)
  const choices = all.flatMap(choicesOf)
  if (choices.length > 0) return few(choices.map(String), '|')
  const items = all.find((branch) => branch.items)?.items
  if (items) return `[${depth > 0 ? shapeOf(items, root, depth - 1) : '…'}]`
  const properties = all.flatMap((branch) => Object.entries(branch.properties ?? {}))
  if (properties.length === 0) return [...typesOf(all)].filter((type) => type !== 'null').join('|') || 'any'
  if (depth <= 0) return '{…}'
  const fields = properties.map(([name, property]) => {
    const inner = shapeOf(property, root, depth - 1)
    return /^[[{]/.test(inner) ? `${name}: ${inner}` : name
  })
  return `{${few([...new Set(fields)], ', ')}}`
}

/** What follows a flag: the shape of one of its values. */
export function argumentOf({ schema, repeats }: Flag, root: JsonSchema): string {
  const items = repeats ? branches(schema, root).find((branch) => branch.items)?.items : undefined
  return `${shapeOf(items ?? schema, root, 2)}${repeats ? '...' : ''}`
}
