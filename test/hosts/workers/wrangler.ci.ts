import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { newMachine } from '../../support/cli.ts'
import { clientOf } from '../../support/client.ts'
import { ADMIN_KEY, KEYS } from '../sample.mjs'
import { dryRun, NODE_ONLY, newFolder, QUIET, ROOT, WRANGLER } from './support.ts'

const FREE_PLAN_KIB = 3 * 1024

test("the Worker builds within the free plan's size, with nothing that needs Node", async () => {
  const { kibibytes, packages } = await dryRun(ROOT)
  expect(kibibytes).toBeLessThan(FREE_PLAN_KIB)
  expect(packages).toContain('kysely')
  expect(packages.filter((name) => NODE_ONLY.includes(name))).toEqual([])
})

test('the CLI and MCP clients of both protocol lines work against wrangler dev', { timeout: 180_000 }, async () => {
  const machine = newMachine()
  const secrets = join(machine.home, 'secrets')
  const lines = Object.entries(KEYS).map(([name, value]) => `${name}=${value}\n`)
  writeFileSync(secrets, lines.join(''))
  const flags = ['--port', '0', '--inspector-port', '0', '--persist-to', newFolder(), '--env-file', secrets]
  const dev = machine.launch(process.execPath, [WRANGLER, 'dev', ...flags], { cwd: ROOT, env: QUIET })
  onTestFinished(() => dev.stop())
  const [, url] = await dev.printed(/Ready on (http:\/\/127\.0\.0\.1:\d+)/)

  await machine.ok(['login', url, '--key', '-'], { stdin: ADMIN_KEY })
  await machine.ok('drive write notes.md --content -', { stdin: 'TODO: ship' })
  const client = clientOf(url, machine.profile())
  onTestFinished(client.disconnect)
  for (const mode of ['auto', 'legacy']) {
    const agent = await client.mcp(undefined, { mode })
    expect((await agent.listTools()).tools.map(({ name }) => name)).toEqual(['cmd'])
    expect((await agent.cmd("drive grep 'TO+DO' --jq '.items[0].path'")).text).toBe('notes.md')
  }
  const agent = await client.mcp()
  expect((await agent.cmd('drive delete notes.md')).text).toMatch(/^error instructions_required/)
  expect((await agent.cmd('drive delete notes.md')).isError).toBe(false)
})
