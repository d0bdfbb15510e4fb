// Stores an installation as this release writes it, for test/hosts/formats.test.ts to open from now on. Run it, with
// the next number, for each release that adds a migration: npm run build && node scripts/make-fixture.mjs 2
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { ADMIN_KEY, fill, KEYS, portrait } from '../test/hosts/sample.mjs'
import { post, served } from './served.mjs'

const [format] = process.argv.slice(2)
if (!/^\d+$/.test(format)) throw new Error('usage: node scripts/make-fixture.mjs FORMAT-NUMBER')

const server = await served(KEYS)
const run = (cmd, stdin) => post(`${server.url}/api/run`, ADMIN_KEY, { cmd, stdin, workspace: '/me/main' })
const ok = async (cmd, { stdin } = {}) => String(await run(cmd, stdin))
const expected = { keys: await fill({ ok }), answers: await portrait({ ok }) }
const backup = await run('server backup')
await server.stop()

const folder = join(import.meta.dirname, `../test/hosts/formats/${format}`)
mkdirSync(folder, { recursive: true })
writeFileSync(join(folder, 'verbgate.db.gz'), gzipSync(readFileSync(join(server.data, 'verbgate.db'))))
writeFileSync(join(folder, 'verbgate.backup'), backup)
writeFileSync(join(folder, 'expected.json.gz'), gzipSync(JSON.stringify(expected, null, 2)))
console.log(`Wrote ${folder}`)
