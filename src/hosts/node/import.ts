import { type App, fromEnv, variable } from '../../cli/app.ts'
import { type LocalSettings, readProfile } from '../../cli/profile.ts'
import type { Listing } from '../../clients/sources.ts'
import { errorText } from '../../errors.ts'
import type { Gateway } from '../../gateway.ts'
import { ownsProfile } from './keys.ts'

/** Any other `--config` file is a module of resources. */
export const isClientConfig = (path: string): boolean => /\.(jsonc?|toml)$/i.test(path)

/** The servers in the `--config` files. A file that cannot be read stops the start. */
export async function readClientConfigs({ config = [] }: Pick<LocalSettings, 'config'>): Promise<Listing[]> {
  const files = config.filter(isClientConfig)
  if (files.length === 0) return []
  const [{ readSources }, { thisMachine }] = await Promise.all([
    import('../../clients/sources.ts'),
    import('../../clients/machine.ts'),
  ])
  return readSources(files, thisMachine(process.cwd()))
}

export interface Start {
  app: App
  gateway: Gateway
  settings: LocalSettings
  /** The admin key, if this start has made it. */
  adminKey: string | undefined
  say(report: string): Promise<void>
}

/** Mounts them as the admin, while the gateway is already serving. */
export function importInBackground(listings: readonly Listing[], start: Start): void {
  if (listings.length === 0) return
  importAll(listings, start)
    .catch((error: Error) => `--config was not imported: ${error.message}`)
    .then(start.say)
    .catch(() => {})
}

async function importAll(listings: readonly Listing[], { app, gateway, settings, adminKey }: Start): Promise<string> {
  const key = adminKey ?? fromEnv(app, 'admin-key') ?? savedKey(app, settings)
  if (!key) throw new Error(`it takes the admin key; set ${variable(app, 'admin-key')}`)
  const line = 'mount import --content - --timeout-seconds 3600'
  const { text, error } = await gateway.run(line, { key, workspace: '/me/main', stdin: JSON.stringify(listings) })
  if (error) throw new Error(errorText(error))
  return text
}

function savedKey(app: App, settings: LocalSettings): string | undefined {
  const profile = readProfile(app)
  return ownsProfile(profile, settings) ? profile.personKey : undefined
}
