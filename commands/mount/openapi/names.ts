/** Hands out names, each once. */
export class Names {
  readonly #taken = new Set<string>()

  /** The first of these that is free, else the last with a number. */
  claim(wanted: string, fallback: string = wanted): string {
    let name = this.#taken.has(wanted) ? fallback : wanted
    for (let copy = 2; this.#taken.has(name); copy++) name = `${fallback}_${copy}`
    this.#taken.add(name)
    return name
  }
}
