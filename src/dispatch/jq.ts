import { invalid } from '../errors.ts'
import { clip } from '../grammar/text.ts'
import type { Context } from '../registry/context.ts'
import type { WorkerTask } from '../services/pool.ts'
import type { JqInput, JqResult } from './jq.worker.ts'

const INLINE_CHARS = 2_000_000

const JQ: WorkerTask<JqInput, JqResult> = {
  name: 'jq',
  load: () => import('./jq.worker.ts'),
  // The interpreter counts its steps, and the cost of a step is held down by the size of the values that it may make.
  inline: (input) =>
    input.json.length <= INLINE_CHARS ? { ...input, largest: Math.max(20_000, 2 * input.json.length) } : undefined,
}

export async function filter(offload: Context['offload'], json: string, expression: string): Promise<string> {
  const result = await offload(JQ, { json, expression })
  if ('text' in result) return result.text
  throw invalid(`--jq: ${clip(result.problem, 500)}`, 'A list is {items, next}; see the whole result with --json.')
}

/** Refuses an expression that does not parse, without evaluating it. */
export const checkFilter = (offload: Context['offload'], expression: string): Promise<string> =>
  filter(offload, 'null', `if false then (${expression}\n) else empty end`)
