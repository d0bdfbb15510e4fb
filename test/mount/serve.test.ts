import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { newMachine } from '../support/cli.ts'
import { isRunning, nodeCommand, ODD_SERVER, SOON } from './support.ts'

test('a killed gateway leaves no child or grandchild, and the next one starts none until it is called', async () => {
  const machine = newMachine()
  const server = await machine.serve()
  await machine.ok(`mount add odd ${nodeCommand(ODD_SERVER)} --as-me`)
  const pids = JSON.parse(await machine.ok('odd fork'))
  expect(pids.filter(isRunning)).toHaveLength(2)
  await server.stop('SIGKILL')
  await vi.waitFor(() => expect(pids.filter(isRunning)).toEqual([]), SOON)

  await machine.serve()
  expect(await machine.ok('help odd lookup')).toContain('--pin')
  expect(JSON.parse(await machine.ok('mount status odd --json'))).toMatchObject({ state: 'idle', connections: 0 })
  expect((await machine.ok('odd list-logs')).trimEnd()).toBe('none')
})

test('no credential is on disk in the clear, and a wrong master key refuses to start', async () => {
  const machine = newMachine()
  const server = await machine.serve()
  await machine.ok('utility secret-set TOKEN --value - --as-me', { stdin: 'plain-secret\n' })
  await machine.ok(`mount add odd ${nodeCommand(ODD_SERVER)} --env LITERAL=plain-literal --as-me`)
  await server.stop()
  const data = join(machine.home, '.verbgate/data')
  for (const file of readdirSync(data))
    expect(readFileSync(join(data, file), 'latin1')).not.toMatch(/plain-(secret|literal)/)
  expect(statSync(join(data, 'master.key')).mode & 0o777).toBe(0o600)

  for (const [key, cause] of [
    ['ab'.repeat(32), 'the master key is not the one'],
    ['hunter2', '64 hex digits'],
  ]) {
    const { status, stderr } = await machine.run('serve --port 0', { env: { VERBGATE_MASTER_KEY: key } })
    expect(status).not.toBe(0)
    expect(stderr).toContain(cause)
  }
  await machine.serve([], { env: { VERBGATE_MASTER_KEY: readFileSync(join(data, 'master.key'), 'utf8').trim() } })
  expect(await machine.ok('odd env')).toContain('plain-literal')
})
