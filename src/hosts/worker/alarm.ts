import { jsonLog } from '../../log.ts'
import type { Db } from '../../store/store.ts'
import type { ObjectState } from './platform.ts'

/** A Durable Object's one alarm, kept at the earliest time that has been asked for. */
export class Alarm {
  readonly #storage: ObjectState['storage']
  readonly #db: Db
  #due = Infinity

  constructor({ storage }: ObjectState, db: Db) {
    this.#storage = storage
    this.#db = db
  }

  async ringBy(time: number): Promise<void> {
    if (time >= this.#due) return
    this.#due = time
    try {
      // In a transaction of its own, or it could be rolled back with another's.
      await this.#db.transaction().execute(() => this.#storage.setAlarm(Math.max(time, Date.now())))
    } catch (error) {
      this.#due = Infinity
      jsonLog('error', 'the alarm could not be set', { error })
    }
  }

  rang(): void {
    this.#due = Infinity
  }
}
