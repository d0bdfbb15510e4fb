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
function projectsOf(machine: Machine): { key: string; here: boolean; settings: JsonObject }[] {
  const projects = objectAt(settingsIn(userFile(machine)), ['projects'])
  const roots = rootsOf(machine)
  return Object.keys(projects).map((key) => ({
    key,
    here: roots.includes(resolve(key)),
    settings: objectAt(projects, [key]),
  }))
}

/** The user scope. */
export const claudeCodeUser = (machine: Machine): Section => ({
  file: userFile(machine),
  path: ['mcpServers'],
  disabled: projectsOf(machine).flatMap(({ here, settings }) => (here ? settings.disabledMcpServers : [])),
})

/** The local scope of every project, then the project scope of this one. */
export function claudeCodeProjects(machine: Machine): Section[] {
  const projects = projectsOf(machine)
  const roots = rootsOf(machine)
  const rejected = [
    ...projects.flatMap(({ here, settings }) => (here ? [settings] : [])),
    settingsIn(join(machine.env.CLAUDE_CONFIG_DIR || join(machine.home, '.claude'), 'settings.json')),
    ...roots.flatMap((root) =>
      ['settings.json', 'settings.local.json'].map((name) => settingsIn(join(root, '.claude', name))),
    ),
  ].flatMap((settings) => [settings.disabledMcpjsonServers, settings.disabledMcpServers].flat())

  return [
    ...projects.map(({ key, here, settings }) => ({
      file: userFile(machine),
      path: ['projects', key, 'mcpServers'],
      project: resolve(key),
      elsewhere: !here,
      disabled: [settings.disabledMcpServers].flat(),
    })),
    ...roots.map((project) => ({
      file: join(project, '.mcp.json'),
      path: ['mcpServers'],
      project,
      shared: true,
      disabled: rejected,
    })),
  ]
}
