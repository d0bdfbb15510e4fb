import { branches, fieldsOf, type JsonSchema, resolve, typesOf } from './schema.ts'
import { kebab } from './text.ts'

export interface Flag {
  /** As typed, without its dashes. */
  name: string
  /** The input property that it sets. */
  property: string
  schema: JsonSchema
  required: boolean
  /** The JSON types of one value. */
  types: ReadonlySet<string>
  /** It may be given several times, and sets an array. */
  repeats: boolean
}

/** The flags that an object schema gives rise to. */
export class Flags {
  readonly root: JsonSchema
  readonly all: readonly Flag[]
  /** Whether `--input` may hold properties that have no flag. */
  readonly open: boolean
  readonly #byName = new Map<string, Flag>()
  readonly #byProperty = new Map<string, Flag>()

  /** A property whose flag would be one of `reserved` gets `--arg-<name>`. */
  constructor(root: JsonSchema, reserved?: Flags) {
    const parts = branches(root, root)
    for (const { name: property, schema, required } of fieldsOf(root, root)) {
      const name = this.#freeName(property, reserved)
      const flag = { name, property, required, ...describe(schema, root) }
      this.#byName.set(name, flag)
      this.#byProperty.set(property, flag)
    }
    this.root = root
    this.all = [...this.#byName.values()]
    this.open = parts.some((part) => part.additionalProperties) || !parts.some((part) => part.properties)
  }

  /** The flag that `--name` means, in any of its spellings. */
  named(name: string): Flag | undefined {
    return this.#byProperty.get(name) ?? this.#byName.get(name) ?? this.#byName.get(kebab(name))
  }

  forProperty(property: string): Flag | undefined {
    return this.#byProperty.get(property)
  }

  #freeName(property: string, reserved: Flags | undefined): string {
    const plain = kebab(property) || 'arg'
    const base = reserved?.named(plain) ? `arg-${plain}` : plain
    let name = base
    for (let copy = 2; this.#byName.has(name); copy++) name = `${base}-${copy}`
    return name
  }
}

function describe(schema: JsonSchema, root: JsonSchema): Pick<Flag, 'schema' | 'types' | 'repeats'> {
  const all = branches(schema, root)
  const types = typesOf(all)
  const repeats = types.has('array') && [...types].every((type) => type === 'array' || type === 'null')
  const items = repeats ? all.flatMap((branch) => (branch.items ? branches(branch.items, root) : [])) : []
  return { schema: resolve(schema, root), types: repeats ? typesOf(items) : types, repeats }
}

export const isSwitch = ({ types, repeats }: Flag): boolean =>
  !repeats && types.has('boolean') && [...types].every((type) => type === 'boolean' || type === 'null')
