// Stores an installation as this release writes it, for test/hosts/formats.test.ts to open from now on. Run it, with
// the next number, for each release that adds a migration: npm run build && node scripts/make-fixture.mjs 2
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { BIN, ENV, post, start, stopAll } from '../bench/support/servers.mjs'
import { ADMIN_KEY, fill, KEYS, portrait } from '../test/hosts/sample.mjs'

const [format] = process.argv.slice(2)
if (!/^\d+$/.test(format)) throw new Error('usage: node scripts/make-fixture.mjs FORMAT-NUMBER')

const server = await start(BIN, (address) => ['serve', ...address], KEYS)
const run = (cmd, stdin) => post(server.url, ADMIN_KEY, { cmd, stdin })
const ok = async (cmd, { stdin } = {}) => (await run(cmd, stdin)).text()
let files
try {
  const expected = { keys: await fill({ ok }), answers: await portrait({ ok }) }
  const backup = Buffer.from(await (await run('server backup')).arrayBuffer())
  await server.stop()
  files = {
    'verbgate.db.gz': gzipSync(readFileSync(join(ENV.HOME, '.verbgate/data/verbgate.db'))),
    'verbgate.backup': backup,
    'expected.json.gz': gzipSync(JSON.stringify(expected, null, 2)),
  }
} finally {
  await stopAll()
}

const folder = join(import.meta.dirname, `../test/hosts/formats/${format}`)
mkdirSync(folder, { recursive: true })
for (const [name, bytes] of Object.entries(files)) writeFileSync(join(folder, name), bytes)
console.log(`Wrote ${folder}`)
