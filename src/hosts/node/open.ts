import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { type App, homeOf, userPath } from '../../cli/app.ts'
import type { Values } from '../../cli/command.ts'
import type { LocalSettings } from '../../cli/profile.ts'
import { invalid } from '../../errors.ts'
import type { Gateway, GatewayOptions } from '../../gateway.ts'
import { loadResources } from './config.ts'
import { isClientConfig } from './import.ts'

/** The flags that say which gateway to open. */
export const GATEWAY_FLAGS = {
  data: { value: 'DIR', env: true, summary: 'The data folder (default ~/.verbgate/data)' },
  config: {
    value: 'FILE',
    env: true,
    repeats: true,
    summary: "An MCP client's config to mount (.json, .toml), or a JavaScript module of your own resources",
  },
} as const

export const settingsFrom = (app: App, { data, config }: Values<typeof GATEWAY_FLAGS>): LocalSettings => ({
  data: userPath(data ?? join(homeOf(app), 'data')),
  config: config?.map(userPath),
})

export const databasePath = ({ data }: LocalSettings): string => join(data, 'verbgate.db')

/** The gateway on a data folder, ready for its first command. */
export async function openGateway(
  settings: LocalSettings,
  options: Pick<GatewayOptions, 'publicUrl' | 'allowedHosts' | 'auditDays'> = {},
): Promise<Gateway> {
  const [{ createGateway, modelsFrom }, { sqlite }, { builtIn, hosted }, { nodeMountHost }] = await Promise.all([
    import('../../index.ts'),
    import('../../store/sqlite/index.ts'),
    import('../resources.ts'),
    import('./mounts.ts'),
  ])
  const modules = (settings.config ?? []).filter((path) => !isClientConfig(path))
  const own = (await Promise.all(modules.map(loadResources))).flat()
  try {
    mkdirSync(settings.data, { recursive: true, mode: 0o700 })
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    throw invalid(`the data folder ${settings.data} cannot be made (${code})`, 'Choose another with --data.')
  }
  const gateway = createGateway({
    ...options,
    models: modelsFrom(process.env),
    resources: [...builtIn, ...hosted(nodeMountHost(settings.data)), ...own],
    store: sqlite(databasePath(settings)),
  })
  await gateway.ready()
  return gateway
}
