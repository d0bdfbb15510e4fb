import { join } from 'node:path'
import { newMachine } from '../support/cli.ts'

export const ROOT = join(import.meta.dirname, '../..')
export const PROBE = join(import.meta.dirname, 'probe.mjs')

/** A machine whose server is running, with the probe resource. */
export async function withServer() {
  const machine = newMachine()
  return { ...machine, server: await machine.serve(['--config', PROBE]) }
}
