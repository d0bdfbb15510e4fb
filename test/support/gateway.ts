import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { serve } from '@hono/node-server'
import { createGateway } from 'verbgate'
import { afterAll, onTestFinished, TestRunner } from 'vitest'
import { nodeMountHost } from '../../src/hosts/node/mounts.ts'
import { builtIn, hosted } from '../../src/hosts/resources.ts'
import { clientOf } from './client.ts'
import { newStore } from './stores.ts'

/** Gateways that share a store must share this too. */
export const MASTER_KEY = '01'.repeat(32)

const leftOpen = new Set<() => Promise<void>>()
afterAll(async () => {
  for (const close of leftOpen) await close()
})

/** A set-up gateway on a loopback port. It closes with the test that started it, or else with the file. */
export async function startGateway({ resources = [], ...options } = {}) {
  const inTest = TestRunner.getCurrentTest() !== undefined
  const folder = mkdtempSync(join(tmpdir(), 'verbgate-'))
  const store = options.store ?? (await newStore(folder))
  const all = [...builtIn, ...hosted(nodeMountHost(folder, { VERBGATE_MASTER_KEY: MASTER_KEY }))]
  const others = all.filter(({ name }) => !resources.some((own) => own.name === name))
  const served = [...others, ...resources]
  const gateway = createGateway({
    allowedHosts: ['127.0.0.1', 'localhost'],
    ...options,
    resources: served,
    store,
  })
  const server = serve({ fetch: gateway.fetch, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false })
  await once(server, 'listening')
  const client = clientOf(`http://127.0.0.1:${server.address().port}`, await gateway.setUp())

  async function close() {
    if (!leftOpen.delete(close)) return
    await client.disconnect()
    await gateway.close()
    server.close()
    server.closeAllConnections()
    rmSync(folder, { recursive: true, force: true })
  }
  leftOpen.add(close)
  if (inTest) onTestFinished(close)
  return { ...client, gateway, store, resources: served, folder, close }
}
