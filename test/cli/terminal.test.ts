import { spawnSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { BIN, newMachine } from '../support/cli.ts'
import { withServer } from './support.ts'

// The `script` of util-linux gives a command a real terminal.
const terminalTest = test.runIf(spawnSync('script', ['--version']).status === 0)

const onTerminal = ({ launch }, line) =>
  launch('script', ['-qec', line.replace('verbgate', `node ${BIN}`), '/dev/null'], { env: { TERM: 'xterm' } })

terminalTest('a table is aligned by the width of its characters, and control characters are shown', async () => {
  const machine = await withServer()
  const { stdout } = await onTerminal(machine, 'verbgate probe table').done
  expect(stdout).toBe('name         size\r\n用户         1\r\na-long-name  22\r\n')
  const escaped = await onTerminal(machine, String.raw`printf 'a\033[2Jb' | verbgate probe echo -`).done
  expect(escaped.stdout).toBe('a␛[2Jb\r\n')
})

terminalTest.each([
  ['y', 0, /[0-9a-f]{64}/],
  ['', 7, /nothing ran/],
])('the gate shows the playbook and takes the answer "%s", though stdin is a pipe', async (answer, status, output) => {
  const session = onTerminal(await withServer(), 'echo data | verbgate probe burn -')
  await session.printed(/Look before you leap[\s\S]*Go ahead\?/)
  session.child.stdin.write(`${answer}\r`)
  expect(await session.done).toMatchObject({ status, stdout: expect.stringMatching(output) })
})

terminalTest('a long transfer shows its progress', async () => {
  const line = '(head -c 1048576 /dev/zero; sleep 2; echo) | verbgate probe digest -'
  expect((await onTerminal(await withServer(), line).done).stdout).toMatch(/Sending 1\.0 MB.*[0-9a-f]{64}/s)
})

terminalTest('login asks for the key without showing it', async () => {
  const { server, profile } = await withServer()
  const session = onTerminal(newMachine(), `verbgate login ${server.url}`)
  await session.printed(/Key: /)
  session.child.stdin.write(`${profile().agentKey}\r`)
  const { stdout } = await session.done
  expect(stdout).toMatch('Logged in')
  expect(stdout).not.toMatch(profile().agentKey)
})
