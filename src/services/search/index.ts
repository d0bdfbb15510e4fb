import { excerpt, invalid } from '../../errors.ts'
import { sha256 } from '../../ids.ts'
import type { Context } from '../../registry/context.ts'
import type { Found } from '../../registry/resource.ts'
import { batches, insertAll } from '../../store/queries.ts'
import type { Db, Store } from '../../store/store.ts'
import { readableKinds } from '../things.ts'
import { documentTerms, queryTerms } from './terms.ts'

export interface SearchDocument {
  kind: string
  /** What the resource calls the thing: an id or a path. */
  ref: string
  title: string
  /** Its first `INDEXED_CHARS` characters are indexed. */
  body: string
}

export interface SearchQuery {
  text: string
  /** By default, every kind that the caller may read. */
  kinds?: readonly string[]
  /** Only the things whose ref starts with this. */
  prefix?: string
  /** By default `all` of the words. */
  match?: 'all' | 'any'
  limit: number
}

export interface SearchHit extends Found {
  kind: string
  score: number
}

export interface Similar {
  hits: SearchHit[]
  /** Null if meaning counted in full. Otherwise a sentence for the user, which says why it did not. */
  fallback: string | null
}

export const INDEXED_CHARS = 1_000_000
/** Keeps a row within what a Durable Object and a PostgreSQL `tsvector` can hold. */
const STORED_TERMS_BYTES = 600_000
const QUERY_TERMS = 64
const CANDIDATES = 2000

/** One term that stands for a kind of thing in a workspace. */
const shelfOf = (workspaceId: string, kind: string): string => `s${sha256(`${workspaceId} ${kind}`).slice(0, 20)}`

function stored(text: string): string {
  const terms = documentTerms(text.slice(0, INDEXED_CHARS))
  const whole = terms.join(' ')
  if (Buffer.byteLength(whole) <= STORED_TERMS_BYTES) return whole
  const cut = Buffer.from([...new Set(terms), ''].join(' ')).toString('utf8', 0, STORED_TERMS_BYTES)
  return cut.slice(0, cut.lastIndexOf(' '))
}

export async function unindex(tx: Db, workspaceId: string, kind: string, refs: readonly string[]): Promise<void> {
  const shelf = shelfOf(workspaceId, kind)
  for (const batch of batches(refs)) {
    await tx.deleteFrom('search_documents').where('shelf', '=', shelf).where('ref', 'in', batch).execute()
  }
}

export async function index(tx: Db, workspaceId: string, documents: readonly SearchDocument[]): Promise<void> {
  for (const kind of new Set(documents.map((document) => document.kind))) {
    const shelf = shelfOf(workspaceId, kind)
    const rows = documents
      .filter((document) => document.kind === kind)
      .map(({ ref, title, body }) => ({ shelf, kind, ref, title: stored(title), body: stored(body) }))
    await unindex(
      tx,
      workspaceId,
      kind,
      rows.map(({ ref }) => ref),
    )
    await insertAll(tx, 'search_documents', rows)
  }
}

export async function search(store: Store, context: Context, query: SearchQuery): Promise<SearchHit[]> {
  const readable = readableKinds(context)
  const kinds = query.kinds ?? [...readable.keys()]
  const unknown = kinds.find((kind) => !readable.has(kind))
  if (unknown !== undefined) {
    throw invalid(`this key cannot search ${excerpt(unknown)}`, `It can search: ${[...readable.keys()].join(', ')}.`)
  }
  const terms = queryTerms(query.text.slice(0, 10_000)).slice(0, QUERY_TERMS)
  if (terms.length === 0 || kinds.length === 0) return []

  const shelves = kinds.map((kind) => shelfOf(context.workspace.id, kind))
  const matches = await store.search.query(context.db, {
    shelves,
    prefix: query.prefix,
    terms,
    match: query.match ?? 'all',
    limit: CANDIDATES,
  })
  const hits: SearchHit[] = []
  // Some matches may be hidden from this caller, so they are shown a batch at a time until the page is full.
  for (const batch of batches(matches, Math.min(query.limit, 90))) {
    if (hits.length >= query.limit) break
    for (const kind of new Set(batch.map((match) => match.kind))) {
      const scores = new Map(batch.filter((match) => match.kind === kind).map(({ ref, score }) => [ref, score]))
      const shown = (await readable.get(kind)?.show([...scores.keys()], query.text, context)) ?? []
      hits.push(...shown.map((found) => ({ kind, ...found, score: scores.get(found.ref) ?? 0 })))
    }
  }
  return hits.sort((a, b) => b.score - a.score).slice(0, query.limit)
}

export async function similar(store: Store, context: Context, query: SearchQuery): Promise<Similar> {
  const hits = await search(store, context, { match: 'any', ...query })
  return { hits, fallback: 'Ranked by keywords: no embedding model is configured.' }
}
