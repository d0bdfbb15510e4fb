import { createRequire } from 'node:module'

const RandExp = createRequire(new URL('../heavy/openapi/', import.meta.url))('randexp')

/** One schema that stands for all the parts of `schema`, taking the first branch of each union. */
function merged(schema, root) {
  const parts = new Set([schema])
  for (const { $ref, allOf = [], anyOf = [] } of parts) {
    const branch = anyOf.find(({ type }) => type !== 'null')
    for (const part of [$ref && root.$defs[$ref.split('/').at(-1)], ...allOf, branch]) if (part) parts.add(part)
  }
  const all = [...parts]
  const properties = {}
  for (const [name, one] of all.flatMap((part) => Object.entries(part.properties ?? {}))) {
    properties[name] = { allOf: [...(properties[name]?.allOf ?? []), one] }
  }
  const required = all.flatMap((part) => part.required ?? [])
  return Object.assign({}, ...all.toReversed(), all.some((part) => part.properties) && { properties }, { required })
}

/** A value that `schema` accepts, with every optional field near its top. Each string and number is a new one. */
export function sample(root) {
  let serial = 0
  function make(given, depth) {
    const schema = merged(given, root)
    const { properties, items, required, pattern, minLength = 0, maxLength } = schema
    const type = [schema.type ?? (properties ? 'object' : items ? 'array' : 'string')].flat()[0]
    if ('const' in schema) return schema.const
    if (schema.enum?.length) return schema.enum.find((choice) => choice) ?? schema.enum[0]
    if (type === 'null' || depth > 8) return null
    if (type === 'boolean') return true
    if (type === 'integer' || type === 'number') {
      return (
        schema.minimum ??
        schema.maximum ??
        (schema.exclusiveMinimum ?? (schema.exclusiveMaximum ?? ++serial + 2) - 2) + 1
      )
    }
    if (type === 'array') {
      const length = schema.minItems || Math.min(schema.maxItems ?? 2, depth < 3 ? 2 : 0)
      return Array.from({ length }, () => make(items ?? {}, depth + 1))
    }
    if (type === 'object') {
      const names = new Set([...(depth < 2 ? Object.keys(properties ?? {}) : []), ...required])
      return Object.fromEntries([...names].map((name) => [name, make(properties?.[name] ?? {}, depth + 1)]))
    }
    if (pattern)
      return Object.assign(new RandExp(pattern), { max: 2, randInt: (from, to) => (from + to + 1) >> 1 })
        .gen()
        .padEnd(minLength, 'a')
    return `v${++serial} é&/`.padEnd(minLength, 'x').slice(0, maxLength).trim() + (maxLength || minLength ? '' : 'z')
  }
  return make(root, 0)
}
