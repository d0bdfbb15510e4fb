// A resource of your own. Serve it with: verbgate serve --config examples/bookmarks.mjs
import { command, resource, z } from 'verbgate'

const add = command({
  verb: 'add',
  summary: 'Save a link',
  effect: 'write',
  input: z.object({ url: z.url().describe('The address of the page') }),
  positional: ['url'],
  examples: ['bookmark add https://example.com'],
  run: ({ url }, context) =>
    context.write(async ({ db, workspaceId }) => {
      const insert = db.insertInto('bookmarks').values({ workspace_id: workspaceId, url })
      await insert.onConflict((clash) => clash.doNothing()).execute()
      return { saved: url }
    }),
})

const list = command({
  verb: 'list',
  summary: 'List the saved links',
  effect: 'read',
  input: z.object({}),
  run: async (_, { db, workspace }) => ({
    items: await db.selectFrom('bookmarks').select('url').where('workspace_id', '=', workspace.id).execute(),
    next: null,
  }),
})

const clear = command({
  verb: 'clear',
  summary: 'Forget every link',
  effect: 'destructive',
  input: z.object({}),
  run: (_, context) =>
    context.write(async ({ db, workspaceId }) => {
      const result = await db.deleteFrom('bookmarks').where('workspace_id', '=', workspaceId).executeTakeFirst()
      return { forgotten: Number(result.numDeletedRows) }
    }),
})

export default resource({
  name: 'bookmark',
  summary: 'Links worth keeping',
  playbook: 'Clearing cannot be undone. Run "bookmark list" first, and keep what is still wanted.',
  commands: [add, list, clear],
  migrations: [({ table }) => table('bookmarks', { workspace_id: 'text', url: 'text' }, ['workspace_id', 'url'])],
})
