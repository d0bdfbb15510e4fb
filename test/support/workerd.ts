import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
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

export async function startWorkerd(options) {
  const tools = await import(join(TOOLS, 'start.mjs'))
  return tools.startWorkerd({ build: WORKER_BUILD, ...options })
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
