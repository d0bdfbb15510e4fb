import { once } from 'node:events'
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { expect, onTestFinished, test } from 'vitest'
import { newMachine } from '../support/cli.ts'
import { withServer } from './support.ts'

async function otherServer(handle) {
  const server = createServer(handle).listen(0, '127.0.0.1')
  onTestFinished(() => void server.close())
  await once(server, 'listening')
  return `http://127.0.0.1:${server.address().port}`
}

test("login with a person's key makes an agent's key for everyday calls, and logout forgets both", async () => {
  const { server, profile } = await withServer()
  const laptop = newMachine()
  expect(await laptop.run(['login', server.url, '--key', 'vg_wrong'])).toMatchObject({ status: 3 })
  expect(existsSync(laptop.profilePath)).toBe(false)

  await laptop.ok(['login', `${server.url}/mcp`, '--key', '-'], { stdin: `\uFEFF${profile().personKey}\r\n` })
  expect(statSync(laptop.profilePath).mode & 0o777).toBe(0o600)
  expect(JSON.parse(await laptop.ok('status --json'))).toMatchObject({ server: server.url, kind: 'agent' })
  expect(await laptop.ok('probe where --as-me')).toMatch('person /me/main')

  await laptop.ok('logout')
  expect(readFileSync(laptop.profilePath, 'utf8')).not.toMatch('vg_')
  expect(await laptop.run('status')).toMatchObject({ status: 11 })
})

test('an invite is all that a new member needs, and works once', async () => {
  const host = await withServer()
  const [invite] = /http\S+#[\w.-]+/.exec(await host.ok('--as-me workspace invite --role member'))
  const guest = newMachine()
  expect(await guest.ok(['login', '--invite', invite, '--name', 'ada'])).toMatch('as ada, in /me/main')
  expect(await guest.ok('probe where')).toMatch('agent /me/main')
  expect(await guest.ok('status --as-me')).toMatch('actor: ada')
  expect(await newMachine().run(['login', '--invite', invite, '--name', 'bob'])).toMatchObject({ status: 3 })
})

test("the profile's keys go to no other server, and login does not replace a person's key unasked", async () => {
  const { run, profile } = await withServer()
  const requests = []
  const url = await otherServer((request, response) => response.end(String(requests.push(request.url))))
  const before = profile()
  for (const line of ['probe where', 'probe where --as-me']) {
    expect(await run(line, { env: { VERBGATE_URL: url } })).toMatchObject({ status: 3 })
  }
  expect(await run(['login', url, '--key', 'k'])).toMatchObject({ status: 6, stderr: expect.stringMatching('--yes') })
  expect(requests).toEqual([])
  expect(profile()).toEqual(before)
})

test.each([
  ['a proxy error', (response) => response.writeHead(502).end('Bad gateway'), 'HTTP 502'],
  ['a sign-in page', (response) => response.writeHead(200, { 'content-type': 'text/html' }).end('<p>'), 'HTTP 200'],
  ['a redirect', (response) => response.writeHead(308, { location: '/new' }).end(), 'redirects to /new'],
  ['half an answer', (response) => response.write('half', () => response.destroy()), 'may have run'],
])('%s is a failure that says what happened', async (_, answer, message) => {
  const env = { VERBGATE_URL: await otherServer((_, response) => answer(response)), VERBGATE_API_KEY: 'k' }
  expect(await newMachine().run('drive list', { env })).toMatchObject({
    status: 11,
    stderr: expect.stringContaining(message),
  })
})

test('a profile saved by a Windows editor works, and a broken one is named without its keys', async () => {
  const { ok, run, profilePath } = await withServer()
  const text = readFileSync(profilePath, 'utf8')
  writeFileSync(profilePath, `\uFEFF${text.replaceAll('\n', '\r\n')}`)
  expect(await ok('probe where')).toMatch('agent')
  writeFileSync(profilePath, text.replace('"vg_', 'vg_'))
  const { status, stderr } = await run('probe where')
  expect([status, stderr.includes(profilePath), stderr.includes('vg_')]).toEqual([2, true, false])
})
