import type { Migration } from 'verbgate'

declare module 'verbgate' {
  interface Tables {
    /** `key` is the title as `keyOf` folds it. `tags` has a space on both sides of each. */
    memory_notes: {
      workspace_id: string
      key: string
      title: string
      tags: string
      version: number
      updated_at: number
      deleted_at: number | null
    }
    memory_note_versions: {
      workspace_id: string
      key: string
      version: number
      tags: string
      author: string
      created_at: number
      content: string
    }
    /** Episodes and facts. Rows never change: what has been replaced is worked out from the later ones. */
    memories: {
      id: string
      workspace_id: string
      /** Sorts by when it was learned. */
      position: string
      /** A fact's subject and predicate, folded; '' for an episode. */
      topic: string
      subject: string
      predicate: string
      /** A fact's value, or an episode's text. */
      value: string
      /** The thing that it was learned from, as `<kind>:<ref>`, or ''. Only those who may see that see this. */
      source: string
      author: string
      valid_from: number
      valid_until: number | null
    }
  }
}

export const migrations: Migration[] = [
  async ({ table, index }) => {
    await table(
      'memory_notes',
      {
        workspace_id: 'text',
        key: 'text',
        title: 'text',
        tags: 'text',
        version: 'integer',
        updated_at: 'integer',
        deleted_at: 'integer?',
      },
      ['workspace_id', 'key'],
    )
    await index('memory_notes', ['workspace_id', 'updated_at'])
    await table(
      'memory_note_versions',
      {
        workspace_id: 'text',
        key: 'text',
        version: 'integer',
        tags: 'text',
        author: 'text',
        created_at: 'integer',
        content: 'text',
      },
      ['workspace_id', 'key', 'version'],
    )
    await table(
      'memories',
      {
        id: 'text',
        workspace_id: 'text',
        position: 'text',
        topic: 'text',
        subject: 'text',
        predicate: 'text',
        value: 'text',
        source: 'text',
        author: 'text',
        valid_from: 'integer',
        valid_until: 'integer?',
      },
      ['id'],
    )
    await index('memories', ['workspace_id', 'topic', 'valid_from'])
    await index('memories', ['workspace_id', 'position'])
  },
]

/** Names that differ only in case, spacing or how an accent is encoded are one name. */
export const keyOf = (name: string): string => name.normalize('NFC').trim().replace(/\s+/g, ' ').toLowerCase()
