import { randomBytes } from 'node:crypto'
import { readdirSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { TestRunner } from 'vitest'
import { clientOf } from './client.ts'

/** The folder into which `wrangler deploy --dry-run` built the Worker. With it set, `startGateway` runs that. */
export const WORKER_BUILD = process.env.VERBGATE_TEST_WORKER

export const TOOLS = join(import.meta.dirname, '../heavy/workers')

/** On workerd, skips the running test, which needs something that only a gateway in this process can give. */
export function needsProcess(what: string) {
  if (!WORKER_BUILD) return
  TestRunner.getCurrentTest()?.context.skip(`needs ${what}`)
  throw new Error(
    `This file needs ${what}, which a Worker cannot give. Ask for it inside a test, to have that skipped.`,
  )
}

/** Runs a built Worker on workerd, where it can reach only this machine. `storage` is a folder that outlives it. */
export async function startWorkerd({ build = WORKER_BUILD, variables, storage = undefined, log = undefined }) {
  const { Miniflare } = createRequire(`${TOOLS}/`)('miniflare')
  const miniflare = new Miniflare({
    modulesRoot: build,
    modules: [
      { type: 'ESModule', path: join(build, 'worker.js') },
      ...readdirSync(build)
        .filter((name) => name.endsWith('.md'))
        .map((name) => ({ type: 'Text', path: join(build, name) })),
    ],
    compatibilityDate: '2026-04-01',
    compatibilityFlags: ['nodejs_compat', 'global_fetch_strictly_public'],
    durableObjects: { GATEWAY: { className: 'Gateway', useSQLite: true } },
    durableObjectsPersist: storage,
    bindings: variables,
    outboundService: { network: { allow: ['local'] } },
    host: '127.0.0.1',
    cf: false,
    handleRuntimeStdio(stdout, stderr) {
      stdout.resume()
      createInterface(stderr).on('line', (line) => {
        if (!log || !line.startsWith('{"time"')) return console.error(line)
        const { level, message, ...fields } = JSON.parse(line)
        log(level, message, fields)
      })
    },
  })
  return { url: (await miniflare.ready).origin, stop: () => miniflare.dispose() }
}

/** A set-up gateway on workerd, with the calls of `clientOf`. */
export async function startWorker({ variables, ...options }) {
  const adminKey = randomBytes(32).toString('hex')
  const { url, stop } = await startWorkerd({ ...options, variables: { VERBGATE_ADMIN_KEY: adminKey, ...variables } })
  const admin = clientOf(url, { adminKey })
  const { id } = (await admin.json('key list')).items.find(({ name }) => name === 'agent')
  const agentKey = JSON.parse(await admin.gated(`key rotate ${id} --json`)).token
  return { client: clientOf(url, { adminKey, agentKey }), stop }
}
