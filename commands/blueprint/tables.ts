import type { Migration } from 'verbgate'

export const VISIBILITIES = ['private', 'unlisted', 'public'] as const

declare module 'verbgate' {
  interface Tables {
    /** They belong to a person, not to a workspace. */
    blueprints: {
      id: string
      owner_id: string
      owner: string
      /** The workspace that it was saved from. */
      source_id: string
      title: string
      description: string
      visibility: (typeof VISIBILITIES)[number]
      /** 1 if it is private and its plan was not open to the workspace. Its forks then start private. */
      confidential: number
      tasks: number
      created_at: number
    }
    /** A row for each task, in tree order, since a whole tree may be more than a row can hold. */
    blueprint_tasks: { blueprint: string; position: number; parent: number | null; node: string }
  }
}

export const migrations: Migration[] = [
  async ({ table, index }) => {
    await table(
      'blueprints',
      {
        id: 'text',
        owner_id: 'text',
        owner: 'text',
        source_id: 'text',
        title: 'text',
        description: 'text',
        visibility: 'text',
        confidential: 'integer',
        tasks: 'integer',
        created_at: 'integer',
      },
      ['id'],
    )
    await index('blueprints', ['owner_id'])
    await table('blueprint_tasks', { blueprint: 'text', position: 'integer', parent: 'integer?', node: 'text' }, [
      'blueprint',
      'position',
    ])
  },
]
