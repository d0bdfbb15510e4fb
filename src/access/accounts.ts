import { z } from 'zod'
import { conflict, excerpt, notFound } from '../errors.ts'
import { newId } from '../ids.ts'
import type { Db } from '../store/store.ts'
import type { Tables } from '../store/tables.ts'

export type Account = Pick<Tables['accounts'], 'id' | 'kind' | 'name'>

/** The name of a person, an agent or an org, or a workspace's slug. */
export const name = z
  .string()
  .toLowerCase()
  .regex(/^[a-z0-9][a-z0-9_-]{0,38}$/, 'use up to 39 letters, digits, dashes and underscores, starting with no dash')

const PREFIXES = { person: 'usr', agent: 'agt', org: 'org' } as const

const named = (db: Db, ownerId: string, text: string): Promise<Account | undefined> =>
  db
    .selectFrom('accounts')
    .select(['id', 'kind', 'name'])
    .where('owner_id', '=', ownerId)
    .where((eb) => eb.or([eb('name', '=', text.toLowerCase()), eb('id', '=', text)]))
    .executeTakeFirst()

/** A person or an org, by name or id. */
export async function requireAccount(db: Db, kind: 'person' | 'org', text: string): Promise<Account> {
  const account = await named(db, '', text)
  if (account?.kind !== kind) throw notFound(`there is no ${kind} ${excerpt(text)}`)
  return account
}

/** The account that was once called `text`, under the name that it has now. */
export const formerlyNamed = (db: Db, text: string): Promise<Account | undefined> =>
  db
    .selectFrom('former_names')
    .innerJoin('accounts', 'accounts.id', 'account_id')
    .select(['id', 'kind', 'accounts.name'])
    .where('former_names.name', '=', text)
    .executeTakeFirst()

async function requireFreeName(db: Db, text: string): Promise<void> {
  if (text === 'system' || (await named(db, '', text)) || (await formerlyNamed(db, text))) {
    throw conflict(`the name ${text} is taken`, 'Choose another.')
  }
}

/** The old name stays the account's, and only it can take that name again. */
export async function renameAccount(tx: Db, { id, name: old }: Account, text: string): Promise<void> {
  await tx.deleteFrom('former_names').where('name', '=', text).where('account_id', '=', id).execute()
  await requireFreeName(tx, text)
  await tx.insertInto('former_names').values({ name: old, account_id: id }).execute()
  await tx.updateTable('accounts').set({ name: text }).where('id', '=', id).execute()
}

async function insert(tx: Db, kind: Account['kind'], text: string, ownerId: string): Promise<Account> {
  const account = { id: newId(PREFIXES[kind]), kind, name: text }
  await tx
    .insertInto('accounts')
    .values({ ...account, owner_id: ownerId, created_at: Date.now(), disabled_at: null })
    .execute()
  return account
}

export async function createAccount(tx: Db, kind: 'person' | 'org', text: string): Promise<Account> {
  await requireFreeName(tx, text)
  return insert(tx, kind, text, '')
}

/** The person's agent of that name, made if need be. */
export const agentOf = async (tx: Db, personId: string, text: string): Promise<Account> =>
  (await named(tx, personId, text)) ?? insert(tx, 'agent', text, personId)
