import { z } from 'zod'
import { LIMITS } from '../limits.ts'
import { Flags } from './flags.ts'
import { isObject, type JsonObject } from './json.ts'
import type { JsonSchema } from './schema.ts'

/** The flags that every command takes. */
export const optionsSchema = z.object({
  workspace: z.string().optional().describe('Where to act, as /owner/slug; a bound key needs none'),
  help: z.boolean().optional().describe("Show the command's contract instead of running it"),
  instructions: z.boolean().optional().describe("Show the resource's playbook instead of running the command"),
  timeoutSeconds: z
    .number()
    .positive()
    .max(LIMITS.maxTimeoutSeconds, `must be at most ${LIMITS.maxTimeoutSeconds}`)
    .optional()
    .describe(`Give up after this long (default ${LIMITS.defaultTimeoutSeconds})`),
  background: z.boolean().optional().describe('Answer at once with a job'),
  json: z.boolean().optional().describe('Give the result as JSON'),
  jq: z.string().min(1).optional().describe('Filter the JSON result with a jq expression'),
  input: z
    .custom<JsonObject>(isObject, 'expected a JSON object')
    .optional()
    .meta({ type: 'object' })
    .describe('Any arguments, as one JSON object'),
  idempotencyKey: z.string().min(1).max(200).optional().describe('A retry with the same key repeats nothing'),
})

export type Options = z.output<typeof optionsSchema>

export const OPTIONS: Flags = new Flags(
  z.toJSONSchema(optionsSchema, { io: 'input', unrepresentable: 'any' }) as JsonSchema,
)
