import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { createServer } from 'node:http'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { quote } from 'verbgate'
import { onTestFinished } from 'vitest'
import { startGateway } from '../support/gateway.ts'

export const ODD_SERVER = join(import.meta.dirname, 'odd-server.mjs')

export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'verbgate-mount-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return folder
}

export const nodeCommand = (...args) =>
  `--command ${quote(process.execPath)} ${args.map((arg) => `--arg=${quote(arg)}`).join(' ')}`

/** A gateway with the odd server mounted as `odd`, and a count of what reached that server. */
export async function withOdd(flags = '') {
  const gw = await startGateway()
  const journal = join(scratch(), 'journal')
  await gw.ok(`mount add odd ${nodeCommand(ODD_SERVER)} --env ${quote(`JOURNAL=${journal}`)} ${flags}`)
  const count = (entry) =>
    readFileSync(journal, 'utf8')
      .split('\n')
      .filter((line) => line === entry).length
  return { gw, count }
}

/** A zombie counts as gone: in a container, nothing may be there to collect it. */
export function isRunning(pid) {
  try {
    if (process.platform === 'linux') return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))
    return !execFileSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).startsWith('Z')
  } catch {
    return false
  }
}

/** Serves on loopback until the test ends, and keeps every request. */
export async function listen(handle) {
  const requests = []
  const server = createServer((request, response) => {
    requests.push(request)
    handle(request, response)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  const { port } = server.address()
  return { url: `http://127.0.0.1:${port}`, port, requests, server }
}

export const SOON = { timeout: 20_000 }
