import type { Migration } from 'verbgate'

/** Content that is stored. It is `text` if it is valid UTF-8. */
export interface Body {
  type: 'text' | 'binary'
  size: number
  blob_id: string
}

/** A file or a folder. A folder has no content, and the version 0. */
export interface Entry extends Omit<Body, 'type'> {
  id: string
  path: string
  type: Body['type'] | 'folder'
  version: number
  updated_at: number
}

/** The `trash_id` of what has not been deleted. */
export const LIVE = ''

declare module 'verbgate' {
  interface Tables {
    /** Every folder above an entry has a row too, but for the root, whose path is ''. */
    drive_entries: Entry & { workspace_id: string; trash_id: string; parent: string }
    drive_versions: Body & { file_id: string; version: number; sha256: string; actor: string; created_at: number }
    /** One deletion. The entries that it took keep their paths, and have its id as their `trash_id`. */
    drive_trash: { workspace_id: string; id: string; path: string; files: number; actor: string; deleted_at: number }
  }
}

export const migrations: readonly Migration[] = [
  async ({ table, index }) => {
    const body = { type: 'text', size: 'integer', blob_id: 'text' } as const
    const place = { workspace_id: 'text', trash_id: 'text', path: 'text' } as const
    await table(
      'drive_entries',
      { ...place, parent: 'text', id: 'text', version: 'integer', ...body, updated_at: 'integer' },
      Object.keys(place),
    )
    await index('drive_entries', ['workspace_id', 'trash_id', 'parent', 'path'])
    await table(
      'drive_versions',
      { file_id: 'text', version: 'integer', ...body, sha256: 'text', actor: 'text', created_at: 'integer' },
      ['file_id', 'version'],
    )
    await table(
      'drive_trash',
      { workspace_id: 'text', id: 'text', path: 'text', files: 'integer', actor: 'text', deleted_at: 'integer' },
      ['workspace_id', 'id'],
    )
  },
]
