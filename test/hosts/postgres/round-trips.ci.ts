import pg from 'pg'
import { expect, onTestFinished, test, vi } from 'vitest'
import { startGateway } from '../../support/gateway.ts'

const CALLS = 11

test.each(['drive read notes.md', 'drive list', 'workspace whoami', 'help drive'])(
  '%s takes at most three round trips',
  async (line) => {
    const gw = await startGateway()
    await gw.ok('drive write notes.md --content hello')
    const sent = vi.spyOn(pg.Client.prototype, 'query')
    onTestFinished(() => sent.mockRestore())
    for (const key of [gw.agentKey, gw.adminKey]) {
      const calls = []
      while (calls.length < CALLS) {
        sent.mockClear()
        await gw.ok(line, { key })
        calls.push(sent.mock.calls.map(([{ text }]) => text))
      }
      // Now and then a call overlaps periodic work: a batch of audit rows, a rate's count, a look at claims.
      const usual = calls.sort((a, b) => a.length - b.length)[CALLS >> 1]
      expect(usual.length, usual.join('\n')).toBeOneOf([1, 2, 3])
    }
  },
)
