import type { Caller, Workspace } from '../access/caller.ts'
import { type CommandError, invalid } from '../errors.ts'
import type { Content } from '../grammar/stdin.ts'
import { LIMITS } from '../limits.ts'
import type { Log } from '../log.ts'
import type { Catalog } from '../registry/catalog.ts'
import type { Context, Progress, Tx } from '../registry/context.ts'
import type { Answer } from '../registry/reply.ts'
import { type StagedBlob, stageBlob } from '../services/blobs.ts'
import type { WorkerTask } from '../services/pool.ts'
import { type SearchHit, type SearchQuery, type Similar, search, similar } from '../services/search/index.ts'
import type { Db } from '../store/store.ts'
import { type Call, type Lesson, type Step, type Task, wantsJson } from './call.ts'
import type { Runtime } from './runtime.ts'

export interface Hooks {
  /** Runs the command's transaction. */
  commit<T>(change: (tx: Tx) => Promise<T>): Promise<T>
  dispatch(call: Call): Task
}

/** The `Context` of one step. Its functions are bound, so that a handler can destructure it. */
export class StepContext implements Context {
  readonly caller: Caller
  readonly catalog: Catalog
  readonly hasWorkspace: boolean
  readonly output: Context['output']
  readonly log: Log
  /** The playbooks at which the commands that this one ran were stopped. */
  readonly lessons: Lesson[] = []
  /** The transaction in progress. */
  writing: Promise<unknown> | undefined
  readonly #runtime: Runtime
  readonly #call: Call
  readonly #step: Step
  readonly #hooks: Hooks
  #stopped: CommandError | undefined
  /** Made on first use: most commands never look at it. */
  #controller: AbortController | undefined

  constructor(runtime: Runtime, call: Call, step: Step, hooks: Hooks) {
    const json = wantsJson(step)
    this.#runtime = runtime
    this.#call = call
    this.#step = step
    this.#hooks = hooks
    this.caller = call.caller
    this.catalog = step.catalog
    this.hasWorkspace = step.workspace !== undefined
    this.output = {
      json,
      streams: Boolean(call.streams) && !json,
      maxChars: call.bounded ? LIMITS.answerChars : Infinity,
    }
    this.log = runtime.log
  }

  get db(): Db {
    this.#outsideWrite('context.db')
    return this.#runtime.store.db
  }

  get workspace(): Workspace {
    if (!this.#step.workspace) throw invalid('--workspace is required, as /owner/slug', '"workspace list" shows yours.')
    return this.#step.workspace
  }

  get address(): string {
    return this.#call.address?.() ?? ''
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController()
    if (this.#stopped) this.#controller.abort(this.#stopped)
    return this.#controller.signal
  }

  stop(reason: CommandError): void {
    this.#stopped ??= reason
    this.#controller?.abort(reason)
  }

  readonly write = async <T>(change: (tx: Tx) => Promise<T>): Promise<T> => {
    if (this.#step.entry.command.effect === 'read')
      throw new Error(`${this.#step.entry.name} is a read, so it cannot write`)
    this.#outsideWrite('context.write')
    const committed = this.#hooks.commit(async (tx) => {
      const result = await change(tx)
      if (this.#stopped) throw this.#stopped
      return result
    })
    this.writing = committed
    try {
      return await committed
    } finally {
      this.writing = undefined
    }
  }

  readonly stage = (content: Content): Promise<StagedBlob> => {
    return stageBlob(this.db, content)
  }

  readonly run = async (line: string | readonly string[], { stdin }: { stdin?: Content } = {}): Promise<Answer> => {
    this.#outsideWrite('context.run')
    const { arrived, session, address, readOnly, nested = { root: this.#step, depth: 0 } } = this.#call
    if (nested.depth >= LIMITS.nesting) throw invalid(`commands may run each other at most ${LIMITS.nesting} deep`)
    const caller = await this.caller.current()
    this.signal.throwIfAborted()
    const task = this.#hooks.dispatch({
      caller,
      line,
      stdin,
      arrived,
      session,
      address,
      workspace: this.#step.workspace?.path,
      readOnly: readOnly || this.#step.entry.command.effect === 'read',
      nested: { root: nested.root, depth: nested.depth + 1 },
    })
    const stop = (): void => task.stop(this.signal.reason)
    this.signal.addEventListener('abort', stop)
    const { lessons = [], ...answer } = await task.answer
    this.signal.removeEventListener('abort', stop)
    this.lessons.push(...lessons.filter((lesson) => lesson.step))
    if (answer.error) throw answer.error
    return answer
  }

  readonly search = (query: SearchQuery): Promise<SearchHit[]> => {
    return search(this.#runtime.store, this, query)
  }

  readonly similar = (query: SearchQuery): Promise<Similar> => {
    return similar(this.#runtime.store, this, query, this.#runtime.embeddings)
  }

  readonly offload = <Input, Output>(task: WorkerTask<Input, Output>, input: Input): Promise<Output> => {
    return this.#runtime.pool.run(task, input, this.caller.key.id, this.signal)
  }

  readonly progress = (update: Progress): void => {
    this.#call.progress?.(update)
  }

  readonly flushAudit = (): Promise<void> => {
    return this.#runtime.audit.flush()
  }

  #outsideWrite(what: string): void {
    if (this.writing) throw new Error(`${what} cannot be used inside context.write`)
  }
}
