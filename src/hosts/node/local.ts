import { setTimeout as sleep } from 'node:timers/promises'
import { type App, fromEnv, homeOf, type LocalGateway, variable } from '../../cli/app.ts'
import { envValues } from '../../cli/command.ts'
import { note } from '../../cli/output.ts'
import { readProfile } from '../../cli/profile.ts'
import { conflict } from '../../errors.ts'
import { importInBackground, readClientConfigs } from './import.ts'
import { ownsProfile, remember } from './keys.ts'
import { GATEWAY_FLAGS, openGateway, settingsFrom } from './open.ts'

const RIVAL_POLLS = 20

/** The gateway that the CLI runs for itself: the profile's, or a new installation. */
export async function openLocal(app: App): Promise<LocalGateway> {
  const profile = readProfile(app)
  const given = envValues(app, GATEWAY_FLAGS)
  const settings = settingsFrom(app, { ...(profile.local as typeof given), ...given })
  if (!ownsProfile(profile, settings)) {
    throw conflict(
      `the profile in ${homeOf(app)} is not for the data in ${settings.data}`,
      `Set ${variable(app, 'home')} to another folder, for a profile of its own.`,
    )
  }
  // What an earlier "serve --config" mounted is in the data already.
  const servers = await readClientConfigs(settingsFrom(app, given))
  const gateway = await openGateway(settings)
  const first = await gateway.setUp({ adminKey: fromEnv(app, 'admin-key') })
  if (first) {
    const { adminKey: personKey, agentKey, workspace } = first
    const problem = remember(app, settings, { personKey, agentKey, workspace })
    if (problem) await note(`The keys were not saved: ${problem}. Correct that, then run "${app.name} reset-admin".`)
  }
  // Clients often start two copies at once, and the one that made the keys may not have saved them yet.
  for (let poll = 0; poll < RIVAL_POLLS && !readProfile(app).local; poll++) await sleep(100)
  importInBackground(servers, { app, gateway, settings, adminKey: first?.adminKey, say: note })
  return gateway
}
