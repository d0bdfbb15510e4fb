import { sqliteStore } from '../sqlite-family.ts'
import type { Store } from '../store.ts'
import { DurableObjectDriver } from './driver.ts'
import { dropCopies, snapshotOf } from './snapshot.ts'
import type { SqlStorage } from './storage.ts'

export type { SqlStorage }

/** A store in the SQLite database of a Durable Object. Make one for each object, from its `ctx.storage`. */
export function durableObject(storage: SqlStorage): Store {
  dropCopies(storage)
  const store = sqliteStore('durable-object', new DurableObjectDriver(storage))
  return { ...store, snapshot: () => snapshotOf(store.db) }
}
