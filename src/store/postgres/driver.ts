import type { DatabaseConnection, Driver, QueryResult } from 'kysely'
import type { NamedQuery } from '../queries.ts'
import type { Server, Session } from './server.ts'

/**
 * Each statement must see what was committed while it waited for a lock, whatever the database's default is. The
 * timeout frees the locks of a node that has frozen, or vanished from the network.
 */
const BEGIN = "begin isolation level read committed; set local idle_in_transaction_session_timeout = '30s'"

/** Takes a real connection only once it knows whether it is for a statement or for a transaction. */
class Connection implements DatabaseConnection {
  readonly #server: Server
  session: Session | undefined

  constructor(server: Server) {
    this.#server = server
  }

  async executeQuery<Row>({ sql, parameters, name }: NamedQuery): Promise<QueryResult<Row>> {
    this.session ??= await this.#server.connect('statements')
    return this.session.run(sql, parameters, name)
  }

  streamQuery(): never {
    throw new Error('Results are not streamed: page the query instead')
  }
}

export class PostgresDriver implements Driver {
  readonly #server: Server

  constructor(server: Server) {
    this.#server = server
  }

  async init(): Promise<void> {}

  async acquireConnection(): Promise<Connection> {
    return new Connection(this.#server)
  }

  async beginTransaction(connection: Connection): Promise<void> {
    connection.session ??= await this.#server.connect('transactions')
    await connection.session.run(BEGIN)
  }

  async commitTransaction({ session }: Connection): Promise<void> {
    // After a failed statement, even one that its handler caught, PostgreSQL answers a commit by rolling back.
    if ((await session?.run('commit'))?.command !== 'COMMIT') throw new Error('The transaction was rolled back')
  }

  async rollbackTransaction({ session }: Connection): Promise<void> {
    await session?.rollBack()
  }

  async releaseConnection({ session }: Connection): Promise<void> {
    session?.release()
  }

  destroy(): Promise<void> {
    return this.#server.close()
  }
}
