import type { DatabaseError } from 'pg'
import { CommandError, invalid } from '../../errors.ts'

/** SQLSTATEs: lost connections, rollbacks, lack of resources, shutdowns, I/O, a demoted primary, an idle timeout. */
const PASSING = /^(08|40|53|57|58|25006|25P03)/
/** A newer node has added a column that a kept plan does not expect. A new connection has no such plan. */
const STALE_PLAN = 'RevalidateCachedQuery'
const UNIQUE_VIOLATION = '23505'
const OUT_OF_RANGE = '22003'
const TOO_LONG_TO_INDEX = '54000'

const fromServer = (error: unknown): error is DatabaseError => error instanceof Error && 'severity' in error

/** A system error's message holds the database's address, which is not for callers. */
const reasonOf = (error: unknown): string =>
  fromServer(error) ? error.message : ((error as NodeJS.ErrnoException).code ?? (error as Error).message)

export const unreachable = (cause: unknown): CommandError =>
  new CommandError('unavailable', `the database cannot be reached: ${reasonOf(cause)}`, {
    hint: "Try again. If it lasts, check PostgreSQL and the server's --database-url.",
    retryable: true,
    cause,
  })

/** What a failed statement means to a caller. A fault in the SQL itself is passed on as it is. */
export function explained(cause: unknown): unknown {
  if (cause instanceof TypeError) return cause
  if (!fromServer(cause) || PASSING.test(cause.code ?? '') || cause.routine === STALE_PLAN) {
    return new CommandError('unavailable', `the database cannot be used just now: ${reasonOf(cause)}`, {
      hint: 'Try again. A change may have been made already: --idempotency-key makes repeating one safe.',
      retryable: true,
      cause,
    })
  }
  switch (cause.code) {
    case UNIQUE_VIOLATION:
      return new CommandError('conflict', 'that exists already', { hint: 'Another call may just have made it.', cause })
    case OUT_OF_RANGE:
      return invalid('a number is too large to store')
    case TOO_LONG_TO_INDEX:
      return invalid('a name or key is too long to store', 'Keep it under 2,000 bytes.')
    default:
      return cause
  }
}
