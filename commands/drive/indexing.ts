import { type Kind, type Resource, snippet, type Tx } from 'verbgate'
import { loadHeads, runsOf } from './bodies.ts'
import { normalize } from './paths.ts'
import { type Item, isFile, selectEntries, storedTree } from './tree.ts'

export const KIND = 'file'

const INDEX_FOLDER = 'drive.index-folder'
const ROWS_AT_ONCE = 500

export async function indexFiles(tx: Tx, files: readonly Item[]): Promise<void> {
  const textOf = await loadHeads(tx.db, files)
  await tx.index(...files.map((file) => ({ kind: KIND, ref: file.path, title: file.path, body: textOf(file) })))
}

export const unindexFiles = (tx: Tx, entries: readonly Item[]): Promise<void> =>
  tx.unindex(
    KIND,
    entries.filter(isFile).map(({ path }) => path),
  )

/** Indexes the start of a folder now, and leaves any more to the background, so that a big one holds no lock for long. */
export async function indexFolder(tx: Tx, folder: string, after = ''): Promise<void> {
  const { db, workspaceId } = tx
  const entries = await storedTree(db, workspaceId).list(folder, { recursive: true, after, limit: ROWS_AT_ONCE })
  const [run = []] = runsOf(entries)
  await indexFiles(tx, run.filter(isFile))
  if (run.length === entries.length && entries.length < ROWS_AT_ONCE) return
  const rest: Rest = { workspaceId, folder, after: run.at(-1)?.path ?? after }
  await tx.schedule(INDEX_FOLDER, { key: JSON.stringify(rest), payload: rest })
}

interface Rest {
  workspaceId: string
  folder: string
  after: string
}

export const work: Resource['work'] = {
  [INDEX_FOLDER]: {
    run(payload, background) {
      const { workspaceId, folder, after } = payload as Rest
      return background.write(workspaceId, (tx) => indexFolder(tx, folder, after))
    },
  },
}

export const fileKind: Kind = {
  readBy: 'text-search',
  async show(refs, query, { db, workspace }) {
    const found = []
    for (const files of runsOf(await selectEntries(db, workspace.id).where('path', 'in', refs).execute())) {
      const textOf = await loadHeads(db, files)
      found.push(...files.map((file) => ({ ref: file.path, snippet: snippet(textOf(file), query) })))
    }
    return found
  },
  async resolve(typed, { db, workspace }) {
    const path = normalize(typed)
    const entry = await selectEntries(db, workspace.id).where('path', '=', path).executeTakeFirst()
    return entry && isFile(entry) ? path : undefined
  },
  hides: async () => [],
}
