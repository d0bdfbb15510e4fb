import type { Network, Vault } from 'verbgate/resources/utility'

export interface Program {
  command: string
  args: string[]
  env: Record<string, string>
  cwd?: string
}

export interface ProcessListener {
  stdout(text: string): void
  stderr(text: string): void
  /** `how` continues "it ...": `exited with status 1`. */
  exit(how: string): void
}

export interface Process {
  pid: number
  /** With `gather`, it may wait for the end of this turn of the event loop, to leave together with others. */
  write(text: string, gather: boolean): void
  /** Ends it and all that it started. */
  stop(): Promise<void>
}

export type Spawn = (program: Program, listener: ProcessListener) => Promise<Process>

/** What mounts need from the place where the gateway runs. */
export interface MountHost {
  vault: Vault
  network: Network
  /** Without it, a `--command` mount is `unavailable`. */
  spawn?: Spawn
  /** Without it, so is an OpenAPI document that is named by its path. */
  readFile?(path: string): Promise<Uint8Array>
}
