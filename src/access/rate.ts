import { sql } from 'kysely'
import { CommandError } from '../errors.ts'
import type { Db } from '../store/store.ts'
import type { Caller } from './caller.ts'

const MINUTE = 60_000
/** A node tells the others of a key's calls after this long, or once they are this share of its limit. */
const TELL_AFTER_MS = 1000
const TELL_AFTER_SHARE = 0.05

interface Window {
  endsAt: number
  /** On every node, as far as this one knows. */
  calls: number
  untold: number
  toldAt: number
  telling: boolean
}

/**
 * Counts each key's calls in the minute since its first. Nodes add up their counts in the database, beside the calls
 * and never in their way, so a key can pass its limit by what the other nodes have yet to tell.
 */
export class RateLimiter {
  readonly #windows = new Map<string, Window>()
  readonly #shared: Db | undefined

  constructor(shared?: Db) {
    this.#shared = shared
  }

  take({ key }: Caller, calls: number): void {
    if (key.rate === null) return
    const now = Date.now()
    const window = this.#windowOf(key.id, now)
    const allowed = window.calls + calls <= key.rate
    if (allowed) {
      window.calls += calls
      window.untold += calls
    }
    const due = window.untold >= key.rate * TELL_AFTER_SHARE || now - window.toldAt >= TELL_AFTER_MS
    if (this.#shared && due && window.untold > 0 && !window.telling) void tell(this.#shared, key.id, window)
    if (allowed) return
    throw new CommandError('rate_limited', `this key's limit is ${key.rate} commands a minute`, {
      hint: `Try again in ${Math.ceil((window.endsAt - now) / 1000)} s.`,
    })
  }

  #windowOf(keyId: string, now: number): Window {
    const known = this.#windows.get(keyId)
    if (known && known.endsAt > now) return known
    // Windows are in the order in which they began here, so those that have ended come early.
    for (const [id, { endsAt }] of this.#windows) {
      if (endsAt > now) break
      this.#windows.delete(id)
    }
    const window = { endsAt: now + MINUTE, calls: 0, untold: 0, toldAt: 0, telling: false }
    this.#windows.delete(keyId)
    this.#windows.set(keyId, window)
    return window
  }
}

/** Adds this node's calls to the key's shared window, and takes on that window's count and its end. */
async function tell(db: Db, keyId: string, window: Window): Promise<void> {
  const { untold, endsAt } = window
  const now = Date.now()
  const open = sql`rate_windows.ends_at > ${now}`
  window.telling = true
  window.toldAt = now
  const shared = await db
    .insertInto('rate_windows')
    .values({ key_id: keyId, calls: untold, ends_at: endsAt })
    .onConflict((clash) =>
      clash.column('key_id').doUpdateSet({
        calls: sql<number>`excluded.calls + case when ${open} then rate_windows.calls else 0 end`,
        ends_at: sql<number>`case when ${open} then rate_windows.ends_at else excluded.ends_at end`,
      }),
    )
    .returning(['calls', 'ends_at'])
    .executeTakeFirst()
    // Without the database this node counts alone, and tells the next time.
    .catch(() => undefined)
  window.telling = false
  if (!shared) return
  window.untold -= untold
  window.calls = shared.calls + window.untold
  window.endsAt = shared.ends_at
}
