import { CommandError, conflict } from '../errors.ts'
import type { Answer } from '../registry/reply.ts'
import { blobText, keepBlob, stageBlob } from '../services/blobs.ts'
import type { Db } from '../store/store.ts'

const KEPT_MS = 24 * 3_600_000
const PATIENCE_MS = 2000

/** Thrown to roll back a change that another call with the same key has made meanwhile. */
export class AlreadyClaimed extends Error {}

/** One `--idempotency-key`. It is claimed in the transaction of the change, and is given the answer afterwards. */
export class Idempotency {
  readonly #db: Db
  readonly #record: { key_id: string; name: string; fingerprint: string }

  constructor(db: Db, keyId: string, name: string, fingerprint: string) {
    this.#db = db
    this.#record = { key_id: keyId, name, fingerprint }
  }

  /** The earlier answer, if the key has been used. */
  async replay(): Promise<Answer | undefined> {
    const { key_id, name, fingerprint } = this.#record
    const query = this.#db.selectFrom('idempotency').selectAll().where('key_id', '=', key_id).where('name', '=', name)
    for (let waited = 0; waited < PATIENCE_MS; waited += 50) {
      const row = await query.executeTakeFirst()
      if (!row) return undefined
      if (row.fingerprint !== fingerprint) {
        throw conflict('that --idempotency-key was used for a different command', 'Use a new key for each command.')
      }
      if (row.blob_id !== null) return JSON.parse(await blobText(this.#db, row.blob_id))
      await new Promise((resolve) => setTimeout(resolve, 50))
    }
    throw new CommandError(
      'conflict',
      'the command with that --idempotency-key has run or is running, and has no answer',
      {
        hint: 'It was not run again. Ask again shortly, or look at what it changed.',
        retryable: true,
      },
    )
  }

  async claim(tx: Db): Promise<void> {
    const claimed = await this.#insert(tx, null)
      .onConflict((clash) => clash.columns(['key_id', 'name']).doNothing())
      .returning('name')
      .executeTakeFirst()
    if (!claimed) throw new AlreadyClaimed()
  }

  /** Frees the key of a command that certainly changed nothing. */
  async release(): Promise<void> {
    const { key_id, name } = this.#record
    await this.#db.deleteFrom('idempotency').where('key_id', '=', key_id).where('name', '=', name).execute()
  }

  async complete({ text, format, data, blocks }: Answer): Promise<void> {
    const blob = await stageBlob(this.#db, JSON.stringify({ text, format, data, blocks }), Infinity)
    await this.#db.transaction().execute(async (tx) => {
      await keepBlob(tx, blob, Date.now() + KEPT_MS + 60_000)
      await this.#insert(tx, blob.id)
        .onConflict((clash) => clash.columns(['key_id', 'name']).doUpdateSet({ blob_id: blob.id }))
        .execute()
    })
  }

  #insert(tx: Db, blobId: string | null) {
    return tx.insertInto('idempotency').values({ ...this.#record, blob_id: blobId, expires_at: Date.now() + KEPT_MS })
  }
}
