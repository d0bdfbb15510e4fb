import { format, type OutputUnit, type Schema, Validator } from '@cfworker/json-schema'
import type { StandardSchemaV1 } from '@standard-schema/spec'
import { isObject, type JsonObject, type JsonSchema, resolveSchema } from 'verbgate'

export type Check = (value: unknown) => StandardSchemaV1.Result<JsonObject>

const TYPES = new Set<unknown>(['string', 'number', 'integer', 'boolean', 'object', 'array', 'null'])
const BOUNDS = [
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'exclusiveMaximum',
  'minLength',
  'maxLength',
  'minItems',
  'maxItems',
]
const PATTERN = 'pattern '

/**
 * The part of a schema that is checked here, which refuses nothing that the whole would accept: the upstream has the
 * last word. Only the definitions that it reaches are copied, and each `pattern` becomes a format, so that the
 * validator's backtracking engine never sees one.
 */
function essentials(root: JsonSchema): { schema: Schema; patterns: Set<string> } {
  const references = new Map<string, number>()
  const patterns = new Set<string>()

  function copy(node: unknown): Schema {
    if (!isObject(node) || node.binary) return {}
    const { $ref, type, properties, required, additionalProperties, items, pattern, ...rest } = node as JsonSchema
    const schema: Schema = {}
    const parts: Schema[] = Array.isArray(rest.allOf) ? rest.allOf.map(copy) : []
    if (typeof $ref === 'string') {
      if (!references.has($ref)) references.set($ref, references.size)
      parts.push({ $ref: `#/$defs/${references.get($ref)}` })
    }
    for (const union of [rest.anyOf, rest.oneOf]) {
      if (Array.isArray(union) && union.length > 0) parts.push({ anyOf: union.map(copy) })
    }
    if (parts.length > 0) schema.allOf = parts
    if ([type].flat().every((one) => TYPES.has(one))) schema.type = type as Schema['type']
    if (Array.isArray(rest.enum)) schema.enum = rest.enum
    if ('const' in rest) schema.const = rest.const
    for (const bound of BOUNDS) if (typeof rest[bound] === 'number') schema[bound] = rest[bound]
    if (typeof pattern === 'string') {
      patterns.add(pattern)
      schema.format = PATTERN + pattern
    }
    if (Array.isArray(required)) schema.required = required
    if (isObject(properties)) {
      schema.properties = Object.fromEntries(Object.entries(properties).map(([name, one]) => [name, copy(one)]))
    }
    if (additionalProperties !== undefined && !rest.patternProperties) {
      schema.additionalProperties = additionalProperties && copy(additionalProperties)
    }
    if (isObject(items) && !rest.prefixItems) schema.items = copy(items)
    return rest.nullable === true ? { anyOf: [schema, { type: 'null' }] } : schema
  }

  const schema = copy(root)
  const $defs: Record<number, Schema> = {}
  for (const [$ref, index] of references) $defs[index] = copy(resolveSchema({ $ref }, root))
  return { schema: { ...schema, $defs }, patterns }
}

/** Matchers that take linear time. A pattern that has none, such as one that looks ahead, is left to the upstream. */
async function matchers(patterns: ReadonlySet<string>): Promise<Record<string, (text: string) => boolean>> {
  if (patterns.size === 0) return {}
  const { RE2JS } = await import('re2js')
  return Object.fromEntries(
    [...patterns].flatMap((pattern) => {
      try {
        const compiled = RE2JS.compile(RE2JS.translateRegExp(pattern))
        return [[PATTERN + pattern, (text: string) => compiled.test(text)]]
      } catch {
        return []
      }
    }),
  )
}

/** Keywords whose errors only announce those that follow. */
const HEADINGS = new Set(['properties', 'items', 'allOf', '$ref', 'additionalProperties'])

function issuesOf(errors: readonly OutputUnit[]): StandardSchemaV1.Issue[] {
  const causes = errors.filter(({ keyword }) => !HEADINGS.has(keyword) && keyword !== 'anyOf')
  // A property that fails its own schema is also reported as an additional one.
  const explained = (place: string): boolean =>
    causes.some(({ keyword, instanceLocation: at }) => keyword !== 'false' && `${at}/`.startsWith(`${place}/`))
  return causes
    .slice(0, 50)
    .filter(({ keyword, instanceLocation }) => keyword !== 'false' || !explained(instanceLocation))
    .map(({ keyword, instanceLocation, error }) => {
      const steps = instanceLocation.split('/').slice(1)
      const path = steps.map((step) => decodeURI(step).replaceAll('~1', '/').replaceAll('~0', '~'))
      const missing = keyword === 'required' ? /"(.*)"/s.exec(error)?.[1] : undefined
      if (missing !== undefined) return { path: [...path, missing], message: `${missing} is required` }
      if (keyword === 'false') return { path, message: `${path.at(-1)} is not a known property` }
      const message = error
        .replace(/^Instance type "(\w+)" is invalid. Expected (.*)\.$/, 'expected $2, not $1')
        .replace(/^Instance does not match any of/, 'expected one of')
        .replace(`format "${PATTERN}`, 'the pattern "')
      return { path, message }
    })
}

export async function compile(root: JsonSchema): Promise<Check> {
  const { schema, patterns } = essentials(root)
  const formats = await matchers(patterns)
  const validator = new Validator(schema, '2020-12', false)
  return (value) => {
    // The library has one table of formats. These are in it only for this one synchronous call.
    Object.assign(format, formats)
    try {
      const { valid, errors } = validator.validate(value)
      return valid ? { value: value as JsonObject } : { issues: issuesOf(errors) }
    } catch (error) {
      // A schema that refers to itself before it reads any of the value says nothing about that value.
      if (error instanceof RangeError) return { value: value as JsonObject }
      throw error
    } finally {
      for (const name in formats) delete format[name]
    }
  }
}
