import { excerpt, invalid } from '../errors.ts'
import type { Flag } from './flags.ts'
import { exactNumber, parseJson } from './json.ts'

const NUMBER = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?$/

/** The value that `text` stands for, as the flag's schema types it. Where a string is allowed, a scalar stays one. */
export function typedValue(text: string, flag: Flag): unknown {
  const { types } = flag
  const what = `--${flag.name}`
  const untyped = types.size === 0
  const takesText = untyped || types.has('string')
  const opening = types.size === 1 && takesText ? '' : text.trimStart().charAt(0)
  const structured =
    (opening === '{' && (untyped || types.has('object'))) ||
    (opening === '[' && (untyped || types.has('array') || (flag.repeats && !takesText)))
  if (structured && (!takesText || isJson(text))) return parseJson(text, what)
  if (takesText) return text

  const word = text.trim()
  if (types.has('null') && word === 'null') return null
  if (types.has('boolean') && (word === 'true' || word === 'false')) return word === 'true'
  if ((types.has('number') || types.has('integer')) && NUMBER.test(word)) return exactNumber(word, what)
  const wanted = [...types].map((type) => WANTED[type] ?? type).join(' or ')
  throw invalid(`${what} takes ${wanted}${flag.schema.secret ? '' : `, not ${excerpt(text)}`}`)
}

const WANTED: Record<string, string> = {
  boolean: 'true or false',
  integer: 'a whole number',
  number: 'a number',
  object: 'a JSON object',
  array: 'a JSON array',
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text)
    return true
  } catch {
    return false
  }
}
