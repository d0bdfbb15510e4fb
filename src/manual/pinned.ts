import { resourceLines } from './overview.ts'
import { usable, type View } from './view.ts'

/** The prompt to pin: the grammar, and what this key can run now. */
export function pinnedPrompt(view: View): string {
  const { catalog, workspace } = view
  const place = workspace
    ? `Commands act in ${workspace.path}.`
    : 'Add --workspace /owner/slug to a command that acts in one; "workspace list" shows yours.'
  return [
    `Use ${catalog.name} through its cmd tool, with a line such as: <resource> <verb> [value] [--flag value]. ${place}`,
    '',
    '- Quote as in a POSIX shell. Nothing expands, and there are no pipes. For long text, pass stdin and write - for the value.',
    '- Chain commands with && or new lines. All are checked before the first runs.',
    '- "help <words>" finds a command, and --help explains it. Add --json for data, or --jq EXPR to keep only what you need.',
    '- A verb marked ! is destructive: read "instructions <resource>" in an earlier call.',
    '- A long or slow result becomes a job, and the answer names the command that gets the rest.',
    '- Give a write --idempotency-key KEY if you may have to retry it.',
    ...usable(view).flatMap(({ pinned }) => (pinned ? `- ${pinned}` : [])),
    '',
    ...resourceLines(view),
  ].join('\n')
}
