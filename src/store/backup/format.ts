import { z } from 'zod'

/**
 * A backup is gzipped JSON, one value a line: a header; for each table, a line that names it and then an array for
 * each row; and a last line that counts the rows.
 */
export const FORMAT = 1

export const header = z.object({
  verbgate: z.literal('backup'),
  format: z.int(),
  release: z.string(),
  createdAt: z.string(),
  /** How many of each owner's migrations had run. */
  migrations: z.record(z.string(), z.int().min(1)),
})

const cell = z.union([z.string(), z.number(), z.null(), z.strictObject({ base64: z.string() })])

export const line = z.union([
  z.array(cell),
  z.strictObject({ table: z.string(), columns: z.array(z.string()).min(1) }),
  z.strictObject({ rows: z.int() }),
])

export type Header = z.infer<typeof header>
export type Line = z.infer<typeof line>
export type Cell = z.infer<typeof cell>

export const encodeCell = (value: unknown): Cell =>
  value instanceof Uint8Array
    ? { base64: Buffer.from(value.buffer, value.byteOffset, value.length).toString('base64') }
    : (value as Cell)

export const decodeCell = (value: Cell): string | number | null | Uint8Array =>
  typeof value === 'object' && value !== null ? Buffer.from(value.base64, 'base64') : value
