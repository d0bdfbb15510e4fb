import { existsSync, realpathSync } from 'node:fs'
import type { Client } from '../../../clients/client.ts'
import { invalid } from '../../../errors.ts'
import type { JsonObject } from '../../../grammar/json.ts'
import { type App, fromEnv, homeOf, variable } from '../../app.ts'
import { noServer, settingsOf } from '../../target.ts'

const TRANSPORTS = ['stdio', 'http']
const STABLE_NODES = ['/opt/homebrew/bin/node', '/usr/local/bin/node', '/usr/bin/node']

export function checkTransport(client: Client, transport: string | undefined): void {
  if (transport !== undefined && !TRANSPORTS.includes(transport)) throw invalid('--transport is stdio or http')
  if (transport === 'http' && !client.http) {
    throw invalid(
      `${client.title}'s config can only start programs`,
      'Leave out --transport: stdio reaches any server.',
    )
  }
}

/**
 * Makes a client's entry for the gateway, given a key. One on this machine is reached over stdio,
 * which goes on working while the server is stopped.
 */
export function entryMaker(app: App, client: Client, transport: string | undefined): (key: string) => JsonObject {
  const { url, local } = settingsOf(app)
  const { http, stdio = (launch) => launch } = client
  if (http && (transport ? transport === 'http' : !local)) {
    if (!url) throw noServer(app)
    return (key) => http({ url: `${url}/mcp`, headers: { Authorization: `Bearer ${key}` } })
  }
  const env = {
    ...(!local && url && { [variable(app, 'url')]: url }),
    ...(local && fromEnv(app, 'home') && { [variable(app, 'home')]: homeOf(app) }),
    // The gateway may run in this process, and must then find the programs that it has mounted.
    ...(local && client.lacksPath && process.env.PATH && { PATH: process.env.PATH }),
  }
  const args = [realpathSync(process.argv[1] ?? ''), 'mcp']
  return (key) => stdio({ command: nodePath(), args, env: { [variable(app, 'api-key')]: key, ...env } })
}

/** This Node, by a path that outlives an upgrade if it has one. A client's own `PATH` may lead to another, or none. */
const nodePath = (): string =>
  STABLE_NODES.find((path) => existsSync(path) && realpathSync(path) === process.execPath) ?? process.execPath
