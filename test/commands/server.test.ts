import { expect, test } from 'vitest'
import { startGateway } from '../support/gateway.ts'

test('status counts what the installation holds', async () => {
  const gw = await startGateway()
  await gw.person('ada')
  await gw.ok('workspace create --slug other')
  expect(await gw.json('server status')).toMatchObject({ people: 2, keys: 4, overdueWork: 0 })
})

test('only an admin key reaches the server', async () => {
  const gw = await startGateway()
  for (const key of [gw.agentKey, (await gw.person('ada', 'admin')).personKey]) {
    for (const verb of ['status', 'backup']) {
      expect(await gw.fail(`server ${verb}`, { key })).toMatchObject({ code: 'forbidden' })
    }
  }
})
