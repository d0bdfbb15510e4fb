const REDRAW_MS = 200
const CLEAR_LINE = '\r\x1b[K'

const inMegabytes = (bytes: number): string => (bytes / 1024 / 1024).toFixed(1)

/** Shows how far a transfer is, once it has taken a moment, if a terminal is watching. */
export class Progress {
  #drawnAt = Date.now()
  #visible = false

  async *track(label: string, pieces: AsyncIterable<Uint8Array> | Iterable<Uint8Array>, total?: number) {
    let done = 0
    for await (const piece of pieces) {
      done += piece.length
      if (Date.now() - this.#drawnAt >= REDRAW_MS) this.#draw(label, done, total)
      yield piece
    }
  }

  clear(): void {
    if (this.#visible) process.stderr.write(CLEAR_LINE)
    this.#visible = false
  }

  #draw(label: string, done: number, total: number | undefined): void {
    this.#drawnAt = Date.now()
    if (!process.stderr.isTTY || process.env.TERM === 'dumb') return
    const amount = total ? `of ${inMegabytes(total)} MB (${Math.floor((100 * done) / total)}%)` : 'MB'
    process.stderr.write(`${CLEAR_LINE}${label} ${inMegabytes(done)} ${amount}`)
    this.#visible = true
  }
}
