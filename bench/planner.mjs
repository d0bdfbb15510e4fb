// The planner against three peers at 1,000 tasks, then alone at 100,000. `peers` or `scale` runs just that part.
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { againstPeers } from './planner/peers.mjs'
import { atScale } from './planner/scale.mjs'

const folder = mkdtempSync(join(tmpdir(), 'verbgate-bench-'))
try {
  for (const [name, part] of Object.entries({ peers: againstPeers, scale: atScale })) {
    if ((process.argv[2] ?? name) !== name) continue
    await part(folder)
    console.log()
  }
} finally {
  rmSync(folder, { recursive: true, force: true })
}
