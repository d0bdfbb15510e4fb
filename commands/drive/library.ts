import { type Context, documentTerms, LIBRARY, libraryFiles, queryTerms, snippet } from 'verbgate'
import { ancestorsOf, isInside, parentOf } from './paths.ts'
import { type Item, ROOT, storedTree, type Tree } from './tree.ts'

export const inLibrary = (context: Context): boolean => context.workspace.id === LIBRARY.id

/** What the verbs that only read see in the command's workspace. */
export const treeOf = (context: Context): Tree =>
  inLibrary(context) ? libraryTree(context) : storedTree(context.db, context.workspace.id)

function libraryTree({ catalog }: Context): Tree {
  const items = new Map<string, Item>()
  for (const { path, text, resource } of libraryFiles(catalog)) {
    const data = Buffer.from(text)
    items.set(path, { ...ROOT, path, type: 'text', version: 1, size: data.length, data, teaches: resource })
    for (const folder of ancestorsOf(path)) items.set(folder, { ...ROOT, path: folder })
  }
  return {
    find: async (path) => items.get(path),
    list: async (folder, { recursive, after = '', limit }) =>
      [...items.values()]
        .filter(({ path }) => path > after && (recursive ? isInside(path, folder) : parentOf(path) === folder))
        .sort((a, b) => (a.path < b.path ? -1 : 1))
        .slice(0, limit),
  }
}

/** The library is small and is in no index, so it is read through. */
export function searchLibrary(
  { catalog }: Context,
  query: string,
  match: 'all' | 'any',
): { ref: string; snippet: string }[] {
  const wanted = queryTerms(query)
  return libraryFiles(catalog)
    .map(({ path, text }) => ({
      path,
      text,
      found: documentTerms(`${path} ${text}`).filter((t) => wanted.includes(t)),
    }))
    .filter(({ found }) => found.length > 0 && (match === 'any' || new Set(found).size === wanted.length))
    .sort((a, b) => b.found.length - a.found.length)
    .map(({ path, text }) => ({ ref: path, snippet: snippet(text, query) }))
}
