// What the drive's verbs cost in a workspace of many files. CPU time includes the worker threads.
import { createGateway } from 'verbgate'
import { drive } from 'verbgate/resources/drive'
import { sqlite } from 'verbgate/stores/sqlite'

const FILES = 20_000

const gateway = createGateway({ resources: [drive], store: sqlite(':memory:') })
const { adminKey: key } = await gateway.setUp()

async function run(line, stdin) {
  const { error } = await gateway.run(line, { key, stdin, workspace: '/me/main' })
  if (error) throw error
}

async function cpuMs(work) {
  const before = process.cpuUsage()
  await work()
  const { user, system } = process.cpuUsage(before)
  return (user + system) / 1000
}

const textOf = (file) =>
  Array.from({ length: 20 }, (_, line) => `export const value${line} = compute(${file}, 'item ${line}')\n`).join('')

const writing = await cpuMs(async () => {
  for (let file = 0; file < FILES; file++)
    await run(`drive write src/${file % 100}/${file}.ts --content -`, textOf(file))
})
await run('drive grep warm src/0')
await run('instructions drive')

console.log(`| In ${FILES} files of about 1 KB | CPU ms |\n| --- | --- |`)
console.log(`| \`drive write\`, each | ${(writing / FILES).toFixed(2)} |`)
for (const line of [
  'drive list src/50',
  "drive glob '**/19999.ts'",
  'drive grep absent',
  'drive grep absent --ignore-case',
  "drive grep 'compute.[0-9]{6}'",
  'drive text-search 19999',
  'drive text-search compute --path src/7',
  'drive move src lib',
  'drive delete lib --recursive',
]) {
  console.log(`| \`${line}\` | ${(await cpuMs(() => run(line))).toFixed(0)} |`)
}
await gateway.close()
