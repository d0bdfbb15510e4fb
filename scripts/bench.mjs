// Runs the benchmarks that are named, or all of them, one after another.
import { execFileSync } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { join } from 'node:path'

const folder = join(import.meta.dirname, '../bench')
const all = readdirSync(folder).flatMap((file) => (file.endsWith('.mjs') ? file.slice(0, -'.mjs'.length) : []))

for (const name of process.argv.length > 2 ? process.argv.slice(2) : all) {
  console.log(`\n## ${name}\n`)
  execFileSync(process.execPath, [join(folder, `${name}.mjs`)], { stdio: 'inherit' })
}
