import { Bash } from 'just-bash'

export type JqResult = { text: string } | { problem: string }

/** Strings come out raw and the rest as compact JSON, one result a line. */
export default async function jq({ json, expression }: { json: string; expression: string }): Promise<JqResult> {
  const shell = new Bash({ commands: ['jq'], files: { '/input.json': json } })
  // The space keeps an expression that starts with a dash from being read as an option.
  const { stdout, stderr, exitCode } = await shell.exec('jq', { args: ['-r', '-c', ` ${expression}`, '/input.json'] })
  return exitCode === 0 ? { text: stdout.replace(/\n$/, '') } : { problem: stderr.trim().replace(/^jq: /, '') }
}
