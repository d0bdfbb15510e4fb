import { invalid, type WorkerTask } from 'verbgate'
import type { Upstream } from '../upstream.ts'
import type { Source } from './catalogue.ts'
import type { Reading } from './openapi.worker.ts'
import { requestOf } from './request.ts'
import { outcomeOf } from './response.ts'
import type { Route } from './route.ts'

/** What a host with 128 MB of memory can hold, once parsed. */
const INLINE_CHARS = 8_000_000

const reading: WorkerTask<Source, Reading> = {
  name: 'openapi',
  load: () => import('./openapi.worker.ts'),
  inline: (source) => (source.text.length <= INLINE_CHARS ? source : undefined),
}

/** Services that an OpenAPI 3 or Swagger 2 document describes. */
export const openapi: Upstream<Route> = {
  async load(document, link) {
    const read = await link.offload(reading, { ...document, headers: Object.keys(link.headers) })
    if ('refusal' in read) throw invalid(read.refusal, read.hint)
    return read
  },

  async call({ data }, input, link) {
    const route = data as Route
    const request = await requestOf(route, input, link)
    const { url, headers, body } = request
    const response = await link.fetch(url, { method: route.method, headers, body, signal: link.signal })
    return outcomeOf(response, route, request)
  },
}
