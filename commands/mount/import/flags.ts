import { kebab } from 'verbgate'
import type { SettingsFlags } from '../settings.ts'
import { type Keep, protectArguments, protectUrl, protectValue } from './credentials.ts'
import type { Plan } from './plan.ts'

/** The flags of `mount add` or `mount edit` for a plan, and the secrets that they refer to. */
export function flagsFor(
  { mount, entries: [server], known }: Plan,
  isFree: (secret: string) => boolean,
): { flags: SettingsFlags; secrets: Map<string, string> } {
  const secrets = new Map<string, string>()
  const keep: Keep = (label, value) => {
    const words = kebab(label.replace(/[^\w-]/g, ' ')).slice(0, 60)
    const base = (words.startsWith(`${mount}-`) ? words : `${mount}-${words}`).replaceAll('-', '_').toUpperCase()
    let name = base
    for (let copy = 2; secrets.has(name) || !isFree(name); copy++) name = `${base}_${copy}`
    // A secret loses its last line break, which a private key may need.
    const core = value.trimEnd() || value
    secrets.set(name, core)
    return `\${secret:${name}}${value.slice(core.length)}`
  }
  const pairs = (given: Record<string, string>, joint: string): string[] =>
    Object.entries(given).map(([name, value]) => name + joint + protectValue(name, value, keep))

  // `mount edit` adds to the old variables and headers, and takes out those given by name alone.
  const { command, args = [], env = {}, cwd, url = '', headers = {} } = server
  const old = known?.settings
  if (command) {
    const dropped = Object.keys(old?.kind === 'stdio' ? old.env : {})
    return {
      secrets,
      flags: { command, env: [...dropped, ...pairs(env, '=')], arg: protectArguments(args, keep), cwd },
    }
  }
  const dropped = Object.keys(old?.kind === 'http' && URL.parse(url)?.origin === known?.row.target ? old.headers : {})
  return { secrets, flags: { url: protectUrl('url', url, keep), header: [...dropped, ...pairs(headers, ': ')] } }
}
