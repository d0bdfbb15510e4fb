import type { DatabaseConnection, Driver } from 'kysely'
import { connectionOf, Turns } from '../turns.ts'
import { run, type SqlStorage } from './storage.ts'

const ROLLBACK = new Error('The transaction was rolled back')

/**
 * A Durable Object has one handle on its database, and whatever runs on it while a transaction is open is part of that
 * transaction. So every other statement, a read included, waits for its turn.
 */
export class DurableObjectDriver implements Driver {
  readonly #storage: SqlStorage
  readonly #turns = new Turns()
  /** Ends the open transaction. */
  #end: ((commit: boolean) => Promise<void>) | undefined

  constructor(storage: SqlStorage) {
    this.#storage = storage
  }

  async init(): Promise<void> {}

  async acquireConnection(): Promise<DatabaseConnection> {
    return connectionOf(async (connection, { sql, parameters }) => {
      if (this.#turns.keepsOut(connection)) await this.#turns.take(connection)
      return run(this.#storage, sql, parameters)
    })
  }

  /** The runtime refuses `begin`. Its transactions last as long as a callback, so one is held open until `#end`. */
  async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await this.#turns.take(connection)
    const begun = Promise.withResolvers<void>()
    const body = Promise.withResolvers<void>()
    const ended = this.#storage.transaction(() => {
      begun.resolve()
      return body.promise
    })
    await Promise.race([begun.promise, ended])
    this.#end = (commit) => {
      this.#end = undefined
      if (commit) body.resolve()
      else body.reject(ROLLBACK)
      return commit ? ended : ended.catch(() => {})
    }
  }

  async commitTransaction(): Promise<void> {
    await this.#end?.(true)
  }

  async rollbackTransaction(): Promise<void> {
    await this.#end?.(false)
  }

  async releaseConnection(connection: DatabaseConnection): Promise<void> {
    this.#turns.release(connection)
  }

  async destroy(): Promise<void> {}
}
