import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { createRequire } from 'node:module'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { pipeline } from 'node:stream'
import { afterAll, TestRunner } from 'vitest'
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
export async function startWorkerd({ build = WORKER_BUILD, variables, storage, log, front }) {
  const { Miniflare } = createRequire(`${TOOLS}/`)('miniflare')
  const miniflare = new Miniflare({
    modulesRoot: build,
    modules: [
      ...(front ? [{ type: 'ESModule', path: join(build, 'front.js'), contents: front }] : []),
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

const ADMIN_KEY = 'an-admin-key-for-workerd'

/** Gives each port a Durable Object of its own. */
const BY_PORT = `
  import worker from './worker.js'
  export { Gateway } from './worker.js'
  export default {
    fetch: (request, { GATEWAY }) =>
      worker.fetch(request, { GATEWAY: { getByName: () => GATEWAY.getByName(new URL(request.url).port) } }),
  }`

let shared: ReturnType<typeof startWorkerd> | undefined
const doors = []
afterAll(async () => {
  for (const door of doors) door.close()
  await (await shared)?.stop()
})

/** A file's gateways share one workerd, which is slow to start. A port is held to the end, so that none is used twice. */
async function newObject(variables) {
  shared ??= startWorkerd({ variables, front: BY_PORT })
  const { port } = new URL((await shared).url)
  const door = createServer({ noDelay: true }, (socket) =>
    pipeline(socket, connect({ host: '127.0.0.1', port, noDelay: true }), socket, () => {}),
  )
  doors.push(door)
  await once(door.listen(0, '127.0.0.1'), 'listening')
  return { url: `http://127.0.0.1:${door.address().port}`, stop: async () => {} }
}

/** A set-up gateway on workerd, with the calls of `clientOf`. */
export async function startWorker(masterKey: string, { models, log }) {
  const variables = { VERBGATE_ADMIN_KEY: ADMIN_KEY, VERBGATE_MASTER_KEY: masterKey, ...models?.variables }
  const { url, stop } = await (models || log ? startWorkerd({ variables, log }) : newObject(variables))
  // A Worker shows no key when it is set up, so the first agent's is learned by rotating it.
  const admin = clientOf(url, { adminKey: ADMIN_KEY })
  const { id } = (await admin.json('key list')).items.find(({ name }) => name === 'agent')
  const agentKey = JSON.parse(await admin.gated(`key rotate ${id} --json`)).token
  return { client: clientOf(url, { adminKey: ADMIN_KEY, agentKey }), stop }
}
