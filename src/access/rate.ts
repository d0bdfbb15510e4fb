import { CommandError } from '../errors.ts'
import type { Caller } from './caller.ts'

const MINUTE = 60_000

/** Counts each key's calls in the minute since its first. */
export class RateLimiter {
  readonly #windows = new Map<string, { endsAt: number; calls: number }>()

  take({ key }: Caller, calls: number): void {
    if (key.rate === null) return
    const now = Date.now()
    // Windows are in the order in which they end.
    for (const [id, { endsAt }] of this.#windows) {
      if (endsAt > now) break
      this.#windows.delete(id)
    }
    const window = this.#windows.get(key.id) ?? { endsAt: now + MINUTE, calls: 0 }
    this.#windows.set(key.id, window)
    if (window.calls + calls > key.rate) {
      throw new CommandError('rate_limited', `this key's limit is ${key.rate} commands a minute`, {
        hint: `Try again in ${Math.ceil((window.endsAt - now) / 1000)} s.`,
      })
    }
    window.calls += calls
  }
}
