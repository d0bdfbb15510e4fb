import { type Context, fingerprint, kebab } from 'verbgate'
import { isTaken } from '../add.ts'
import type { Known } from './known.ts'
import type { Server } from './servers.ts'

/** What becomes of one distinct server, which several configs may list. */
export interface Plan {
  action: 'add' | 'update' | 'keep'
  /** The name of its mount. */
  mount: string
  /** The entries that describe it. The first is the one that is mounted. */
  entries: [Server, ...Server[]]
  known?: Known
  /** Absent where the config did not say where it is from. */
  origin?: string
  /** Why its mount is not simply named after it. */
  renamed?: string
}

const NAME_CHARS = 32

/** `io.github.acme/Acme_DB` becomes `acme-db`. */
function nameFor({ name }: Server): string {
  const last = name.split('/').findLast(Boolean) ?? ''
  const words = kebab(
    last
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .replace(/Git(Hub|Lab)/, (brand) => brand.toLowerCase()),
  )
  const plain = kebab(words.replace(/[^a-z\d]/g, ' ').slice(0, NAME_CHARS))
  return /^[a-z]/.test(plain) ? plain : kebab(`tools ${plain}`)
}

/** Whether `mount edit` can turn the mount into this server. */
const canBecome = ({ settings }: Known, { command, cwd }: Server): boolean =>
  settings.kind === 'stdio' ? !!command && (cwd !== undefined || settings.cwd === undefined) : !command

/**
 * A server that a mount already matches is kept. One that has changed since it was imported updates its mount,
 * unless another still matches that. Any other gets a mount and a name of its own, so nothing is overwritten.
 */
export function plan(servers: readonly Server[], mounts: readonly Known[], context: Context): Plan[] {
  const groups = new Map<string, Plan['entries']>()
  for (const server of servers) {
    const print = fingerprint(server)
    if (!groups.get(print)?.push(server)) groups.set(print, [server])
  }
  const used = new Set(mounts.map(({ row }) => row.name))
  const free = (name: string): boolean => !used.has(name) && !isTaken(name, context)
  const wanted = new Set(servers.map(nameFor))

  return [...groups].map(([print, entries]): Plan => {
    const [server] = entries
    const same = mounts.find((known) => known.fingerprint === print)
    if (same) return { action: 'keep', mount: same.row.name, entries, known: same }

    const origin = server.origin ? JSON.stringify([context.caller.person.id, server.origin, server.name]) : undefined
    const own = origin && mounts.find((known) => known.origin === origin)
    if (own && canBecome(own, server) && !groups.has(own.fingerprint ?? '')) {
      return { action: 'update', mount: own.row.name, entries, known: own }
    }

    const plain = nameFor(server)
    const builtIn = !used.has(plain) && !free(plain)
    const base = builtIn ? `${plain}-mcp` : plain
    let mount = base
    for (let copy = 2; !free(mount) || (mount !== plain && wanted.has(mount)); copy++) mount = `${base}-${copy}`
    used.add(mount)
    const why = builtIn ? 'is a built-in name' : 'is another server'
    return {
      action: 'add',
      mount,
      entries,
      origin,
      renamed: mount === plain ? undefined : `renamed, as ${plain} ${why}`,
    }
  })
}
