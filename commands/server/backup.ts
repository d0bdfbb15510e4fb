import { type Background, type Command, CommandError, command, invalid, reply, writeBackup, z } from 'verbgate'

const USAGE = 'verbgate server backup --as-me > verbgate.backup'

export const backup = (node: () => Background): Command =>
  command({
    verb: 'backup',
    summary: 'Stream a snapshot of the whole installation into a file',
    details: `For the CLI: ${USAGE}. Secrets stay encrypted in it, so keep the master key too.`,
    effect: 'read',
    input: z.object({}),
    output: z.object({ tables: z.number() }),
    examples: ['server backup'],
    async run(_, context) {
      const { store, signal } = node()
      if (!store.snapshot) {
        throw new CommandError('unavailable', `a ${store.kind} store cannot be backed up from here`, {
          hint: "Use its host's own backups.",
        })
      }
      if (!context.output.streams)
        throw invalid('a backup is a stream of bytes, and this call takes text', `Run: ${USAGE}`)
      await context.flushAudit()
      const snapshot = await store.snapshot()
      const bytes = writeBackup(snapshot, signal)
      return reply(
        { tables: snapshot.tables.length },
        { download: { mimeType: 'application/gzip', bytes: () => bytes } },
      )
    },
  })
