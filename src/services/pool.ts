/** A function in a file named `<name>.worker.ts`, as its default export. */
export interface WorkerTask<Input, Output> {
  /** That name, or the `file:` URL of a JavaScript module of your own. */
  name: string
  /** Loads it in this thread, on a host that has no other. */
  load(): Promise<{ default: (input: Input) => Output | Promise<Output> }>
  /**
   * Such a host cannot stop a task. This gives the input to run there, if the work on it is sure to be short, and else
   * nothing: the command is then `unavailable`, as it is without this method.
   */
  inline?(input: Input): Input | undefined
}

/** Runs work that could otherwise stall every caller. */
export interface Pool {
  /** `owner` is the key that asks: one key's tasks take turns, so that it cannot fill the pool. */
  run<Input, Output>(task: WorkerTask<Input, Output>, input: Input, owner: string, signal: AbortSignal): Promise<Output>
  close(): Promise<void>
}
