import type { QueryResult } from 'kysely'
import type { Pool, PoolClient } from 'pg'
import { CommandError } from '../../errors.ts'
import { refuseNul } from '../queries.ts'
import { explained, unreachable } from './errors.ts'

const CONNECT_MS = 10_000

/** Results have the types that SQLite gives them. The keys are the OIDs of bool, int8 and numeric. */
const PARSERS: Record<number, (text: string) => number> = {
  16: (text) => Number(text === 't'),
  20: Number,
  1700: Number,
}

/**
 * Transactions wait for each other's locks, so they have connections of their own: however many are waiting, a single
 * statement still finds one.
 */
type Lane = 'statements' | 'transactions'

/** The connections to one database. A lost one is dropped, and the next call opens another. */
export class Server {
  readonly #url: string
  readonly #connections: number
  #pools: Promise<Record<Lane, Pool>> | undefined
  #closed: Promise<unknown> | undefined

  constructor(url: string, connections: number) {
    this.#url = url
    this.#connections = connections
  }

  async connect(lane: Lane): Promise<Session> {
    try {
      if (this.#closed) throw new Error('the store is closed')
      this.#pools ??= this.#open()
      return new Session(await (await this.#pools)[lane].connect())
    } catch (error) {
      throw unreachable(error)
    }
  }

  async close(): Promise<void> {
    this.#closed ??= Promise.resolve(this.#pools).then((pools) =>
      Promise.all(Object.values(pools ?? {}).map((pool) => pool.end())),
    )
    await this.#closed
  }

  async #open(): Promise<Record<Lane, Pool>> {
    const { default: pg } = await import('pg')
    const pool = (): Pool =>
      new pg.Pool({
        connectionString: this.#url,
        fallback_application_name: 'verbgate',
        max: Math.max(1, Math.floor(this.#connections / 2)),
        connectionTimeoutMillis: CONNECT_MS,
        idleTimeoutMillis: 60_000,
        keepAlive: true,
        keepAliveInitialDelayMillis: CONNECT_MS,
        types: { getTypeParser: (oid: number) => PARSERS[oid] ?? pg.types.getTypeParser(oid) },
      })
        // An unheard error would end the process. Whoever uses the connection next is told instead.
        .on('error', () => {})
        .on('connect', (client) => client.on('error', () => {}))
    return { statements: pool(), transactions: pool() }
  }
}

/** One connection, on loan from its pool. */
export class Session {
  readonly #client: PoolClient
  #lost = false

  constructor(client: PoolClient) {
    this.#client = client
  }

  /** A statement with a `name` is planned once on each connection. */
  async run<Row>(
    text: string,
    parameters: readonly unknown[] = [],
    name?: string,
  ): Promise<QueryResult<Row> & { command: string }> {
    refuseNul(parameters)
    try {
      const { command, rows, rowCount } = await this.#client.query({ text, values: [...parameters], name })
      return { command, rows, numAffectedRows: command === 'SELECT' ? undefined : BigInt(rowCount ?? 0) }
    } catch (error) {
      const failure = explained(error)
      this.#lost ||= CommandError.is(failure) && failure.code === 'unavailable'
      throw failure
    }
  }

  /** Ends the transaction, if it can. If not, closing the connection will. */
  async rollBack(): Promise<void> {
    if (this.#lost) return
    await this.#client.query('rollback').catch(() => {
      this.#lost = true
    })
  }

  release(): void {
    this.#client.release(this.#lost)
  }
}
