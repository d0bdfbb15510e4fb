import { conflict, excerpt, forbidden, invalid } from '../errors.ts'
import { newId } from '../ids.ts'
import { prepared } from '../store/queries.ts'
import type { Db } from '../store/store.ts'
import type { Role } from '../store/tables.ts'
import { type Account, formerlyNamed } from './accounts.ts'
import { type Caller, LIBRARY, type Workspace } from './caller.ts'
import { highest } from './roles.ts'

const withRoles = (db: Db, personId: string) =>
  db
    .selectFrom('workspaces')
    .leftJoin('members as direct', (join) =>
      join.onRef('direct.space_id', '=', 'id').on('direct.person_id', '=', personId),
    )
    .leftJoin('members as org', (join) =>
      join.onRef('org.space_id', '=', 'owner_id').on('org.person_id', '=', personId),
    )
    .select(['id', 'path', 'catalog_version', 'description', 'direct.role as direct_role', 'org.role as org_role'])

const byPath = prepared((db, { personId, path }: { personId: string; path: string }) =>
  withRoles(db, personId).where('path', '=', path),
)

function workspaceFrom(row: Awaited<ReturnType<typeof byPath>>[number]): (Workspace & { description: string })[] {
  const role = highest(row.direct_role, row.org_role)
  const { id, path, description } = row
  return role ? [{ id, path, role, description, catalogVersion: row.catalog_version }] : []
}

/** `me/main` and `/Me/main/` are both `/me/main`. */
export const workspacePath = (text: string): string =>
  `/${text.trim().toLowerCase().split('/').filter(Boolean).join('/')}`

/** Every workspace that the caller can act in, by path. */
export async function workspacesOf(db: Db, caller: Caller): Promise<(Workspace & { description: string })[]> {
  const { home, key, person } = caller
  if (key.workspaceId !== null) {
    const row = await db
      .selectFrom('workspaces')
      .select('description')
      .where('id', '=', key.workspaceId)
      .executeTakeFirst()
    return home && row ? [{ ...home, ...row }] : []
  }
  const spaces = db.selectFrom('members').select('space_id').where('person_id', '=', person.id)
  const rows = await withRoles(db, person.id)
    .where((eb) => eb.or([eb('id', 'in', spaces), eb('owner_id', 'in', spaces)]))
    .orderBy('path')
    .execute()
  return rows.flatMap(workspaceFrom)
}

/** The workspace that `text` names, or named before its owner was renamed, if the caller can act there. */
export async function findWorkspace(db: Db, caller: Caller, text: string): Promise<Workspace | undefined> {
  const path = workspacePath(text)
  if (path === LIBRARY.path) return LIBRARY
  const found = await workspaceAt(db, caller, path)
  if (found) return found
  const [, owner = '', ...slug] = path.split('/')
  const renamed = await formerlyNamed(db, owner)
  return renamed && workspaceAt(db, caller, ['', renamed.name, ...slug].join('/'))
}

async function workspaceAt(db: Db, caller: Caller, path: string): Promise<Workspace | undefined> {
  if (caller.key.workspaceId !== null) return caller.home?.path === path ? caller.home : undefined
  return (await byPath(db, { personId: caller.person.id, path })).flatMap(workspaceFrom)[0]
}

/** Why the caller cannot act in the workspace that `text` names, or in none. It never says whether one exists. */
export async function noWorkspace(db: Db, caller: Caller, text: string | undefined): Promise<Error> {
  const paths = (await workspacesOf(db, caller)).map(({ path }) => path)
  const hint = paths.length ? `This key can use: ${paths.slice(0, 20).join(', ')}` : 'This key can use no workspace.'
  if (text === undefined) {
    return caller.key.workspaceId === null
      ? invalid('--workspace is required, as /owner/slug', hint)
      : forbidden('the person behind this key is no longer a member of its workspace', 'Ask for a new invite.')
  }
  const path = workspacePath(text)
  if (path.split('/').length === 3) return forbidden(`this key has no access to a workspace ${excerpt(path)}`, hint)
  const meant = paths.filter((candidate) => candidate.endsWith(path)).slice(0, 5)
  return invalid(
    `--workspace ${excerpt(text)} has no owner: qualify it, as ${meant.join(' or ') || '/owner/slug'}`,
    hint,
  )
}

/** A person owns their own workspace. An org's members hold their roles in all of its. */
export async function createWorkspace(
  tx: Db,
  owner: Account,
  slug: string,
  description = '',
): Promise<{ id: string; path: string }> {
  const made = { id: newId('ws'), path: `/${owner.name}/${slug}` }
  if (await tx.selectFrom('workspaces').select('id').where('path', '=', made.path).executeTakeFirst()) {
    throw conflict(`the workspace ${made.path} exists`, 'Choose another --slug.')
  }
  await tx
    .insertInto('workspaces')
    .values({ ...made, owner_id: owner.id, description, catalog_version: 0, created_at: Date.now() })
    .execute()
  if (owner.kind === 'person') await setRole(tx, made.id, owner.id, 'owner')
  return made
}

export async function setRole(tx: Db, spaceId: string, personId: string, role: Role): Promise<void> {
  await tx
    .insertInto('members')
    .values({ space_id: spaceId, person_id: personId, role, created_at: Date.now() })
    .onConflict((clash) => clash.columns(['space_id', 'person_id']).doUpdateSet({ role }))
    .execute()
}

/** A person's own role in a workspace or org, not counting one held through an org. */
export async function directRole(db: Db, spaceId: string, personId: string): Promise<Role | undefined> {
  const query = db
    .selectFrom('members')
    .select('role')
    .where('space_id', '=', spaceId)
    .where('person_id', '=', personId)
  return (await query.executeTakeFirst())?.role
}

/** A person's role in a workspace or org, however they hold it. */
export async function roleIn(db: Db, spaceId: string, personId: string): Promise<Role | undefined> {
  const row = await withRoles(db, personId).where('id', '=', spaceId).executeTakeFirst()
  return row ? highest(row.direct_role, row.org_role) : directRole(db, spaceId, personId)
}
