import { copyFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import { listen } from '../../mount/support.ts'
import { dryRun, NODE_ONLY, newFolder, ROOT, run } from './support.ts'

let build: string
let packages: string[]

beforeAll(async () => {
  const project = newFolder()
  mkdirSync(join(project, 'node_modules'))
  symlinkSync(ROOT, join(project, 'node_modules/verbgate'))
  copyFileSync(join(import.meta.dirname, 'ledger.mjs'), join(project, 'worker.mjs'))
  const config = readFileSync(join(ROOT, 'wrangler.toml'), 'utf8')
  writeFileSync(join(project, 'wrangler.toml'), config.replace('src/hosts/worker.ts', 'worker.mjs'))
  ;({ build, packages } = await dryRun(project))
})

const names = async (worker) => (await worker.json('ledger list')).map(({ name }) => name)

test("a user's Worker that imports the package takes in nothing that needs Node", () => {
  expect(packages).toContain('fastest-levenshtein')
  expect(packages.filter((name) => NODE_ONLY.includes(name))).toEqual([])
})

test("concurrent requests neither see nor join another's open transaction", async () => {
  const worker = await run({ build })
  const good = Array.from({ length: 16 }, (_, at) => `good${at}`).sort()
  const seen = await Promise.all(
    good.map(async (name) => {
      const calls = [worker.fail(`ledger add bad-${name}`), worker.ok(`ledger add ${name}`), names(worker)]
      const [error, , listed] = await Promise.all(calls)
      expect(error.code).toBe('conflict')
      return listed
    }),
  )
  expect(good).toEqual(expect.arrayContaining(seen.flat()))
  expect(await names(worker)).toEqual(good)
})

test('nor do statements that were already on their way', async () => {
  const worker = await run({ build })
  expect(await worker.json('ledger race')).toEqual({ seen: [] })
  expect(await names(worker)).toEqual(['beside'])
})

test('an alarm runs scheduled work with no request, also after a restart', async () => {
  const called = []
  const { url } = await listen((request, response) => {
    called.push(request.url)
    response.end()
  })
  const storage = newFolder()
  const first = await run({ build, storage })
  await first.ok(`ledger remind ${url}/soon 300`)
  await expect.poll(() => called, { timeout: 20_000 }).toEqual(['/soon'])
  await first.ok(`ledger remind ${url}/later 4000`)
  await first.stop()
  expect(called).toEqual(['/soon'])
  await run({ build, storage })
  await expect.poll(() => called, { timeout: 30_000 }).toEqual(['/soon', '/later'])
})

test('work that states no bound is not started', async () => {
  const worker = await run({ build })
  expect(await worker.fail('ledger crunch')).toMatchObject({ code: 'unavailable', retryable: false })
})
