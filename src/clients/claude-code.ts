import { existsSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import type { JsonObject } from '../grammar/json.ts'
import type { Section } from './client.ts'
import { objectAt, settingsIn } from './file.ts'
import type { Machine } from './machine.ts'

const userFile = ({ env, home }: Machine): string => join(env.CLAUDE_CONFIG_DIR || home, '.claude.json')

const upwards = (folder: string): string[] =>
  dirname(folder) === folder ? [folder] : [folder, ...upwards(dirname(folder))]

/** The folder at hand, and the root of its repository. */
const rootsOf = ({ folder }: Machine): string[] => [
  ...new Set([folder, upwards(folder).find((path) => existsSync(join(path, '.git'))) ?? folder]),
]

/** What Claude Code keeps about each project, in the user's file. */
function projectsOf(machine: Machine): { key: string; here: boolean; state: JsonObject }[] {
  const projects = objectAt(settingsIn(userFile(machine)), ['projects'])
  const roots = rootsOf(machine)
  return Object.keys(projects).map((key) => ({
    key,
    here: roots.includes(resolve(key)),
    state: objectAt(projects, [key]),
  }))
}

/** The user's settings files, and those of these folders. */
const settingsFor = ({ env, home }: Machine, folders: readonly string[]): JsonObject[] => [
  settingsIn(join(env.CLAUDE_CONFIG_DIR || join(home, '.claude'), 'settings.json')),
  ...folders.flatMap((folder) =>
    ['settings.json', 'settings.local.json'].map((name) => settingsIn(join(folder, '.claude', name))),
  ),
]

/** A rule that denies `mcp__<server>__<tool>` no longer matches once the tool is behind the gateway. */
const deniedBy =
  (settings: readonly JsonObject[]): Section['deniedTools'] =>
  (server) => {
    const prefix = `mcp__${server.replace(/[^\w-]/g, '_')}`
    const rules = settings.flatMap((one) => objectAt(one, ['permissions']).deny).map(String)
    return rules.flatMap((rule) =>
      rule === prefix ? '*' : rule.startsWith(`${prefix}__`) ? rule.slice(prefix.length + 2) : [],
    )
  }

/** The user scope. */
export const claudeCodeUser = (machine: Machine): Section => ({
  file: userFile(machine),
  path: ['mcpServers'],
  disabled: projectsOf(machine).flatMap(({ here, state }) => (here ? state.disabledMcpServers : [])),
  deniedTools: deniedBy(settingsFor(machine, rootsOf(machine))),
})

/** The local scope of every project, then the project scope of this one. */
export function claudeCodeProjects(machine: Machine): Section[] {
  const projects = projectsOf(machine)
  const roots = rootsOf(machine)
  const settings = [...projects.flatMap(({ here, state }) => (here ? [state] : [])), ...settingsFor(machine, roots)]
  return [
    ...projects.map(({ key, here, state }) => ({
      file: userFile(machine),
      path: ['projects', key, 'mcpServers'],
      project: resolve(key),
      elsewhere: !here,
      disabled: [state.disabledMcpServers].flat(),
      deniedTools: deniedBy(settingsFor(machine, [key])),
    })),
    ...roots.map((project) => ({
      file: join(project, '.mcp.json'),
      path: ['mcpServers'],
      project,
      shared: true,
      disabled: settings.flatMap((one) => [one.disabledMcpjsonServers, one.disabledMcpServers].flat()),
      deniedTools: deniedBy(settings),
    })),
  ]
}
