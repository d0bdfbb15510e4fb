import { command, excerpt, invalid, links, type Tx, z } from 'verbgate'
import { liveTree, makeFolders, requireFree, settle } from './changes.ts'
import { KIND, unindexFiles } from './indexing.ts'
import { ancestorsOf, checked, entryPath, isInside, join, nameOf, normalize, parentOf } from './paths.ts'
import { LIVE } from './tables.ts'
import { isFile, requireEntry, subtree } from './tree.ts'

const moved = z.object({ from: z.string(), path: z.string(), files: z.int() })

type Moved = z.output<typeof moved>

async function moveTo(tx: Tx, from: string, path: string): Promise<Moved> {
  const tree = liveTree(tx)
  const top = await requireEntry(tree, from)
  if (isInside(path, from)) throw invalid(`${excerpt(from)} cannot be moved into itself`)
  await requireFree(tx, path, 'Nothing is overwritten: choose another path, or delete that one first.')
  const entries = await subtree(tree, top)
  await unindexFiles(tx, entries)
  await settle(tx, entries, { trashId: LIVE, path: from }, path)
  const paths = new Map(entries.filter(isFile).map((file) => [file.path, path + file.path.slice(from.length)]))
  await links.move(tx, KIND, paths)
  const files = paths.size
  await tx.emit('drive.moved', path, { from, files })
  return { from, path, files }
}

const describeMove = ({ from, path }: Moved): string => `Moved ${from} to ${path}`

export const move = command({
  verb: 'move',
  aliases: ['mv'],
  summary: 'Move a file or folder with its versions, never overwriting',
  effect: 'write',
  input: z.object({
    path: entryPath('What to move'),
    to: z.string().min(1).describe('Its new path; or, if that is a folder or ends in /, where to put it'),
  }),
  positional: ['path', 'to'],
  output: moved,
  examples: ['drive move --path drafts/plan.md --to specs/'],
  run: ({ path, to }, context) =>
    context.write(async (tx) => {
      const target = checked(normalize(to))
      const into = target === '' || to.endsWith('/') || (await liveTree(tx).find(target))?.type === 'folder'
      return moveTo(tx, path, into ? join(target, nameOf(path)) : target)
    }),
  render: describeMove,
})

export const rename = command({
  verb: 'rename',
  summary: 'Give a file or folder another name, in the same folder',
  effect: 'write',
  input: z.object({
    path: entryPath('What to rename'),
    name: entryPath('Its new name').refine((name) => !name.includes('/'), 'cannot hold a /: use "drive move"'),
  }),
  positional: ['path', 'name'],
  output: moved,
  examples: ['drive rename --path specs/plan.md --name roadmap.md'],
  run: ({ path, name }, context) => context.write((tx) => moveTo(tx, path, join(parentOf(path), name))),
  render: describeMove,
})

export const createFolder = command({
  verb: 'create-folder',
  aliases: ['mkdir'],
  summary: 'Make a folder, and any that are missing above it',
  effect: 'write',
  input: z.object({ path: entryPath('The folder') }),
  positional: ['path'],
  output: z.object({ id: z.string(), path: z.string(), created: z.boolean() }),
  examples: ['drive create-folder --path specs/2027'],
  run: ({ path }, context) =>
    context.write(async (tx) => {
      const made = await makeFolders(tx, [path, ...ancestorsOf(path)])
      return { id: (await requireEntry(liveTree(tx), path)).id, path, created: made > 0 }
    }),
  render: ({ path, created }) => (created ? `Created ${path}/` : `${path}/ already exists`),
})
