import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

export const SERVER = join(import.meta.dirname, 'server.mjs')

/** A config's entry for the test server. */
export const server = (env: Record<string, string> = {}, ...args: string[]) => ({
  command: process.execPath,
  args: [SERVER, ...args],
  env,
})

/** Writes files under a folder. What is not text is written as JSON. */
export function put(folder: string, files: Record<string, unknown>): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    const isRaw = typeof content === 'string' || content instanceof Uint8Array
    writeFileSync(join(folder, name), isRaw ? content : JSON.stringify(content, null, 2))
  }
}
