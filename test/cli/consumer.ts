// Compiled against the installed package by .ci/steps/10-install. Each expected error shows that a type is not `any`.
import { command, createCli, createGateway, resource, z } from 'verbgate'
import { drive } from 'verbgate/resources/drive'
import { sqlite } from 'verbgate/stores/sqlite'

declare module 'verbgate' {
  interface Tables {
    counters: { name: string; value: number }
  }
}

const read = command({
  verb: 'read',
  summary: 'Read a counter',
  effect: 'read',
  input: z.object({ name: z.string() }),
  output: z.object({ value: z.number() }),
  run(input, { db }) {
    // @ts-expect-error The input has no such property.
    input.title
    // @ts-expect-error There is no such table.
    db.selectFrom('nothing')
    return db.selectFrom('counters').select('value').where('name', '=', input.name).executeTakeFirstOrThrow()
  },
})

const counter = resource({ name: 'counter', summary: 'Counters', commands: [read] })
const gateway = createGateway({ name: 'acme', resources: [counter, drive], store: sqlite(':memory:') })

export const response: Response = await gateway.fetch(new Request('http://localhost/health'))
// @ts-expect-error An exit status is a number.
export const status: string = await createCli({ name: 'acme' }).run(['--version'])
