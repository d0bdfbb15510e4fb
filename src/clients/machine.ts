import { homedir } from 'node:os'
import { join } from 'node:path'

/** All that decides where a client keeps its config, and what the variables in it stand for. */
export interface Machine {
  platform: NodeJS.Platform
  home: string
  env: Readonly<Record<string, string | undefined>>
  /** The project whose own config files are read. */
  folder: string
  /** The user chose that project, so it may also stand for "whichever project is open". */
  pinned: boolean
}

export const thisMachine = (project?: string): Machine => ({
  platform: process.platform,
  home: homedir(),
  env: process.env,
  folder: project ?? process.cwd(),
  pinned: project !== undefined,
})

export const xdgConfig = ({ home, env }: Machine): string => env.XDG_CONFIG_HOME || join(home, '.config')

/** Where desktop applications keep their settings. */
export function appData(machine: Machine): string {
  const { platform, home, env } = machine
  if (platform === 'darwin') return join(home, 'Library', 'Application Support')
  return platform === 'win32' ? env.APPDATA || join(home, 'AppData', 'Roaming') : xdgConfig(machine)
}
