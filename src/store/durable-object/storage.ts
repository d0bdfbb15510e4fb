import type { QueryResult } from 'kysely'
import { CommandError, invalid } from '../../errors.ts'
import { refuseNul } from '../queries.ts'

/** What the store uses of `ctx.storage`, on a Durable Object whose class is among the `new_sqlite_classes`. */
export interface SqlStorage {
  sql: {
    exec(query: string, ...bindings: unknown[]): { columnNames: string[]; toArray(): Record<string, unknown>[] }
  }
  transaction<T>(closure: () => Promise<T>): Promise<T>
}

export function run<Row>({ sql }: SqlStorage, query: string, parameters: readonly unknown[] = []): QueryResult<Row> {
  refuseNul(parameters)
  try {
    const cursor = sql.exec(query, ...parameters)
    const rows = cursor.toArray()
    if (cursor.columnNames.length > 0) return { rows: rows.map(withBytes) as Row[] }
    // The cursor's own count of rows written includes those of indexes and triggers.
    return { rows: [], numAffectedRows: BigInt(sql.exec('select changes() as count').toArray()[0]?.count as number) }
  } catch (error) {
    throw explained(error)
  }
}

function withBytes(row: Record<string, unknown>): Record<string, unknown> {
  for (const column in row) {
    const value = row[column]
    if (value instanceof ArrayBuffer) row[column] = Buffer.from(value)
  }
  return row
}

function explained(error: unknown): unknown {
  const code = error instanceof Error && /SQLITE_[A-Z]+/.exec(error.message)?.[0]
  if (code === 'SQLITE_TOOBIG') {
    return invalid('a record on a Durable Object holds at most 2 MB', 'Keep long content as a file in the drive.')
  }
  if (code !== 'SQLITE_FULL') return error
  return new CommandError('unavailable', "the Durable Object's storage is full", {
    hint: 'Delete what is not needed, or move the installation to a server.',
    cause: error,
  })
}
