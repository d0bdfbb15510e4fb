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

/** An embedded gateway need not have the built-in resources. */
export const isUnknownCommand = (error: unknown): boolean =>
  CommandError.is(error) && (error.code === 'invalid_request' || error.code === 'not_found')

/** Who the key is, or nothing if the server takes the key but has no command that says. */
export async function identify(client: Client): Promise<Identity | undefined> {
  try {
    return await client.json<Identity>(['workspace', 'whoami'])
  } catch (error) {
    if (!isUnknownCommand(error)) throw error
    await client.json(['help', 'workspace']).then(() => Promise.reject(error), ignoreUnknown)
    return undefined
  }
}

function ignoreUnknown(error: unknown): void {
  if (!isUnknownCommand(error)) throw error
}

/** The command that makes the profile's everyday key. */
export const agentKeyCommand = (workspace: string): string[] => [
  ...['key', 'create', '--name', 'cli', '--scope', '*:write'],
  ...['--agent', 'agent', '--workspace', workspace],
]
