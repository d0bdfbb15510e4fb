import { existsSync } from 'node:fs'
import { fromEnv } from '../../cli/app.ts'
import { localCommand } from '../../cli/command.ts'
import { agentKeyCommand } from '../../cli/identity.ts'
import { note, print } from '../../cli/output.ts'
import { profilePath, readProfile } from '../../cli/profile.ts'
import { notFound } from '../../errors.ts'
import type { Gateway } from '../../gateway.ts'
import { ownsProfile, remember } from './keys.ts'
import { DATABASE_FLAG, databasePath, GATEWAY_FLAGS, openGateway, settingsFrom } from './open.ts'

const { config: _, ...FLAGS } = GATEWAY_FLAGS

export const resetAdmin = localCommand({
  details: 'It works on the data itself, whether or not the server is running, and prints the new key.',
  flags: { ...FLAGS, ...DATABASE_FLAG },
  async run({ flags }, app) {
    const profile = readProfile(app)
    const settings = settingsFrom(app, { data: profile.local?.data, ...flags })
    if (!settings.databaseUrl && !existsSync(databasePath(settings))) {
      throw notFound(`there is no gateway in ${settings.data}`, "Name the server's data folder with --data.")
    }
    const gateway = await openGateway(settings)
    try {
      const personKey = await gateway.resetAdmin(fromEnv(app, 'admin-key'))
      await print(personKey)
      if (settings.databaseUrl) return await note('Keep this key. It is not saved.')
      const lacksAgent = ownsProfile(profile, settings) && !profile.agentKey
      const agent = lacksAgent && (await newAgentKey(gateway, personKey, profile.workspace))
      const problem = remember(app, { ...profile.local, data: settings.data }, { personKey, ...agent })
      await note(problem ? `Keep this key. It was not saved: ${problem}.` : `Saved in ${profilePath(app)}.`)
    } finally {
      await gateway.close()
    }
  },
})

async function newAgentKey(gateway: Gateway, key: string, workspace = '/me/main') {
  const { data } = await gateway.run(agentKeyCommand(workspace), { key })
  return data ? { agentKey: (data as { token: string }).token, workspace } : undefined
}
