import type { Kysely } from 'kysely'
import type { Tables } from './tables.ts'

export type Db = Kysely<Tables>

export type ColumnType = 'text' | 'integer' | 'real' | 'blob'

/** A database, with all that differs from one kind to another. Everything else is written once, against `db`. */
export interface Store {
  readonly kind: string
  /** Several machines may use it at once. */
  readonly clustered?: boolean
  readonly db: Db
  /** The SQL for each column type. Text sorts by its bytes, and integers have 64 bits. */
  readonly columnTypes: Readonly<Record<ColumnType, string>>
  readonly search: SearchIndex
  /** By default, an exact scan. */
  readonly vectors?: VectorIndex
  /** Makes the transaction `tx` the only one that holds `name`, until it ends. */
  lock(tx: Db, name: string): Promise<void>
  /** For backups. A store that cannot hold a view still while others write has none. */
  snapshot?(): Promise<Snapshot>
  close(): Promise<void>
}

/** Every table as it stood at one moment. It holds no writer up. */
export interface Snapshot {
  /** Without what the store derives for itself: its indexes, its vectors, and the ids that it assigns. */
  tables: readonly SnapshotTable[]
  close(): Promise<void>
}

export interface SnapshotTable {
  name: string
  columns: readonly string[]
  /** One table is read at a time. */
  rows(): AsyncIterable<Record<string, unknown>> | Iterable<Record<string, unknown>>
}

/** A full-text index over the table `search_documents`, whose rows hold ready-made terms. */
export interface SearchIndex {
  /** Creates the table and whatever keeps the index in step with it. */
  create(tx: Db): Promise<void>
  /** The best matches first. */
  query(db: Db, query: IndexQuery): Promise<IndexMatch[]>
}

export interface IndexQuery {
  /** A document must be on one of these shelves, each a kind of thing in a workspace. */
  shelves: readonly string[]
  /** Its ref must start with this. */
  prefix?: string
  terms: readonly string[]
  match: 'all' | 'any'
  limit: number
}

export interface IndexMatch {
  kind: string
  ref: string
  score: number
}

/** Finds the nearest rows of the table `search_vectors`. Every vector has length 1. */
export interface VectorIndex {
  /** Readies the table, which is empty, for vectors of this size. */
  prepare(tx: Db, dimensions: number): Promise<void>
  /** A vector as its column takes it. */
  encode(vector: Float32Array): Uint8Array | string
  /** The best matches first, scored by cosine. */
  nearest(db: Db, query: VectorQuery): Promise<IndexMatch[]>
}

export interface VectorQuery extends Pick<IndexQuery, 'shelves' | 'prefix' | 'limit'> {
  vector: Float32Array
}
