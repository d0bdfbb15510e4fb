import { newId } from '../ids.ts'
import type { Background } from '../registry/context.ts'
import type { Work } from '../registry/resource.ts'
import type { Db } from '../store/store.ts'
import type { Tables } from '../store/tables.ts'

const LEASE_MS = 30_000
/** How often a process looks for work that another one scheduled and left. */
const POLL_MS = 5000
const AT_ONCE = 8

type Row = Tables['scheduled']

export async function schedule(tx: Db, name: string, key: string, payload: unknown, at: number): Promise<void> {
  const fresh = { payload: JSON.stringify(payload ?? null), due_at: at, attempts: 0, lease: null }
  await tx
    .insertInto('scheduled')
    .values({ name, key, ...fresh })
    .onConflict((clash) => clash.columns(['name', 'key']).doUpdateSet(fresh))
    .execute()
}

/** Runs background work. A node leases a row by moving its due time on, so the work of a dead node falls due again. */
export class Scheduler {
  readonly #work: ReadonlyMap<string, Work>
  readonly #background: Background
  readonly #hostWake: ((at: number) => void) | undefined
  readonly #running = new Map<string, Promise<void>>()
  #timer: ReturnType<typeof setTimeout> | undefined
  #wakesAt = Infinity

  /** With `hostWake` it keeps no timer, and the host calls `tick` at the times it is given. */
  constructor(work: ReadonlyMap<string, Work>, background: Background, hostWake?: (at: number) => void) {
    this.#work = work
    this.#background = background
    this.#hostWake = hostWake
  }

  async start(): Promise<void> {
    for (const [name, { everyMs }] of this.#work) {
      if (everyMs === undefined) continue
      await this.#background.db
        .insertInto('scheduled')
        .values({ name, key: '', payload: 'null', due_at: Date.now(), attempts: 0, lease: null })
        .onConflict((clash) => clash.columns(['name', 'key']).doNothing())
        .execute()
    }
    this.wake(Date.now())
  }

  wake(at: number): void {
    if (this.#background.signal.aborted) return
    if (this.#hostWake) this.#hostWake(at)
    else if (at < this.#wakesAt) {
      clearTimeout(this.#timer)
      this.#wakesAt = Math.min(at, Date.now() + POLL_MS)
      this.#timer = setTimeout(() => this.#poll(), this.#wakesAt - Date.now()).unref()
    }
  }

  /** Runs what is due, and says when more will be. */
  async tick(): Promise<number | undefined> {
    await this.#startDue()
    await Promise.all(this.#running.values())
    return this.#nextDue()
  }

  async close(): Promise<void> {
    clearTimeout(this.#timer)
    await Promise.all(this.#running.values())
  }

  async #poll(): Promise<void> {
    this.#wakesAt = Infinity
    this.wake(Date.now() + POLL_MS)
    try {
      await this.#startDue()
      const next = await this.#nextDue()
      if (next !== undefined && next > Date.now()) this.wake(next)
    } catch (error) {
      if (!this.#background.signal.aborted) this.#background.log('warn', 'scheduled work could not be read', { error })
    }
  }

  #known() {
    return this.#background.db
      .selectFrom('scheduled')
      .where('name', 'in', [...this.#work.keys()])
      .orderBy('due_at')
  }

  async #nextDue(): Promise<number | undefined> {
    return (await this.#known().select('due_at').limit(1).executeTakeFirst())?.due_at
  }

  async #startDue(): Promise<void> {
    const due = await this.#known()
      .selectAll()
      .where('due_at', '<=', Date.now())
      .limit(2 * AT_ONCE)
      .execute()
    for (const row of due) {
      const id = `${row.name} ${row.key}`
      if (this.#running.size >= AT_ONCE || this.#running.has(id) || this.#background.signal.aborted) continue
      const finished = this.#run(row).then(
        () => this.wake(Date.now()),
        (error: unknown) =>
          this.#background.log('warn', 'scheduled work could not be recorded', { work: row.name, error }),
      )
      this.#running.set(
        id,
        finished.finally(() => this.#running.delete(id)),
      )
    }
  }

  async #run({ name, key, payload, due_at, attempts }: Row): Promise<void> {
    const { db, log, signal } = this.#background
    const work = this.#work.get(name)
    const lease = newId('lease')
    const row = db.updateTable('scheduled').where('name', '=', name).where('key', '=', key)
    const claim = row.set({ lease, due_at: Date.now() + LEASE_MS }).where('due_at', '=', due_at)
    if (!work || !(await claim.executeTakeFirst()).numUpdatedRows) return

    const mine = row.where('lease', '=', lease)
    const renew = (): Promise<unknown> =>
      mine
        .set({ due_at: Date.now() + LEASE_MS })
        .execute()
        .catch(() => {})
    const renewal = setInterval(renew, LEASE_MS / 3)
    try {
      await work.run(JSON.parse(payload), this.#background)
      if (work.everyMs !== undefined && key === '') {
        await mine.set({ lease: null, attempts: 0, due_at: Date.now() + work.everyMs }).execute()
      } else await db.deleteFrom('scheduled').where('name', '=', name).where('lease', '=', lease).execute()
    } catch (error) {
      // Work that a stop has cut short has not failed, and is due at the next start.
      if (signal.aborted) return void (await mine.set({ lease: null, due_at }).execute())
      log('warn', 'scheduled work failed and will be tried again', { work: name, attempts: attempts + 1, error })
      const wait = Math.min(1000 * 2 ** attempts, 600_000)
      await mine.set({ lease: null, attempts: attempts + 1, due_at: Date.now() + wait }).execute()
    } finally {
      clearInterval(renewal)
    }
  }
}
