import { z } from 'zod'
import { invalid } from '../errors.ts'
import { type Content, isStream } from '../grammar/stdin.ts'

/** Marks a field whose value is never stored or logged. */
export const secret = <T extends z.ZodType>(schema: T): T => schema.meta({ ...schema.meta(), secret: true })

/** Text, or bytes of up to 100 MB that are streamed from stdin. */
export const content = (description: string): z.ZodType<Content, Content> =>
  z
    .custom<Content>((value) => typeof value === 'string' || value instanceof Uint8Array || isStream(value), {
      error: 'expected text',
    })
    .meta({ type: 'string', binary: true, description })

const SPAN = /^([+-]?)(\d+(?:\.\d+)?)\s*(s|m|h|d|w)$/i
const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 }
const ISO = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)\s?(Z|[+-]\d\d:?\d\d)?)?$/i
const LAST_TIME = Date.UTC(9999, 11, 31)

function parseTime(text: string, direction: 'past' | 'future'): number {
  const [, sign, amount, unit = ''] = SPAN.exec(text) ?? []
  if (amount) {
    const backwards = sign ? sign === '-' : direction === 'past'
    return Math.round(Date.now() + (backwards ? -1 : 1) * Number(amount) * (UNIT_MS[unit.toLowerCase()] ?? 0))
  }
  const [, date = '', clock = '00:00', zone = 'Z'] = ISO.exec(text) ?? []
  return z.iso.date().safeParse(date).success ? Date.parse(`${date}T${clock}${zone.toUpperCase()}`) : Number.NaN
}

/**
 * An ISO date, an instant (UTC unless it has an offset) or a span such as `30d`, read as milliseconds since the epoch.
 * A span with no sign counts in `direction` from now.
 */
export const time = (direction: 'past' | 'future'): z.ZodType<number, string> =>
  z.string().transform((text, context) => {
    const value = parseTime(text.trim(), direction)
    if (value >= 0 && value <= LAST_TIME) return value
    context.addIssue('expected a date (2027-03-01), an instant (2027-03-01T09:30Z) or a span (45m, 12h, 30d)')
    return z.NEVER
  })

/** A stored time as results show it. */
export const isoTime = (ms: number): string => `${new Date(ms).toISOString().slice(0, 19)}Z`

export const isoTimeOrNull = (ms: number | null): string | null => (ms === null ? null : isoTime(ms))

/** The flags of a list; spread them into its input. */
export const paging = (limit = 50) => ({
  limit: z.int().min(1).max(1000).default(limit).describe('Items in a page'),
  cursor: z.string().optional().describe('The "next" of the page before'),
})

export interface Page<Item> {
  items: Item[]
  next: string | null
}

export const pageOf = <Item extends z.ZodType>(item: Item) =>
  z.object({ items: z.array(item), next: z.string().nullable() })

/** Makes a page from a query for `limit + 1` rows. `cursorOf` says where the next page starts. */
export function page<Row, Item>(
  rows: readonly Row[],
  limit: number,
  cursorOf: (last: Row) => string,
  itemOf: (row: Row) => Item,
): Page<Item> {
  const last = rows.length > limit ? rows[limit - 1] : undefined
  return { items: rows.slice(0, limit).map(itemOf), next: last === undefined ? null : cursorOf(last) }
}

/** Where a page starts, in a list whose cursors are offsets. */
export function offsetOf(cursor: string | undefined): number {
  if (cursor === undefined) return 0
  if (!/^\d{1,9}$/.test(cursor)) throw invalid('--cursor is not one that this command gave')
  return Number(cursor)
}

/** One page of a list that is already in memory. */
export function slicePage<Item>(
  all: readonly Item[],
  { limit, cursor }: { limit: number; cursor?: string },
): Page<Item> {
  const start = offsetOf(cursor)
  return { items: all.slice(start, start + limit), next: all.length > start + limit ? String(start + limit) : null }
}
