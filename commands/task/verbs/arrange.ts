import { command, conflict, forbidden, invalid, type Tx, z } from 'verbgate'
import { destinationOf } from '../api.ts'
import { planFlags, taskId } from '../model/fields.ts'
import { findPlan } from '../model/plans.ts'
import { reconcile, whyHeld } from '../model/readiness.ts'
import { findTask, idOf, log, parentsOf, reread, restoreHint } from '../model/records.ts'
import { holderOf, requirePerson } from '../model/scope.ts'
import { activateBelow, deleteTask, move as moveTask, restoreTask } from '../model/structure.ts'
import { changed, changeOf, changeText } from '../model/views.ts'
import { editing, oneTask, planOf } from './common.ts'
import { updating } from './update.ts'

export const move = command({
  ...updating,
  verb: 'move',
  summary: 'Move a task and its subtasks to another parent, plan or position',
  details:
    'Its number, its old id and its links stay good. A position orders nothing but the queue; only `blocks` does.',
  input: oneTask.extend({
    parent: taskId.optional().describe('The new parent'),
    plan: planFlags.plan.describe('Move it to the top level of this plan'),
    project: planFlags.project,
    position: z.int().min(1).optional().describe('Among its siblings, from 1; by default last'),
  }),
  examples: ['task move WEB-57 --parent WEB-4 --position 1', 'task move WEB-57 --plan API'],
  run: (input, context) =>
    editing(context, input, async (tx, by, task) => {
      const where = { parent: input.parent, plan: planOf(input) }
      const stays = where.parent === undefined && where.plan === undefined
      if (stays && !input.position) throw invalid('say where to: give --parent, --plan or --position')
      const destination = await destinationOf(tx, stays ? { parent: parentsOf(task)[0], plan: task.plan } : where)
      if (destination.plan.key !== task.plan) await requireRightToTakeOut(tx, task.plan)
      return changeOf(tx, task, await moveTask(tx, by, task, destination, input.position))
    }),
  render: (change) => changeText(change, 'moved'),
})

/** Moving a task out of a closed plan shows it to others, and only the plan's owner chooses who sees it. */
async function requireRightToTakeOut(tx: Tx, key: string): Promise<void> {
  const { visibility, owner_id } = await findPlan(tx, key, 'edit')
  if (visibility !== 'workspace' && owner_id !== tx.caller?.person.id) {
    throw forbidden(`only the owner of ${key} can move a task out of it`, 'Ask them to.')
  }
}

export const activate = command({
  ...updating,
  verb: 'activate',
  summary: 'Approve a draft task and the drafts below it, so that they can be claimed; for a person',
  input: oneTask,
  output: changed.extend({ held: z.string().optional().describe('What still keeps it from being ready') }),
  examples: ['task activate WEB-57'],
  run: (input, context) =>
    editing(context, input, async (tx, by, task) => {
      requirePerson(tx, 'activate a draft')
      const tasks = await activateBelow(tx, task.path)
      if (tasks.length > 0) await log(tx, by, task.ref, 'change', 'activated')
      const effects = await reconcile(tx, { tasks })
      await reread(tx, task)
      return { ...(await changeOf(tx, task, effects)), held: task.held ? await whyHeld(tx, task) : undefined }
    }),
  render: (change) => changeText(change, change.held ? `is no draft, but ${change.held}` : 'is active'),
})

const counted = changed.extend({ count: z.number().describe('The task and those below it') })
const withSubtasks = (count: number): string => (count > 1 ? ` with ${count - 1} below it` : '')

export const remove = command({
  ...updating,
  verb: 'delete',
  summary: 'Archive a task and all below it; `task restore` undoes this',
  effect: 'destructive',
  input: oneTask,
  output: counted,
  examples: ['task delete WEB-57'],
  run: (input, context) =>
    editing(context, input, async (tx, by, task) => {
      const effects = await deleteTask(tx, by, task)
      return { ...(await changeOf(tx, task, effects)), count: effects.count }
    }),
  render: (result) => changeText(result, `deleted${withSubtasks(result.count)}; undo: task restore ${result.id}`),
})

export const restore = command({
  ...updating,
  verb: 'restore',
  summary: 'Bring back a deleted task, with what was deleted along with it',
  input: oneTask,
  output: counted,
  examples: ['task restore WEB-57'],
  run: (input, context) =>
    context.write(async (tx) => {
      const task = await findTask(tx, input.id, 'edit', { deleted: true })
      if (task.deleted_with === null) throw conflict(`${idOf(task)} is not deleted`)
      if (task.deleted_with !== task.ref) throw conflict(`${idOf(task)} was deleted as part of more`, restoreHint(task))
      await destinationOf(tx, { plan: task.plan })
      const effects = await restoreTask(tx, holderOf(tx.caller, input.worker), task)
      return { ...(await changeOf(tx, task, effects)), count: effects.count }
    }),
  render: (result) => changeText(result, `restored${withSubtasks(result.count)}`),
})
