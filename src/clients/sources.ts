import { existsSync } from 'node:fs'
import { basename, dirname, resolve, sep } from 'node:path'
import { CommandError, invalid, notFound } from '../errors.ts'
import { isObject } from '../grammar/json.ts'
import { didYouMean } from '../grammar/suggest.ts'
import { quote } from '../grammar/words.ts'
import type { Client, Section } from './client.ts'
import { readEntry, type Server } from './entry.ts'
import { ConfigFile, objectAt } from './file.ts'
import type { Machine } from './machine.ts'
import { CLIENT_NAMES, CLIENTS, findClient } from './table.ts'
import { BRACED, EDITOR, type Syntax, withHome } from './variables.ts'

/** The servers of one section, as `mount import --content` takes them. */
export interface Listing {
  /** Names the section, so that a later import knows its servers again. */
  origin: string
  mcpServers: Record<string, Server>
}

const LISTS = [['mcpServers'], ['servers'], ['mcp_servers'], ['mcp', 'servers'], ['mcp']]

/** Reads the servers of these clients and files; given none, those of every client. */
export function readSources(sources: readonly string[], machine: Machine): Listing[] {
  const listings =
    sources.length === 0
      ? CLIENTS.flatMap((client) => readClient(client, machine, machine.pinned))
      : sources.flatMap((source) => {
          const client = findClient(source)
          return client ? readClient(client, machine, true) : readFile(source, machine)
        })
  const found = listings.filter(({ mcpServers }) => Object.keys(mcpServers).length > 0)
  return [...new Map(found.map((listing) => [listing.origin, listing])).values()]
}

/** All of a client's lists, those that take precedence first. In the home folder, the user's is not also a project's. */
export function sectionsOf(client: Client, machine: Machine): Section[] {
  const home = client.home(machine)
  return [...(client.others?.(machine) ?? []).filter(({ shared, file }) => !shared || file !== home.file), home]
}

/** Mounting a server starts it, so a file that came with a project is used only where the user has `asked` for it. */
function readClient(client: Client, machine: Machine, asked: boolean): Listing[] {
  const open = opener()
  return sectionsOf(client, machine).map((section) => {
    const skip = section.elsewhere
      ? `belongs to another project; add --project ${quote(section.project ?? '')}`
      : section.shared && !asked
        ? `came with this project; if you trust it: mount import ${client.name}`
        : undefined
    try {
      return readSection(open(section.file), section, client.variables, machine, skip)
    } catch (error) {
      return { origin: originOf(section, machine), mcpServers: { [basename(section.file)]: failure(error) } }
    }
  })
}

/** Opens each file once, however many sections it has. */
export function opener(): (path: string) => ConfigFile {
  const files = new Map<string, ConfigFile>()
  return (path) => {
    const file = files.get(path) ?? new ConfigFile(path)
    files.set(path, file)
    return file
  }
}

/** Every server in a file. Its path says whose it is; any other file may use the common kinds of variable. */
function readFile(source: string, machine: Machine): Listing[] {
  const path = resolve(withHome(source, machine))
  if (!existsSync(path)) {
    throw notFound(
      `there is no file or client ${source}${didYouMean(source, CLIENT_NAMES)}`,
      `Clients: ${CLIENT_NAMES.join(', ')}`,
    )
  }
  const file = new ConfigFile(path)
  const client = CLIENTS.find(({ files }) => files.test(path.replaceAll(sep, '/')))
  const folder =
    basename(dirname(path)).startsWith('.') && basename(path) !== '.mcp.json' ? dirname(dirname(path)) : dirname(path)
  const known = client ? sectionsOf(client, { ...machine, folder }).filter((section) => section.file === path) : []
  const sections = known.length > 0 ? known : sectionsIn(file, client ? undefined : machine.folder)
  const syntaxes = client?.variables ?? [EDITOR, BRACED]
  return sections.map((section) => readSection(file, section, syntaxes, machine))
}

/** The lists in a file that is not where its client keeps it. */
function sectionsIn({ path: file, data }: ConfigFile, project: string | undefined): Section[] {
  const local = Object.keys(objectAt(data, ['projects'])).map(
    (key): Section => ({ file, path: ['projects', key, 'mcpServers'], project: resolve(key) }),
  )
  const path = LISTS.find((keys) => isObject(objectAt(data, keys.slice(0, -1))[keys.at(-1) ?? '']))
  if (path) return [...local, { file, path, project }]
  if (local.length > 0) return local
  throw invalid(`${file} lists no MCP servers`, 'They belong in an object named "mcpServers" (in VS Code, "servers").')
}

export function readSection(
  file: ConfigFile,
  section: Section,
  syntaxes: readonly Syntax[],
  machine: Machine,
  skip?: string,
): Listing {
  const list = file.get(section.path) ?? {}
  if (!isObject(list))
    throw invalid(`"${section.path.at(-1)}" in ${file.path} must be an object, with a server's name as each key`)
  const scope = {
    machine,
    file: file.path,
    project: section.project,
    inputs: file.data.inputs ?? objectAt(file.data, ['mcp']).inputs,
  }
  const read = (name: string): Server => {
    const denied = section.deniedTools?.(name) ?? []
    if (section.disabled?.includes(name) || denied.includes('*')) return { skip: 'disabled' }
    try {
      const server = skip ? { skip } : readEntry(list[name], syntaxes, scope)
      return denied.length > 0 ? { ...server, disabledTools: [...(server.disabledTools ?? []), ...denied] } : server
    } catch (error) {
      return failure(error)
    }
  }
  return {
    origin: originOf(section, machine),
    mcpServers: Object.fromEntries(Object.keys(list).map((name) => [name, read(name)])),
  }
}

function failure(error: unknown): Server {
  if (CommandError.is(error)) return { error: error.message }
  throw error
}

/** A path as people write it. */
export const shortPath = (path: string, { home }: Machine): string =>
  path.startsWith(home + sep) ? `~${path.slice(home.length)}` : path

function originOf({ file, project, path }: Section, machine: Machine): string {
  return shortPath(file, machine) + (project && path[0] === 'projects' ? ` (${shortPath(project, machine)})` : '')
}
