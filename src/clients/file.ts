import { existsSync, mkdirSync, readFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import writeFileAtomic from 'write-file-atomic'
import { CommandError, invalid } from '../errors.ts'
import { isObject, type JsonObject } from '../grammar/json.ts'
import { decodeUtf8 } from '../grammar/text.ts'
import type { Format, Path } from './formats/format.ts'
import { json } from './formats/json.ts'
import { toml } from './formats/toml.ts'

const BOM = '\uFEFF'

/** The object at a path, or an empty one. */
export function objectAt(root: unknown, path: Path): JsonObject {
  const value = path.reduce((parent, key) => (isObject(parent) ? parent[key] : undefined), root)
  return isObject(value) ? value : {}
}

/** A file's text, or undefined if there is no such file. */
export function readText(path: string): string | undefined {
  if (!existsSync(path)) return undefined
  return explaining(`cannot read ${path}`, () => decodeUtf8(readFileSync(path), path))
}

/** Replaces a file in one step. A symbolic link stays one, and the mode stays unless one is given. */
export function writeText(path: string, text: string, mode?: number): void {
  explaining(`cannot write ${path}`, () => {
    mkdirSync(dirname(path), { recursive: true })
    writeFileAtomic.sync(path, text, { mode })
  })
}

function explaining<T>(what: string, act: () => T): T {
  try {
    return act()
  } catch (error) {
    throw CommandError.is(error) ? error : invalid(`${what}: ${(error as Error).message}`)
  }
}

/** A client's config file, edited in memory. One that does not exist reads as empty. */
export class ConfigFile {
  readonly path: string
  readonly #format: Format
  readonly #mark: string
  #body: string
  #data: JsonObject

  constructor(path: string, text: string = readText(path) ?? '') {
    this.path = path
    this.#format = /\.toml$/i.test(path) ? toml : json
    this.#mark = text.startsWith(BOM) ? BOM : ''
    this.#body = text.slice(this.#mark.length)
    this.#data = explaining(`cannot read ${path}`, () => this.#format.parse(this.#body))
  }

  get text(): string {
    return this.#mark + this.#body
  }

  get data(): JsonObject {
    return this.#data
  }

  /** The value at a path, as plain JSON. */
  get(path: Path): unknown {
    return structuredClone(objectAt(this.#data, path.slice(0, -1))[path.at(-1) ?? ''])
  }

  /** Sets the object at a path, or with `undefined` removes it. */
  set(path: Path, value: JsonObject | undefined): void {
    explaining(`cannot change ${path.join('.')} in ${this.path}`, () => {
      const without = this.#format.remove(this.#body, path)
      this.#body = value ? this.#format.add(without, path, value) : without
      this.#data = this.#format.parse(this.#body)
      if (!isDeepStrictEqual(this.get(path), structuredClone(value)))
        throw new SyntaxError('it is part of an inline table')
    })
  }
}

/** Settings that only add detail. A broken file is reported where its servers are read. */
export function settingsIn(path: string): JsonObject {
  try {
    return new ConfigFile(path).data
  } catch {
    return {}
  }
}
