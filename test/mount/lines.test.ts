import { expect, test } from 'vitest'
import { Lines } from '../../commands/mount/lines.ts'
import { Connection } from '../../commands/mount/mcp/connection.ts'

test('10,000 actors leave 200 connections, and one that is in use is never the one to go', async () => {
  const lines = new Lines()
  const lineOf = (holder) => ({ mountId: 'm', holder, idleMs: 60_000, connection: new Connection({}) })
  const working = lineOf('working')
  working.connection.busy = 1
  lines.add(working)
  for (let actor = 0; actor < 10_000; actor++) lines.add(lineOf(String(actor)))
  expect(lines.where(() => true)).toHaveLength(200)
  expect(lines.find('m', 'working')).toBe(working)
  await lines.close()
  expect(lines.where(() => true)).toEqual([])
})
