// A library user's Worker. Its resource holds transactions open and schedules work, for the tests to watch.
import { command, conflict, resource, z } from 'verbgate'
import { workspace } from 'verbgate/resources/workspace'
import { forward, gatewayObject } from 'verbgate/worker'

const entries = (db) => db.selectFrom('ledger').select('name').orderBy('name').execute()
const enter = (db, name) => db.insertInto('ledger').values({ name }).execute()

async function linger() {
  for (let turn = 0; turn < 500; turn++) await undefined
}

const verb = (name, effect, input, run) =>
  command({ verb: name, summary: name, effect, input: z.object(input), positional: Object.keys(input), run })

const ledger = resource({
  name: 'ledger',
  summary: 'Names',
  migrations: [({ table }) => table('ledger', { name: 'text' }, ['name'])],
  work: {
    call: {
      async run(url) {
        await fetch(url)
      },
    },
  },
  commands: [
    verb('list', 'read', {}, (_, { db }) => entries(db)),
    verb('add', 'write', { name: z.string() }, ({ name }, context) =>
      context.write(async ({ db }) => {
        await enter(db, name)
        await linger()
        if (name.startsWith('bad')) throw conflict('rolled back')
        return { name }
      }),
    ),
    // The runtime holds other requests back during a transaction, but not code that is already running.
    verb('race', 'write', {}, async (_, context) => {
      const { db } = context
      let beside
      const doomed = context.write(async (tx) => {
        await enter(tx.db, 'bad')
        beside = Promise.all([entries(db), enter(db, 'beside')])
        await linger()
        throw conflict('rolled back')
      })
      await doomed.catch(() => {})
      return { seen: (await beside)[0] }
    }),
    verb('remind', 'write', { url: z.string(), ms: z.int() }, ({ url, ms }, context) =>
      context.write(async (tx) => {
        await tx.schedule('call', { key: url, payload: url, at: tx.now + ms })
        return { url }
      }),
    ),
    verb('crunch', 'read', {}, (_, context) => context.offload({ name: 'crunch', load: async () => ({}) }, {})),
  ],
})

export const Gateway = gatewayObject(() => ({ resources: [workspace, ledger] }))

export default { fetch: forward }
