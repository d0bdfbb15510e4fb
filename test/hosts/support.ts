import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { readSecrets, Vault } from 'verbgate/resources/utility'
import { expect } from 'vitest'
import { newMachine } from '../support/cli.ts'
import { clientOf } from '../support/client.ts'
import { ADMIN_KEY, BINARY, KEYS, MASTER_KEY, SECRET } from './sample.mjs'

/** A `verbgate serve` on a machine of its own, with a client that holds the admin key. */
export async function startNode(env = {}, machine = newMachine()) {
  const server = await machine.serve([], { env: { ...KEYS, ...env } })
  return { ...server, ...clientOf(server.url, { adminKey: ADMIN_KEY }), machine }
}

/** Saves a backup as a user would, and gives its path. */
export async function saveBackup({ url, machine }) {
  const { bytes, status, stderr } = await machine.run('server backup', {
    env: { VERBGATE_URL: url, VERBGATE_API_KEY: ADMIN_KEY },
  })
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' })
  const path = join(machine.home, 'verbgate.backup')
  writeFileSync(path, bytes)
  return path
}

/** Checks the parts of the sample that no listing shows: its bytes, its keys and its secret. */
export async function expectSample(client, { readerKey, revokedKey }, { db }) {
  const bytes = await (await client.post('drive read data.bin', { key: readerKey })).arrayBuffer()
  expect(Buffer.from(bytes).equals(BINARY)).toBe(true)
  expect(await client.fail('drive write x --content y', { key: readerKey })).toMatchObject({ code: 'forbidden' })
  expect(await client.fail('drive list', { key: revokedKey })).toMatchObject({ code: 'unauthorized' })
  const { id } = await db.selectFrom('workspaces').select('id').where('path', '=', '/me/main').executeTakeFirst()
  const secrets = await readSecrets(db, new Vault(MASTER_KEY), { workspaceId: id, names: ['TOKEN'] })
  expect(secrets.get('TOKEN')).toBe(SECRET)
  await client.ok('drive write new.md --content zebra')
  expect(await client.ok('drive text-search zebra')).toContain('new.md')
}
