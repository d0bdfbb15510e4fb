import { isObject, type JsonObject, type JsonSchema, type Schema } from 'verbgate'
import type { Check } from './check.ts'

/** An upstream's JSON Schema as a command's input. The validator is loaded and built when it is first needed. */
export function schemaOf(input: JsonSchema, definitions: Record<string, JsonSchema> | undefined): Schema<JsonObject> {
  const own = isObject(input) ? input : {}
  const root = definitions && !own.$defs ? { ...own, $defs: definitions } : own
  let check: Check | undefined
  const firstCheck = async (value: unknown): Promise<ReturnType<Check>> => {
    check ??= await (await import('./check.ts')).compile(root)
    return check(value)
  }
  return {
    '~standard': {
      version: 1,
      vendor: 'verbgate',
      validate: (value) => (check ?? firstCheck)(value),
      jsonSchema: { input: () => root, output: () => root },
    },
  }
}
