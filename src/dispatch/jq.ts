import { invalid } from '../errors.ts'
import { clip } from '../grammar/text.ts'
import type { Context } from '../registry/context.ts'
import type { WorkerTask } from '../services/pool.ts'
import type { JqResult } from './jq.worker.ts'

const JQ: WorkerTask<{ json: string; expression: string }, JqResult> = {
  name: 'jq',
  load: () => import('./jq.worker.ts'),
}

export async function filter(offload: Context['offload'], json: string, expression: string): Promise<string> {
  const result = await offload(JQ, { json, expression })
  if ('text' in result) return result.text
  throw invalid(`--jq: ${clip(result.problem, 500)}`, 'A list is {items, next}; see the whole result with --json.')
}

/** Refuses an expression that does not parse, without evaluating it. */
export const checkFilter = (offload: Context['offload'], expression: string): Promise<string> =>
  filter(offload, 'null', `if false then (${expression}\n) else empty end`)
