import { isObject } from 'verbgate'
import type { Serialization } from './spec.ts'

export type Pair = readonly [name: string, value: string]

type Encode = (text: string) => string

const DELIMITERS: Record<string, string> = { spaceDelimited: ' ', pipeDelimited: '|', tabDelimited: '\t' }

/** Leaves only the characters that RFC 3986 calls unreserved. */
export const percentEncode: Encode = (text) =>
  encodeURIComponent(text.toWellFormed()).replace(
    /[!'()*]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`,
  )

/** For `allowReserved`. `&`, `#` and `+` stay encoded, since a query gives them meanings of its own. */
const encodeUnsafe: Encode = (text) =>
  text.replace(/(%[\da-f]{2})|[^\w.~:/?@!$'()*,;=[\]-]/giu, (char, triple) => triple ?? percentEncode(char))

export const asIs: Encode = (text) => text

/** A value inside a list or an object has no style of its own, so a nested one is JSON. */
export const textOf = (value: unknown): string =>
  value === null ? '' : typeof value === 'object' ? JSON.stringify(value) : String(value)

const delimiterOf = (style: string, encode: Encode): string => {
  const delimiter = DELIMITERS[style]
  return delimiter ? encode(delimiter) : ','
}

/** A list's items, an object's names and values in turn, or a lone value. */
const flatten = (value: unknown): string[] =>
  (isObject(value) ? Object.entries(value).flat() : [value].flat()).map(textOf)

/** The pairs that a value adds to a query, a cookie or a form. */
export function pairsOf(name: string, value: unknown, how: Serialization, encode: Encode = percentEncode): Pair[] {
  const { style = 'form', explode = style === 'form' } = how
  const encodeValue = how.allowReserved && encode !== asIs ? encodeUnsafe : encode
  const pair = (key: string, item: unknown): Pair => [encode(key), encodeValue(textOf(item))]
  if (style === 'deepObject') return leavesOf(name, value).map(([key, leaf]) => pair(key, leaf))
  if (explode && isObject(value)) {
    return Object.entries(value).flatMap(([key, items]) => [items].flat().map((item) => pair(key, item)))
  }
  if (explode) return [value].flat().map((item) => pair(name, item))
  return [[encode(name), flatten(value).map(encodeValue).join(delimiterOf(style, encode))]]
}

const leavesOf = (name: string, value: unknown): (readonly [string, unknown])[] =>
  typeof value === 'object' && value !== null
    ? Object.entries(value).flatMap(([key, inner]) => leavesOf(`${name}[${key}]`, inner))
    : [[name, value]]

/** The text that a value puts in a path or a header. */
export function expand(name: string, value: unknown, how: Serialization, encode: Encode): string {
  const { style = 'simple', explode = false } = how
  if (style === 'matrix') {
    const pairs = pairsOf(name, value, { explode }, encode)
    return pairs.map(([key, text]) => (text ? `;${key}=${text}` : `;${key}`)).join('')
  }
  const items =
    explode && isObject(value)
      ? pairsOf(name, value, { explode }, encode).map((pair) => pair.join('='))
      : flatten(value).map(encode)
  if (style === 'label') return `.${items.join(explode ? '.' : ',')}`
  return items.join(delimiterOf(style, encode))
}
