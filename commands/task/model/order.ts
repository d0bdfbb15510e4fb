import { conflict, type Link, type Tx } from 'verbgate'
import { type Edge, Graph } from './graph.ts'
import { allTasks, idOf, inBatches, loadTasks, parentsOf, preparedFor, refsOf, thingOf } from './records.ts'
import type { Scope } from './scope.ts'
import type { Task } from './tables.ts'

export const blocksLink = ({ from, to }: Edge): Link => ({ from: thingOf(from), relation: 'blocks', to: thingOf(to) })

const edgesBy = (end: 'from' | 'to') =>
  preparedFor((db, { workspaceId }, batch) =>
    db
      .selectFrom('links')
      .select(['from_ref as from', 'to_ref as to'])
      .where('workspace_id', '=', workspaceId)
      .where(`${end}_kind`, '=', 'task')
      .where(`${end}_ref`, 'in', batch)
      .where('relation', '=', 'blocks'),
  )

const EDGES = { from: edgesBy('from'), to: edgesBy('to') }

/** The `blocks` links that start or end at any of these tasks. */
export const edgesAt = (scope: Scope, end: 'from' | 'to', refs: Iterable<string>): Promise<Edge[]> =>
  EDGES[end](scope, refs)

export const dependantsOf = async (scope: Scope, refs: Iterable<string>): Promise<string[]> =>
  (await edgesAt(scope, 'from', refs)).map(({ to }) => to)

type Node = Pick<Task, 'ref' | 'parent' | 'plan' | 'leaf' | 'deleted_with'>

/** The part of the workspace's graph that follows the start of these tasks, which is where a cycle through them lies. */
async function downstream(scope: Scope, refs: readonly string[]): Promise<Graph<Node>> {
  const load = async (by: 'ref' | 'parent', values: readonly string[]): Promise<Node[]> => {
    const rows = await inBatches(values, (batch) =>
      allTasks(scope).select(['ref', 'parent', 'plan', 'leaf', 'deleted_with']).where(by, 'in', batch),
    )
    return rows.filter((row) => row.deleted_with === null)
  }
  const started = new Set<string>()
  const nodes = new Map<string, Node>()
  const edges: Edge[][] = []
  let starting = await load('ref', refs)
  let ending: Node[] = []
  while (starting.length + ending.length > 0) {
    starting = starting.filter(({ ref }) => !started.has(ref) && started.add(ref))
    ending = [...starting, ...ending].filter((node) => !nodes.has(node.ref) && nodes.set(node.ref, node))
    const outgoing = await edgesAt(scope, 'from', refsOf(ending))
    edges.push(outgoing)
    const dependants = outgoing.map(({ to }) => to).filter((ref) => !started.has(ref))
    const parents = ending.flatMap(parentsOf).filter((ref) => !nodes.has(ref))
    const children = await load('parent', refsOf(starting.filter(({ leaf }) => !leaf)))
    starting = [...children, ...(await load('ref', dependants))]
    ending = await load('ref', parents)
  }
  return new Graph([...nodes.values()], edges.flat())
}

const SHOWN_STEPS = 12

/** Undoes the transaction if these tasks now lie on a cycle. `names` stand in for ids that would be undone with it. */
export async function refuseCycle(tx: Tx, refs: readonly string[], names?: ReadonlyMap<string, string>): Promise<void> {
  const cycle = (await downstream(tx, refs)).cycle()
  if (!cycle) return
  const shown = cycle.slice(0, SHOWN_STEPS)
  const visible = await loadTasks(tx, refsOf(shown.map(({ node }) => node)))
  const ids = new Map(visible.map((task) => [task.ref, idOf(task)]))
  const steps = shown.map(({ node, step }) => [names?.get(node.ref) ?? ids.get(node.ref) ?? 'a private task', step])
  const skipped = cycle.length > shown.length ? [`… (${cycle.length - shown.length} more) …`] : []
  throw conflict(
    `cycle: ${[...steps.flat(), ...skipped, steps[0]?.[0]].join(' ')}`,
    'Nothing was changed. Drop one of these links: a subtask already waits for whatever blocks its parent.',
  )
}
