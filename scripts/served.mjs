import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { Agent, request } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { buffer } from 'node:stream/consumers'

const BIN = join(import.meta.dirname, '../dist/verbgate.cjs')
const agent = new Agent({ keepAlive: true })

/** Posts JSON, and gives the bytes of a successful answer. */
export async function post(url, key, body) {
  const headers = { authorization: `Bearer ${key}`, 'content-type': 'application/json' }
  const [response] = await once(request(url, { method: 'POST', agent, headers }).end(JSON.stringify(body)), 'response')
  const bytes = await buffer(response)
  if (response.statusCode !== 200) throw new Error(`${JSON.stringify(body).slice(0, 200)} failed: ${bytes}`)
  return bytes
}

/** The built server, on a free port and with a home folder of its own. */
export async function served(env) {
  const home = mkdtempSync(join(tmpdir(), 'verbgate-'))
  const child = spawn(process.execPath, [BIN, 'serve', '--port', '0'], {
    env: { VERBGATE_HOME: home, ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  const closed = once(child, 'close')
  const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), closed])
  const [, url] = /listening on (\S+),/.exec(line) ?? []
  if (!url) throw new Error('The server did not start')
  process.once('exit', () => {
    child.kill('SIGKILL')
    rmSync(home, { recursive: true, force: true })
  })
  const stop = () => child.kill() && closed
  return { url, data: join(home, 'data'), stop }
}
