import { execFile } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { afterAll, onTestFinished } from 'vitest'
import { clientOf } from '../../support/client.ts'
import { startWorkerd, TOOLS } from '../../support/workerd.ts'
import { ADMIN_KEY, KEYS } from '../sample.mjs'

export const ROOT = join(import.meta.dirname, '../../..')
export const WRANGLER = join(TOOLS, 'node_modules/wrangler/bin/wrangler.js')

const scratch = mkdtempSync(join(tmpdir(), 'verbgate-workers-'))
afterAll(() => rmSync(scratch, { recursive: true, force: true }))

export const newFolder = () => mkdtempSync(join(scratch, 'f'))

/** Keeps wrangler from calling home. Hiding the banner also stops its check for updates. */
export const QUIET = {
  WRANGLER_SEND_METRICS: 'false',
  WRANGLER_SEND_ERROR_REPORTS: 'false',
  WRANGLER_HIDE_BANNER: 'true',
  WRANGLER_LOG_PATH: scratch,
  CLOUDFLARE_CF_FETCH_ENABLED: 'false',
}

/** Runs `wrangler deploy --dry-run` in a project. Gives the build's folder, its gzipped size and the packages in it. */
export async function dryRun(cwd: string) {
  const build = newFolder()
  const metafile = join(newFolder(), 'meta.json')
  const args = [WRANGLER, 'deploy', '--dry-run', '--outdir', build, '--metafile', metafile]
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd, env: { ...process.env, ...QUIET } })
  const sources = Object.values(JSON.parse(readFileSync(metafile, 'utf8')).outputs).flatMap(({ inputs }) =>
    Object.keys(inputs),
  )
  const packages = sources.flatMap((path) => /.*node_modules\/((@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? [])
  return { build, kibibytes: Number(/gzip: ([\d.]+) KiB/.exec(stdout)[1]), packages }
}

/** A Worker for one test, with a client that holds the admin key. */
export async function run({ variables = KEYS, ...options } = {}) {
  const worker = await startWorkerd({ variables, ...options })
  const client = clientOf(worker.url, { adminKey: ADMIN_KEY })
  let stopped: Promise<void>
  const stop = () => (stopped ??= client.disconnect().then(worker.stop))
  onTestFinished(stop)
  return { ...client, stop }
}

export const NODE_ONLY = ['piscina', 'better-sqlite3', 'pg', 'undici', 'cross-spawn', '@hono/node-server']
