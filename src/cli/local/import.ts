import { existsSync, realpathSync } from 'node:fs'
import { type Machine, thisMachine } from '../../clients/machine.ts'
import { readSources } from '../../clients/sources.ts'
import { CLIENT_NAMES } from '../../clients/table.ts'
import { CommandError, forbidden, notFound } from '../../errors.ts'
import { quote } from '../../grammar/words.ts'
import { fromEnv, userPath } from '../app.ts'
import { localCommand } from '../command.ts'
import { note } from '../output.ts'
import { Setup } from '../setup.ts'
import { show } from '../show.ts'

/** The flags that `mount import` and `connect` share. */
export const PLACE_FLAGS = {
  project: { value: 'DIR', summary: "The project whose servers are meant (default: this folder's)" },
  workspace: { value: '/OWNER/SLUG', summary: "The workspace (default: the profile's)" },
} as const

export function machineFor(project: string | undefined): Machine {
  if (project === undefined) return thisMachine()
  if (!existsSync(userPath(project))) throw notFound(`the project folder ${project} does not exist`)
  return thisMachine(realpathSync(userPath(project)))
}

export default localCommand({
  asMe: true,
  args: ['[client or file...]'],
  choices: CLIENT_NAMES,
  details: `With none named, it reads your own config of every client: ${CLIENT_NAMES.join(', ')}.
It changes no file, and can be run again. Starting programs and storing secrets takes your own key: add --as-me.`,
  flags: {
    'dry-run': { summary: 'Say what would be mounted, and start nothing' },
    ...PLACE_FLAGS,
    json: { summary: 'Give the report as JSON' },
    jq: { value: 'EXPR', summary: 'Filter the JSON report' },
  },
  async run({ args, flags, asMe }, app) {
    const listings = readSources(args, machineFor(flags.project))
    if (listings.length === 0) {
      throw notFound(
        `found no MCP servers in ${args.join(', ') || "any client's config"}`,
        `Name a config file (${app.name} mount import FILE), or add one server with "${app.name} mount add".`,
      )
    }
    const switches = (['dry-run', 'json'] as const).flatMap((name) => (flags[name] ? `--${name}` : []))
    const argv = ['mount', 'import', '--content', '-', ...switches, ...(flags.jq ? [`--jq=${flags.jq}`] : [])]
    if (process.stderr.isTTY && !flags['dry-run']) await note('Starting each server to read its tools…')

    await Setup.use(app, { asMe, workspace: flags.workspace }, async (setup) =>
      show(await setup.run([...argv, '--timeout-seconds', '3600'], { stdin: JSON.stringify(listings) })),
    ).catch((error: unknown) => {
      if (asMe || fromEnv(app, 'api-key') || !CommandError.is(error) || error.code !== 'forbidden') throw error
      const again = [app.name, 'mount import', ...args.map(quote), '--as-me'].join(' ')
      throw forbidden("an agent's key cannot add mounts", `Use your own: ${again}`)
    })
  },
})
