import { type Command, command, type Db, isoTime, type Store, VERSION, z } from 'verbgate'

export interface Node {
  store: Store
  startedAt: number
}

const OVERDUE_MS = 60_000

const counts = (db: Db, now: number) =>
  db.selectNoFrom(({ selectFrom, fn }) => {
    const count = fn.countAll<number>().as('count')
    return [
      selectFrom('accounts').select(count).where('kind', '=', 'person').where('disabled_at', 'is', null).as('people'),
      selectFrom('workspaces').select(count).as('workspaces'),
      selectFrom('keys')
        .select(count)
        .where('revoked_at', 'is', null)
        .where((is) => is.or([is('expires_at', 'is', null), is('expires_at', '>', now)]))
        .as('keys'),
      selectFrom('jobs').select(count).where('state', '=', 'running').where('lease_until', '>', now).as('runningJobs'),
      selectFrom('scheduled')
        .select(count)
        .where((is) => is.or([is('attempts', '>', 0), is('due_at', '<', now - OVERDUE_MS)]))
        .as('overdueWork'),
    ]
  })

const count = z.number().nullable()

export const status = (node: () => Node): Command =>
  command({
    verb: 'status',
    summary: 'Show the release, the store, and how much it holds',
    effect: 'read',
    input: z.object({}),
    output: z.object({
      version: z.string(),
      store: z.string(),
      started: z.string().describe('Of the node that answered'),
      people: count,
      workspaces: count,
      keys: count.describe('Neither revoked nor expired'),
      runningJobs: count,
      overdueWork: count.describe('Background work that has failed, or is over a minute late'),
    }),
    examples: ['server status'],
    async run(_, { db }) {
      const { store, startedAt } = node()
      const held = await counts(db, Date.now()).executeTakeFirstOrThrow()
      return { version: VERSION, store: store.kind, started: isoTime(startedAt), ...held }
    },
  })
