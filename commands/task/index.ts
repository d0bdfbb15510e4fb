import { resource } from 'verbgate'
import { briefSections, flagReliantTasks, linkDiscovery, taskKind } from './hooks.ts'
import { renewOnCall } from './model/renewal.ts'
import { migrations } from './model/tables.ts'
import playbook from './playbook.md'
import { checklistAdd, checklistSet, comment, labelManage } from './verbs/annotate.ts'
import { activate, move, remove, restore } from './verbs/arrange.ts'
import { claim, next, release, renew } from './verbs/claim.ts'
import { create, investigate, researchChain } from './verbs/create.ts'
import { list } from './verbs/list.ts'
import { comments, context, read, search, similar } from './verbs/read.ts'
import { agentAssign, agentUnassign, block, close, update } from './verbs/update.ts'

export { createTasks, insight, type Where } from './api.ts'
export { findActor } from './model/actors.ts'
export {
  type Analysis,
  analysis,
  analyze,
  type Progress,
  planProgress,
  progress,
  progressLine,
  remaining,
  type Selection,
  survey,
} from './model/analysis.ts'
export * as fields from './model/fields.ts'
export { type TaskNode, taskNode } from './model/fields.ts'
export { edgesAt } from './model/order.ts'
export { createPlan, findPlan, INBOX, indexPlan, lookUpPlan, plansIn } from './model/plans.ts'
export { reconcile } from './model/readiness.ts'
export {
  childrenOf,
  findTask,
  idOf,
  isFinished,
  items,
  refsOf,
  some,
  statusOf,
  strings,
  subtree,
} from './model/records.ts'
export { holderOf, outsiderOr, requirePerson, type Scope, scopeOf } from './model/scope.ts'
export { activateBelow, archive, unarchive } from './model/structure.ts'
export { type Plan, type Task, VISIBILITIES } from './model/tables.ts'
export { plant } from './model/tree.ts'
export * as views from './model/views.ts'

const DISCOVERIES = ['note.created', 'memory.learned', 'goal.created', 'decision.asked']

export const task = resource({
  name: 'task',
  summary: 'Ordered work that agents claim without collisions, and its log',
  scope: 'tasks',
  playbook,
  commands: [
    ...[create, list, read, update, close, next, claim, renew, release, block, context, search, similar],
    ...[comment, comments, labelManage, checklistAdd, checklistSet, agentAssign, agentUnassign],
    ...[investigate, researchChain, move, activate, remove, restore],
  ],
  migrations,
  kinds: { task: taskKind },
  brief: { readBy: 'list', sections: briefSections },
  called: renewOnCall,
  on: {
    'fact.retired': flagReliantTasks,
    ...Object.fromEntries(DISCOVERIES.map((type) => [type, linkDiscovery])),
  },
})
