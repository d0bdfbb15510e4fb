import type { Client } from '../../../clients/client.ts'
import { fingerprint } from '../../../clients/fingerprint.ts'
import type { Edit } from '../../../clients/journal.ts'
import type { Machine } from '../../../clients/machine.ts'
import { opener, readSection, sectionsOf, shortPath } from '../../../clients/sources.ts'
import type { Setup } from '../../setup.ts'

/**
 * The edits that take out of a client's config the servers that are now mounted, and a report of them.
 * A server counts only if a mount has its very settings, credentials included: a name proves nothing.
 */
export async function planRemovals(
  setup: Setup,
  client: Client,
  machine: Machine,
  ownName: string,
): Promise<{ edits: Edit[]; report: string[] }> {
  const open = opener()
  const servers = sectionsOf(client, machine).flatMap((section) => {
    const { mcpServers } = readSection(open(section.file), section, client.variables, machine)
    return Object.entries(mcpServers)
      .filter(([name]) => name !== ownName)
      .map(([name, server]) => ({ name, section, print: server.skip || server.error ? '' : fingerprint(server) }))
  })
  const prints = servers.flatMap(({ print }) => (print ? `--fingerprint=${print}` : []))
  const { items } =
    prints.length > 0
      ? await setup.json<{ items: { fingerprint: string }[] }>(['mount', 'match', ...prints])
      : { items: [] }
  const mounted = new Set(items.map((item) => item.fingerprint))

  const gone = servers.filter(({ print }) => mounted.has(print))
  const kept = servers.filter(({ print, section }) => !mounted.has(print) && !section.elsewhere)
  const names = (list: typeof servers): string => list.map(({ name }) => name).join(', ')
  const report = [...new Set(gone.map(({ section }) => section.file))].map((file) => {
    const own = gone.filter(({ section }) => section.file === file)
    const warning = own[0]?.section.shared ? ' Others who share that file lose them if you commit it.' : ''
    return `Took out of ${shortPath(file, machine)}, as they are mounted: ${names(own)}.${warning}`
  })
  if (kept.length > 0) report.push(`Left in place, as they are not mounted: ${names(kept)}.`)
  return { edits: gone.map(({ name, section }) => ({ file: section.file, path: [...section.path, name] })), report }
}
