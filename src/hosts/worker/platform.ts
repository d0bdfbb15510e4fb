import type { SqlStorage } from 'verbgate/stores/durable-object'

/** What the host uses of a Durable Object's `ctx`. */
export interface ObjectState {
  storage: SqlStorage & {
    get(key: string): Promise<unknown>
    put(key: string, value: string): Promise<void>
    setAlarm(time: number): Promise<void>
  }
}

/** A Worker's bindings, with its variables and secrets. */
export interface Env {
  GATEWAY: { getByName(name: string): { fetch(request: Request): Promise<Response> } }
}
