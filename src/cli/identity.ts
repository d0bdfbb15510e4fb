import { CommandError } from '../errors.ts'
import type { Client } from './client.ts'

/** What `workspace whoami` says of a key. */
export interface Identity {
  actor: string
  kind: 'person' | 'agent'
  scopes: string[]
  workspace?: string | null
  role?: string | null
}

/** Who the key is. An embedded gateway may take the key but have no command that says, and then this gives nothing. */
export async function identify(client: Client): Promise<Identity | undefined> {
  const where = client.target.workspace ? [`--workspace=${client.target.workspace}`] : []
  try {
    return await client.json<Identity>(['workspace', 'whoami', ...where])
  } catch (error) {
    if (!CommandError.is(error) || error.code !== 'invalid_request') throw error
    // This fails too if it was the workspace that was wrong.
    await client.json(['help', ...where])
    return undefined
  }
}

/** The command that makes the profile's everyday key. */
export const agentKeyCommand = (workspace: string): string[] => [
  ...['key', 'create', '--name', 'cli', '--scope', '*:write'],
  ...['--agent', 'agent', '--workspace', workspace],
]
