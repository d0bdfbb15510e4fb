import { Bash } from 'just-bash'

export interface JqInput {
  json: string
  expression: string
  /** The most characters in a string or the output, and the most items in an array. */
  largest?: number
}

export type JqResult = { text: string } | { problem: string }

/** Strings come out raw and the rest as compact JSON, one result a line. */
export default async function jq({ json, expression, largest }: JqInput): Promise<JqResult> {
  const executionLimits = largest ? { maxStringLength: largest, maxOutputSize: largest, maxQueryElements: largest } : {}
  const shell = new Bash({ commands: ['jq'], executionLimits, files: { '/input.json': json } })
  // The space keeps an expression that starts with a dash from being read as an option.
  const { stdout, stderr, exitCode } = await shell.exec('jq', { args: ['-r', '-c', ` ${expression}`, '/input.json'] })
  return exitCode === 0 ? { text: stdout.replace(/\n$/, '') } : { problem: stderr.trim().replace(/^jq: /, '') }
}
