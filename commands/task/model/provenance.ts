import { type Link, links, prepared, type Thing, type Tx } from 'verbgate'
import { heldBy } from './claims.ts'
import { lookUpPlan } from './plans.ts'
import { allTasks, idOf, thingOf } from './records.ts'
import { type Holder, permitted, type Viewer, viewerOf } from './scope.ts'
import type { Task } from './tables.ts'

const RECENT_MS = 60 * 60_000

const lastCreated = prepared((db, values: Viewer & { creator: string; since: number }) =>
  allTasks({ db, workspaceId: values.workspaceId })
    .select(['ref', 'plan'])
    .where('creator', '=', values.creator)
    .where('created_at', '>', values.since)
    .where('deleted_with', 'is', null)
    .where(permitted(values, 'view'))
    .orderBy('created_at', 'desc')
    .limit(1),
)

/** What a holder's new things are linked to, and how. */
export interface Sources {
  relation: Link['relation']
  tasks: Pick<Task, 'ref' | 'plan'>[]
}

/** The holder's open investigation and current task, if they have an investigation. */
export async function investigationOf(tx: Tx, by: Holder): Promise<Sources | undefined> {
  const held = await heldBy(tx.db, { ...viewerOf(tx), holder: by.id })
  held.sort((a, b) => b.updated_at - a.updated_at || Number(b.ref) - Number(a.ref))
  const investigation = held.find(({ type }) => type === 'investigation')
  const current = held.find(({ type }) => type !== 'investigation')
  if (!investigation || !(await lookUpPlan(tx, investigation.plan))?.auto_link) return undefined
  return { relation: 'discovered-from', tasks: current ? [investigation, current] : [investigation] }
}

/** Asked before the new tasks exist, since outside an investigation they link to the holder's previous one. */
export async function sourcesOf(tx: Tx, by: Holder): Promise<Sources> {
  return (
    (await investigationOf(tx, by)) ?? {
      relation: 'relates',
      tasks: await lastCreated(tx.db, { ...viewerOf(tx), creator: by.id, since: tx.now - RECENT_MS }),
    }
  )
}

/** Gives the ids of the tasks that it linked to. */
export async function linkToSources(tx: Tx, made: readonly Thing[], { relation, tasks }: Sources): Promise<string[]> {
  await links.add(
    tx,
    made.flatMap((from) => tasks.map(({ ref }) => ({ from, relation, to: thingOf(ref) }))),
  )
  return tasks.map(idOf)
}
