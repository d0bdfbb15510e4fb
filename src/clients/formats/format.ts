import type { JsonObject } from '../../grammar/json.ts'

export type Path = readonly string[]

/** Reads and edits a config's text. An edit leaves the rest of the text as it was, comments included. */
export interface Format {
  /** Throws a `SyntaxError` that gives the line, and never quotes the text, which may hold a credential. */
  parse(text: string): JsonObject
  /** Adds a value where there is none, and any objects that lead to it. */
  add(text: string, path: Path, value: JsonObject): string
  remove(text: string, path: Path): string
}

export const nest = (path: Path, value: unknown): unknown => path.reduceRight((inner, key) => ({ [key]: inner }), value)

export const lineEnding = (text: string): string => (text.includes('\r\n') ? '\r\n' : '\n')

export const lineStart = (text: string, at: number): number => text.slice(0, at).lastIndexOf('\n') + 1

/** Cuts out a range, and with it the line that it would leave blank. */
export function cut(text: string, start: number, end: number): string {
  const from = lineStart(text, start)
  const rest = /^[ \t]*(\r?\n|$)/.exec(text.slice(end))
  const alone = rest !== null && text.slice(from, start).trim() === ''
  return alone ? text.slice(0, from) + text.slice(end + rest[0].length) : text.slice(0, start) + text.slice(end)
}
