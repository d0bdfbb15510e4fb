import { command, type Db, excerpt, isoTime, notFound, offsetOf, page, pageOf, paging, quote, z } from 'verbgate'
import { addVersion, checkVersion, ifVersion, liveTree, saved, selectVersions } from './changes.ts'
import { treeOf } from './library.ts'
import { filePath } from './paths.ts'
import { contents, present, view } from './read.ts'
import type { Entry } from './tables.ts'
import { requireFile } from './tree.ts'
import { describeSave } from './wording.ts'

const which = z.object({ path: filePath, version: z.int().min(1).describe('A number from "drive versions"') })

async function requireVersion(db: Db, file: Entry, version: number) {
  const row = await selectVersions(db, file).where('version', '=', version).executeTakeFirst()
  if (row) return row
  throw notFound(`${excerpt(file.path)} has no version ${version}`, `drive versions ${quote(file.path)}`)
}

export const versions = command({
  verb: 'versions',
  aliases: ['history'],
  summary: "List a file's versions, newest first",
  effect: 'read',
  input: z.object({ path: filePath, ...paging(20) }),
  positional: ['path'],
  output: pageOf(z.object({ version: z.int(), size: z.int(), by: z.string(), at: z.string() })),
  examples: ['drive versions --path notes/todo.md'],
  async run({ path, limit, cursor }, context) {
    const file = await requireFile(treeOf(context), path)
    const rows = await selectVersions(context.db, file)
      .where('version', '<', offsetOf(cursor) || file.version + 1)
      .orderBy('version', 'desc')
      .limit(limit + 1)
      .execute()
    return page(
      rows,
      limit,
      (last) => String(last.version),
      ({ version, size, actor, created_at }) => ({ version, size, by: actor, at: isoTime(created_at) }),
    )
  },
})

export const version = command({
  verb: 'version',
  summary: 'Read a file as it was at one version',
  effect: 'read',
  input: which.extend(view.shape),
  positional: ['path', 'version'],
  output: contents,
  examples: ['drive version --path notes/todo.md --version 1'],
  async run(input, context) {
    const file = await requireFile(treeOf(context), input.path)
    return present(context, { ...file, ...(await requireVersion(context.db, file, input.version)), data: null }, input)
  },
})

export const restoreVersion = command({
  verb: 'restore-version',
  summary: 'Bring back an earlier version of a file, as a new one',
  effect: 'write',
  input: which.extend({ ifVersion }),
  positional: ['path', 'version'],
  output: saved,
  examples: ['drive restore-version --path notes/todo.md --version 1'],
  run: ({ path, version, ifVersion }, context) =>
    context.write(async (tx) => {
      const file = await requireFile(liveTree(tx), path)
      checkVersion(path, file, ifVersion)
      const { type, size, blob_id, sha256 } = await requireVersion(tx.db, file, version)
      return addVersion(tx, path, file, { type, size, blob_id }, sha256)
    }),
  render: describeSave,
})
