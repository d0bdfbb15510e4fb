import type { Caller } from '../access/caller.ts'
import type { Tx } from '../registry/context.ts'
import { keepBlob } from '../services/blobs.ts'
import { schedule } from '../services/scheduler.ts'
import { index, unindex } from '../services/search/index.ts'
import type { Runtime } from './runtime.ts'

/** The lock of whatever belongs to no one workspace: accounts, orgs and keys. */
export const INSTALLATION = 'installation'

export interface Scope {
  workspaceId: string
  /** By default the workspace's. */
  lock?: string
  caller?: Caller
  about?(target: string): void
}

/** Runs `change` in one transaction that holds a lock. */
export async function transact<T>(runtime: Runtime, scope: Scope, change: (tx: Tx) => Promise<T>): Promise<T> {
  const { store, registry, scheduler, models, embeddings } = runtime
  const { workspaceId, lock = workspaceId, caller, about = () => {} } = scope
  let firstDue = Infinity
  const result = await store.db.transaction().execute(async (db) => {
    await store.lock(db, lock)
    const tx: Tx = {
      db,
      now: Date.now(),
      workspaceId,
      caller,
      catalog: registry.base,
      models,
      about,
      async emit(type, subject, data = {}) {
        for (const { on } of registry.base.resources) {
          await on?.[type]?.({ type, subject, data }, tx)
          await on?.['*']?.({ type, subject, data }, tx)
        }
      },
      async index(...documents) {
        await index(db, workspaceId, documents)
        await embeddings?.wanted(tx)
      },
      unindex: (kind, refs) => unindex(db, workspaceId, kind, refs),
      keep: (blob) => keepBlob(db, blob),
      schedule(name, { key = '', payload, at = tx.now } = {}) {
        firstDue = Math.min(firstDue, at)
        return schedule(db, name, key, payload, at)
      },
      async catalogChanged() {
        await db
          .updateTable('workspaces')
          .set((eb) => ({ catalog_version: eb('catalog_version', '+', 1) }))
          .where('id', '=', workspaceId)
          .execute()
      },
    }
    return change(tx)
  })
  if (firstDue < Infinity) scheduler.wake(firstDue)
  return result
}
