import { type Block, CommandError, clip, type Effect, isObject, type JsonObject, type JsonSchema } from 'verbgate'
import type { UpstreamPrompt } from '../catalogue.ts'
import type { Operation, Outcome } from '../upstream.ts'

const SUMMARY_CHARS = 160

/** The `data` of a tool that runs only as a task. */
export const TASK_ONLY = 'task'

export const textOf = (value: unknown): string => (typeof value === 'string' ? value : '')

export const objectsIn = (list: unknown): JsonObject[] => (Array.isArray(list) ? list.filter(isObject) : [])

/** The first sentence of a description. */
export function firstSentence(description: string): string {
  const opening = description.trim().slice(0, SUMMARY_CHARS * 2)
  const end = opening.search(/\n|(?<!\b(?:e\.g|i\.e|vs|etc))\.(\s|$)/)
  return clip((end > 0 ? opening.slice(0, end) : opening).trim(), SUMMARY_CHARS)
}

function effectOf({ readOnlyHint, destructiveHint }: JsonObject): Effect {
  if (readOnlyHint === true && destructiveHint !== true) return 'read'
  return destructiveHint === false ? 'write' : 'destructive'
}

/** Reads a tool however oddly it is declared. Only one with no name is left out. */
export function operationsOf(tool: JsonObject): Operation[] {
  const name = textOf(tool.name)
  const description = textOf(tool.description).trim()
  const summary = firstSentence(description) || textOf(tool.title) || name
  const rest = description.startsWith(summary) ? description.slice(summary.length).replace(/^\.?\s*/, '') : description
  const effect = effectOf(isObject(tool.annotations) ? tool.annotations : {})
  const input = (isObject(tool.inputSchema) ? tool.inputSchema : {}) as JsonSchema
  const data = isObject(tool.execution) && tool.execution.taskSupport === 'required' ? TASK_ONLY : undefined
  return name ? [{ name, summary, details: rest || undefined, effect, input, data }] : []
}

export function promptsOf(prompt: JsonObject): UpstreamPrompt[] {
  const named = ({ name, description }: JsonObject) => ({
    name: textOf(name),
    description: textOf(description) || undefined,
  })
  const all = objectsIn(prompt.arguments).map((one) => ({ ...named(one), required: one.required === true }))
  return textOf(prompt.name) ? [{ ...named(prompt), arguments: all }] : []
}

const BLOCK_TYPES = new Set<unknown>(['image', 'audio', 'resource', 'resource_link'])

export function outcomeOf({ content, structuredContent: data, isError }: JsonObject): Outcome {
  const parts = objectsIn(content)
  const texts = parts.filter(({ type }) => type === 'text').map((part) => textOf(part.text))
  const text = texts.length === 0 && data !== undefined ? JSON.stringify(data) : texts.join('\n')
  if (isError === true) throw new CommandError('upstream_error', text || 'the tool failed, and did not say why')
  const blocks = parts.filter(({ type }) => BLOCK_TYPES.has(type)) as Block[]
  return { text, data, blocks: blocks.length > 0 ? blocks : undefined }
}

/** The contents of a resource: its text, and a block for each part that is not text. */
export function contentsOf({ contents }: JsonObject): Outcome {
  const content = objectsIn(contents).map((part) => {
    if (typeof part.text === 'string') return { type: 'text', text: part.text }
    const [type] = textOf(part.mimeType).split('/')
    const media = type === 'image' || type === 'audio'
    return media ? { type, data: part.blob, mimeType: part.mimeType } : { type: 'resource', resource: part }
  })
  return outcomeOf({ content })
}
