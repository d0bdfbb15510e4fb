import { z } from 'zod'
import { invalid } from '../errors.ts'

/** Turns texts into vectors, one for each, in order. */
export interface Embedder {
  readonly name: string
  embed(texts: readonly string[], signal: AbortSignal): Promise<number[][]>
}

export interface ChatModel {
  readonly name: string
  /** Asks for JSON of the given shape, and gives the answer's text. */
  ask(request: { system: string; user: string; schema: object }, signal: AbortSignal): Promise<string>
}

export interface Models {
  embedder?: Embedder
  chat?: ChatModel
}

/** The endpoint failed. The message holds none of its words, which may quote a key or another caller's text. */
export class ModelError extends Error {
  override readonly name: string = 'ModelError'
  /** The HTTP status, if it answered with an error. */
  readonly status: number | undefined

  constructor(message: string, { status, cause }: { status?: number; cause?: unknown } = {}) {
    super(message, { cause })
    this.status = status
  }
}

const embeddings = z.object({ data: z.array(z.object({ index: z.int(), embedding: z.array(z.number()) })) })
const completion = z.object({ choices: z.array(z.object({ message: z.object({ content: z.string().nullish() }) })) })

type Post = <T>(path: string, body: object, answer: z.ZodType<T>, signal: AbortSignal) => Promise<T>

function endpoint(url: string, key: string | undefined): Post {
  const headers = { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) }
  return async (path, body, answer, signal) => {
    let response: Response
    let text: string
    try {
      const request = { method: 'POST', headers, body: JSON.stringify(body), redirect: 'manual', signal } as const
      response = await fetch(`${url.replace(/\/+$/, '')}/${path}`, request)
      text = await response.text()
    } catch (cause) {
      throw new ModelError(`the model endpoint ${signal.aborted ? 'was too slow' : 'could not be reached'}`, { cause })
    }
    const { ok, status } = response
    if (!ok) throw new ModelError(`the model endpoint answered HTTP ${status}`, { status })
    try {
      return answer.parse(JSON.parse(text))
    } catch {
      throw new ModelError('the model endpoint did not answer as the OpenAI API does')
    }
  }
}

const embedderAt = (post: Post, name: string): Embedder => ({
  name,
  async embed(input, signal) {
    const { data } = await post('embeddings', { model: name, input, encoding_format: 'float' }, embeddings, signal)
    return data.sort((a, b) => a.index - b.index).map(({ embedding }) => embedding)
  },
})

const chatAt = (post: Post, name: string): ChatModel => ({
  name,
  async ask({ system, user, schema }, signal) {
    const messages = [
      { role: 'system', content: system },
      { role: 'user', content: user },
    ]
    const format = { type: 'json_schema', json_schema: { name: 'answer', strict: true, schema } }
    const body = { model: name, messages, response_format: format }
    return (await post('chat/completions', body, completion, signal)).choices[0]?.message.content ?? ''
  },
})

/** The models that the `VERBGATE_*` variables name, on an OpenAI-compatible endpoint. */
export function modelsFrom(env: Readonly<Record<string, string | undefined>>): Models {
  const { VERBGATE_MODEL_URL: url = '', VERBGATE_EMBEDDING_MODEL: embedding, VERBGATE_CHAT_MODEL: chat } = env
  if (!embedding && !chat) return {}
  if (!z.url({ protocol: /^https?$/ }).safeParse(url).success) {
    throw invalid(
      'a model is named, but VERBGATE_MODEL_URL is no HTTP address',
      'For Ollama it is http://127.0.0.1:11434/v1',
    )
  }
  const post = endpoint(url, env.VERBGATE_MODEL_KEY)
  return { ...(embedding && { embedder: embedderAt(post, embedding) }), ...(chat && { chat: chatAt(post, chat) }) }
}
