import { type Flag, isSwitch } from '../grammar/flags.ts'
import type { JsonSchema } from '../grammar/schema.ts'
import type { Entry } from '../registry/catalog.ts'
import { contractOf } from '../registry/command.ts'
import { argumentOf, shapeOf } from './shapes.ts'

const OPTIONAL_SHOWN = 12

/** A command's name, marked with `!` if it is destructive. */
export const marked = (name: string, { command }: Entry): string =>
  command.effect === 'destructive' ? `${name}!` : name

const spelled = (flag: Flag, root: JsonSchema): string =>
  isSwitch(flag) ? `--${flag.name}` : `--${flag.name} <${argumentOf(flag, root)}>`

/** Enough to call the command: its positionals and required flags, and the names of the others. */
export function usageLine({ name, command }: Entry): string {
  const { flags } = contractOf(command)
  const placed = (command.positional ?? []).flatMap((property) => flags.forProperty(property) ?? [])
  const named = flags.all.filter((flag) => !placed.includes(flag))
  const optional = named.filter((flag) => !flag.required).map((flag) => `--${flag.name}`)
  const others = optional.length > OPTIONAL_SHOWN ? [...optional.slice(0, OPTIONAL_SHOWN), '…'] : optional
  return [
    name,
    ...placed.map(({ name, required, repeats }) => (required ? `<${name}>` : `[${name}]`) + (repeats ? '...' : '')),
    ...named.filter((flag) => flag.required).map((flag) => spelled(flag, flags.root)),
    ...(others.length > 0 ? [`[${others.join(' ')}]`] : []),
  ].join(' ')
}

export function flagLine(flag: Flag, root: JsonSchema): string {
  const { description, default: fallback } = flag.schema
  const usual =
    fallback === undefined || fallback === false || JSON.stringify(fallback) === '[]'
      ? ''
      : `(default ${JSON.stringify(fallback)})`
  return [`${spelled(flag, root)} `, description, usual].filter(Boolean).join(' ').trimEnd()
}

/** All that a caller needs to know of one command. */
export function contractText(entry: Entry): string {
  const { command, resource, scope } = entry
  const { flags, output } = contractOf(command)
  const gated = command.effect === 'destructive' && `destructive: first read "instructions ${resource.name}"`
  return [
    usageLine(entry),
    command.summary,
    command.details,
    ...flags.all.map((flag) => `  ${flagLine(flag, flags.root)}`),
    command.aliases?.length && `also: ${command.aliases.join(', ')}`,
    output && `result: ${shapeOf(output, output)}`,
    [`scope: ${scope}`, command.role && `role: ${command.role}`, gated].filter(Boolean).join('; '),
    resource.unavailable && `unavailable: ${resource.unavailable}`,
    ...(command.examples ?? []).map((example) => `example: ${example}`),
  ]
    .filter(Boolean)
    .join('\n')
}
