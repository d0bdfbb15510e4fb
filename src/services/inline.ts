import { CommandError } from '../errors.ts'
import type { Pool } from './pool.ts'

/** For a host with one thread. Nothing can stop a task there, so only one that is bounded is started. */
export const inlinePool: Pool = {
  async run(task, input, _owner, signal) {
    const bounded = task.inline?.(input)
    if (bounded === undefined) {
      throw new CommandError('unavailable', `this ${task.name} work is more than a host without threads can bound`, {
        hint: 'Give it less at a time, or use a gateway that runs on Node.',
      })
    }
    const { default: work } = await task.load()
    signal.throwIfAborted()
    return work(bounded)
  },

  async close() {},
}
