import { randomBytes } from 'node:crypto'
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

/** The master key in a data folder, made on first use. Processes that start together all get the same one. */
export function masterKeyIn(folder: string, make: boolean): string | undefined {
  const file = join(folder, 'master.key')
  if (!existsSync(file)) {
    if (!make) return undefined
    const draft = `${file}.${process.pid}`
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    writeFileSync(draft, `${randomBytes(32).toString('hex')}\n`, { mode: 0o600, flush: true })
    try {
      linkSync(draft, file)
    } catch (error) {
      if (!existsSync(file)) throw error
    } finally {
      rmSync(draft)
    }
  }
  return readFileSync(file, 'utf8')
}
