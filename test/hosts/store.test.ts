import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { sqlite } from 'verbgate/stores/sqlite'
import { onTestFinished } from 'vitest'
import { storeSuite } from './store.suite.ts'

storeSuite('sqlite', () => {
  const folder = mkdtempSync(join(tmpdir(), 'verbgate-'))
  const store = sqlite(join(folder, 'verbgate.db'))
  onTestFinished(() => store.close().then(() => rmSync(folder, { recursive: true })))
  return store
})
