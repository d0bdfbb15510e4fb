import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { expect, onTestFinished, test, vi } from 'vitest'
import { query } from '../../support/stores.ts'
import { startNode } from '../support.ts'

const script = (...args) => promisify(execFile)(join(import.meta.dirname, '../../../scripts/postgres'), args)
const until = (check) => vi.waitUntil(check, { timeout: 40_000 })

/** Two nodes on a PostgreSQL of their own, which the test may stop. */
async function cluster() {
  const probe = createServer().listen(0, '127.0.0.1')
  await once(probe, 'listening')
  const port = String(probe.address().port)
  probe.close()
  const data = mkdtempSync(join(tmpdir(), 'verbgate-postgres-'))
  const start = async () => (await script('start', data, port)).stdout.trim()
  const url = await start()
  onTestFinished(() => script('stop', data, 'immediate').finally(() => rmSync(data, { recursive: true })))
  const env = { VERBGATE_DATABASE_URL: url }
  return {
    nodes: [await startNode(env), await startNode(env)],
    url,
    env,
    start,
    stop: (mode) => script('stop', data, mode),
  }
}

/** Eight writers, each alternating between the nodes. A call that had no answer at all is the failure `lost`. */
function load(nodes) {
  const acknowledged = []
  const failures = []
  let count = 0
  let going = true
  async function write() {
    while (going) {
      const path = `file-${++count}`
      const failure = await nodes[count % nodes.length]
        .post(`drive write ${path} --content ${path}`)
        .then(async (response) => (response.ok ? void (await response.text()) : (await response.json()).error))
        .catch(() => ({ code: 'lost' }))
      if (failure) failures.push(failure)
      else acknowledged.push(path)
      if (failure) await sleep(20)
    }
  }
  const writers = Promise.all(Array.from({ length: 8 }, write))
  const stop = () => {
    going = false
    return writers
  }
  onTestFinished(stop)
  const more = (writes, goal = acknowledged.length + writes) => until(() => acknowledged.length >= goal)
  return { acknowledged, failures, more, stop }
}

/** Every acknowledged write is there, and each file that is there has its content and its audit row. */
async function expectNothingLost(node, url, acknowledged) {
  const { items, next } = await node.json('drive list --limit 1000')
  const paths = items.map(({ path }) => path)
  expect(next).toBeNull()
  expect(acknowledged.filter((path) => !paths.includes(path))).toEqual([])
  for (const path of paths) expect((await node.json(`drive read ${path}`)).content).toBe(path)
  const audited = await query(url, "select target from audit where verb = 'write' and outcome = 'ok'")
  expect(audited.map(({ target }) => target).sort()).toEqual(paths.sort())
}

test('killing a node under load loses no acknowledged write, and the other goes on', async () => {
  const { nodes, url, env } = await cluster()
  const writes = load(nodes)
  await writes.more(40)
  await nodes[0].stop('SIGKILL')
  await writes.more(40)
  nodes[0] = await startNode(env)
  await writes.more(40)
  await writes.stop()
  expect(new Set(writes.failures.map(({ code }) => code))).toEqual(new Set(['lost']))
  await expectNothingLost(nodes[0], url, writes.acknowledged)
})

test.each(['fast', 'immediate'])(
  'stopping PostgreSQL under load (%s) loses no acknowledged write, and the nodes recover alone',
  async (mode) => {
    const { nodes, url, start, stop } = await cluster()
    const statuses = (path) => Promise.all(nodes.map(async (node) => (await fetch(node.url + path)).status))
    const agent = await nodes[0].mcp(await nodes[0].key('--scope drive:read'))
    const writes = load(nodes)
    await writes.more(40)
    await stop(mode)
    await until(() => writes.failures.length >= 20)
    expect(await statuses('/ready')).toEqual([503, 503])
    expect(await statuses('/health')).toEqual([200, 200])
    await expect(agent.cmd('drive list')).rejects.toThrow('error unavailable')
    await start()
    await writes.more(40)
    await writes.stop()
    expect(new Set(writes.failures.map(({ code, retryable }) => `${code} ${retryable}`))).toEqual(
      new Set(['unavailable true']),
    )
    expect(await statuses('/ready')).toEqual([200, 200])
    expect(await agent.cmd('drive read file-1')).toMatchObject({ isError: false })
    await expectNothingLost(nodes[1], url, writes.acknowledged)
  },
)
