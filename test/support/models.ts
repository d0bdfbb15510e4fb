import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { serve } from '@hono/node-server'
import { Hono } from 'hono'
import { modelsFrom } from 'verbgate'
import { onTestFinished } from 'vitest'

const KEY = 'sk-test-0123'
/** The words of a group share a direction, which is all the meaning that this model has. */
const SYNONYMS = [
  ['car', 'automobile', 'vehicle'],
  ['doctor', 'physician'],
  ['login', 'authentication', 'signin'],
]

function vectorOf(text: string, salt: string, size: number) {
  const vector = Array(size).fill(0)
  for (const word of text.toLowerCase().match(/\p{L}+/gu) ?? ['']) {
    const group = SYNONYMS.find((words) => words.includes(word))
    vector[
      createHash('md5')
        .update(salt + (group?.[0] ?? word))
        .digest()
        .readUInt16BE() % size
    ] += group ? 10 : 1
  }
  return vector
}

/** A mock of `POST /v1/embeddings` and `POST /v1/chat/completions`, from OpenAI's API reference. */
export async function startModels() {
  const state = {
    fault: undefined as 'down' | 'slow' | 'short' | 'html' | undefined,
    size: 256,
    /** Stands for the model's weights. */
    salt: '',
    longestInput: 30_000,
    embedded: [] as string[],
    chats: [],
    answer: '{"facts":[]}',
  }
  const error = (c, status, message) =>
    c.json({ error: { message, type: 'invalid_request_error', param: null, code: null } }, status)
  const app = new Hono()
    .use(async (c, next) => {
      if (c.req.header('authorization') !== `Bearer ${KEY}`) return error(c, 401, 'Incorrect API key provided')
      if (state.fault === 'down') return error(c, 503, `Overloaded; your key is ${KEY}`)
      if (state.fault === 'html') return c.html('<h1>Welcome</h1>')
      while (state.fault === 'slow') await new Promise((resolve) => setTimeout(resolve, 20))
      await next()
    })
    .post('/v1/embeddings', async (c) => {
      const { model, input } = await c.req.json()
      if (!model || input.length > 2048 || input.some((text) => !text)) return error(c, 400, "'$.input' is invalid")
      if (input.some((text) => text.length > state.longestInput))
        return error(c, 400, 'Maximum context length exceeded')
      state.embedded.push(...input)
      const size = state.fault === 'short' ? 3 : state.size
      const data = input.map((text, index) => ({
        object: 'embedding',
        index,
        embedding: vectorOf(text, state.salt, size),
      }))
      return c.json({ object: 'list', model, data: data.reverse(), usage: { prompt_tokens: 1, total_tokens: 1 } })
    })
    .post('/v1/chat/completions', async (c) => {
      const request = await c.req.json()
      state.chats.push(request)
      const choice = {
        index: 0,
        message: { role: 'assistant', content: state.answer, refusal: null },
        finish_reason: 'stop',
      }
      return c.json({
        id: 'chatcmpl-1',
        object: 'chat.completion',
        created: 1,
        model: request.model,
        choices: [choice],
      })
    })
  const server = serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false })
  await once(server, 'listening')
  function stop() {
    state.fault = undefined
    server.close()
    server.closeAllConnections()
  }
  onTestFinished(stop)
  const env = { VERBGATE_MODEL_URL: `http://127.0.0.1:${server.address().port}/v1/`, VERBGATE_MODEL_KEY: KEY }
  const models = ({ embedding = 'small', chat = '' } = {}) => {
    const variables = { ...env, VERBGATE_EMBEDDING_MODEL: embedding, VERBGATE_CHAT_MODEL: chat }
    return { ...modelsFrom(variables), variables }
  }
  return Object.assign(state, { env, models, stop })
}
