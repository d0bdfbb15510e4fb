import { sha256 } from '../ids.ts'

/** How an MCP server is reached: as a program, or at a URL. */
export interface Endpoint {
  command?: string
  args?: string[]
  env?: Record<string, string>
  cwd?: string
  url?: string
  headers?: Record<string, string>
}

/** The same for one server, whichever config or mount describes it, and without its credentials showing. */
export function fingerprint({ command, args = [], env = {}, cwd, url, headers = {} }: Endpoint): string {
  const fields = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value.trim()])
  return sha256(JSON.stringify(command ? [command, args, Object.entries(env).sort(), cwd] : [url, fields.sort()]))
}
