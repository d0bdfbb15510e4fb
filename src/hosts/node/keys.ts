import type { App } from '../../cli/app.ts'
import { type LocalSettings, type Profile, readProfile, writeProfile } from '../../cli/profile.ts'

/** Whether the profile is empty, or is this gateway's. Any other profile is left as it is. */
export const ownsProfile = ({ local, url, agentKey, personKey }: Profile, { data }: LocalSettings): boolean =>
  local ? local.data === data : !(url ?? agentKey ?? personKey)

/** Puts news of the gateway on this machine in the profile. If it cannot, it says why, and new keys must be shown. */
export function remember(app: App, local: LocalSettings, news: Profile): string | undefined {
  try {
    const profile = readProfile(app)
    if (!ownsProfile(profile, local)) return `the profile is for ${profile.url ?? profile.local?.data}`
    writeProfile(app, { ...profile, local, ...news })
    return undefined
  } catch (error) {
    return (error as Error).message
  }
}
