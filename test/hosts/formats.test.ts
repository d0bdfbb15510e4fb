import { createReadStream, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import { serve } from '@hono/node-server'
import { sql } from 'kysely'
import { createGateway } from 'verbgate'
import { sqlite } from 'verbgate/stores/sqlite'
import { describe, expect, onTestFinished, test } from 'vitest'
import { nodeMountHost } from '../../src/hosts/node/mounts.ts'
import { builtIn, hosted } from '../../src/hosts/resources.ts'
import { clientOf } from '../support/client.ts'
import { newStore } from '../support/stores.ts'
import { ADMIN_KEY, KEYS, portrait } from './sample.mjs'
import { expectSample } from './support.ts'

const FORMATS = join(import.meta.dirname, 'formats')

/** A gateway that has not started yet. Its audit rows are kept however old the fixture gets. */
async function gatewayOn(storeIn) {
  const folder = mkdtempSync(join(tmpdir(), 'verbgate-'))
  const store = await storeIn(folder)
  const resources = [...builtIn, ...hosted(nodeMountHost(folder, KEYS))]
  const gateway = createGateway({ resources, store, auditDays: 36_500 })
  onTestFinished(() => gateway.close().then(() => rmSync(folder, { recursive: true })))
  return { gateway, store }
}

describe.each(readdirSync(FORMATS))('format %s', (format) => {
  const unzipped = (name) => gunzipSync(readFileSync(join(FORMATS, format, name)))
  const { keys, answers } = JSON.parse(unzipped('expected.json.gz'))

  function storedDatabase(folder) {
    writeFileSync(join(folder, 'verbgate.db'), unzipped('verbgate.db.gz'))
    return sqlite(join(folder, 'verbgate.db'))
  }

  async function expectAsStored({ gateway, store }) {
    const { port } = await new Promise((listening) => {
      const server = serve(
        { fetch: gateway.fetch, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false },
        listening,
      )
      onTestFinished(() => server.close().closeAllConnections())
    })
    const client = clientOf(`http://127.0.0.1:${port}`, { adminKey: ADMIN_KEY })
    expect(await portrait(client, Object.keys(answers))).toMatchObject(answers)
    await expectSample(client, keys, store)
  }

  test('its database opens with everything in it', async () => {
    await expectAsStored(await gatewayOn(storedDatabase))
  })

  test('its backup is restored with everything in it', async () => {
    const empty = await gatewayOn(newStore)
    await empty.gateway.restore(createReadStream(join(FORMATS, format, 'verbgate.backup')))
    await expectAsStored(empty)
  })

  test('its database migrates to the tables that a new one has', async () => {
    async function schemaOf(storeIn) {
      const { gateway, store } = await gatewayOn(storeIn)
      await gateway.ready()
      return (await sql`select name, sql from sqlite_schema order by name`.execute(store.db)).rows
    }
    const why = 'A migration was edited after scripts/make-fixture.mjs stored this format: add a new one instead'
    expect(await schemaOf(storedDatabase), why).toEqual(await schemaOf(() => sqlite(':memory:')))
  })
})
