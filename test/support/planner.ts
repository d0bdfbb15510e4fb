import { vi } from 'vitest'
import { startGateway } from './gateway.ts'

export const numberOf = (id: string) => Number(id.split('-')[1])

/** A gateway with the plan WEB, whose tasks are numbered from 1 in tree order. */
export async function planned(tree, flags = '') {
  const gw = await startGateway()
  await gw.ok(`plan create Web --key WEB ${flags} --tree -`, { stdin: JSON.stringify(tree) })
  const ids = async (flags = '', options = {}) =>
    (await gw.json(`task list ${flags}`, options)).items.map(({ id }) => numberOf(id))
  return { ...gw, ids, ready: () => ids('--ready') }
}

/** Moves the clock on. Undo it with `vi.useRealTimers`. */
export function later(minutes: number) {
  const now = Date.now() + minutes * 60_000
  vi.useFakeTimers({ toFake: ['Date'], now })
}
