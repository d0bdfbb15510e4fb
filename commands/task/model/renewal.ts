import { sql } from 'kysely'
import { type Background, type Called, isObject, prepared } from 'verbgate'
import { allTasks, updateTasks } from './records.ts'
import { holderOf } from './scope.ts'

/** A claim is written again once one part in this many has passed, so that a busy holder's reads stay reads. */
const PARTS = 30

/** Each holder is looked at no more often than this, which is well within the shortest claim. */
const WINDOW_MS = 200

const due = prepared((db, values: { workspaceId: string; holder: string; now: number }) =>
  allTasks({ db, workspaceId: values.workspaceId })
    .select('ref')
    .where('holder', '=', values.holder)
    .where('claim_until', '>', values.now)
    .where(sql<boolean>`claim_until - claim_ms + claim_ms / ${sql.lit(PARTS)} < ${values.now}`)
    .limit(1),
)

async function renew({ db, write }: Background, workspaceId: string, holder: string, now: number): Promise<void> {
  if ((await due(db, { workspaceId, holder, now })).length === 0) return
  await write(workspaceId, (tx) =>
    updateTasks(tx)
      .set({ claim_until: sql`claim_ms + ${tx.now}` })
      .where('holder', '=', holder)
      .where('claim_until', '>', now)
      .execute(),
  )
}

const recent = { window: 0, holders: new Set<string>() }

/** Any call shows that its caller is alive, and so renews their claims. Only a `task` call can name a worker. */
export function renewOnCall(call: Called, background: Background): Promise<void> | undefined {
  const { caller, workspaceId, resource, input } = call
  const worker = resource === 'task' && isObject(input) && typeof input.worker === 'string' ? input.worker : undefined
  const holder = holderOf(caller, worker).id
  const now = Date.now()
  const window = Math.floor(now / WINDOW_MS)
  if (recent.window !== window) Object.assign(recent, { window, holders: new Set() })
  if (recent.holders.has(workspaceId + holder)) return undefined
  recent.holders.add(workspaceId + holder)
  return renew(background, workspaceId, holder, now)
}
