import pg from 'pg'
import { expect, onTestFinished, test, vi } from 'vitest'
import { startGateway } from '../../support/gateway.ts'

test.each(['drive read notes.md', 'drive list', 'workspace whoami', 'help drive'])(
  '%s takes at most three round trips',
  async (line) => {
    // With no timer of its own, the scheduler sends nothing meanwhile.
    const gw = await startGateway({ wake: () => {} })
    await gw.ok('drive write notes.md --content hello')
    for (const key of [gw.agentKey, gw.adminKey]) {
      // This read writes the audit rows that are waiting, so that the next batch is nearly a second away.
      await gw.ok('audit list', { key: gw.adminKey })
      const sent = vi.spyOn(pg.Client.prototype, 'query')
      onTestFinished(() => sent.mockRestore())
      await gw.ok(line, { key })
      const statements = sent.mock.calls.map(([{ text }]) => text)
      sent.mockRestore()
      expect(statements.length, statements.join('\n')).toBeGreaterThan(0)
      expect(statements.length, statements.join('\n')).toBeLessThanOrEqual(3)
    }
  },
)
