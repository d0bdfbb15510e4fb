import type { Client } from '../../../clients/client.ts'
import type { Key } from '../../../clients/journal.ts'
import { CommandError, conflict } from '../../../errors.ts'
import type { Identity } from '../../identity.ts'
import type { Setup } from '../../setup.ts'

export const EVERYDAY_SCOPES = ['*:write']

/** A key for an agent named after the client, so that the audit log tells clients apart. */
export async function createKey(setup: Setup, { name }: Client, scopes: readonly string[]): Promise<Key> {
  const flags = ['--name', name, '--agent', name, ...scopes.map((scope) => `--scope=${scope}`)]
  const { id, token } = await setup.json<Key>(['key', 'create', ...flags])
  return { id, token, gateway: setup.gateway }
}

/** Whether a key made earlier still opens this workspace. */
export async function stillWorks(setup: Setup, { token }: Key): Promise<boolean> {
  try {
    const { workspace } = await setup.json<Identity>(['workspace', 'whoami'], { key: token })
    return setup.workspace === undefined || workspace === setup.workspace
  } catch (error) {
    if (CommandError.is(error) && ['unauthorized', 'forbidden', 'not_found'].includes(error.code)) return false
    throw error
  }
}

export async function revokeKey(setup: Setup, { id, gateway }: Key): Promise<void> {
  if (gateway !== setup.gateway) throw conflict(`it belongs to the gateway at ${gateway}`)
  await setup.throughGate(['key', 'revoke', id]).catch((error: unknown) => {
    if (!CommandError.is(error) || error.code !== 'not_found') throw error
  })
}
