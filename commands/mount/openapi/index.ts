import type { WorkerTask } from 'verbgate'
import type { Catalogue, Upstream } from '../upstream.ts'
import type { Source } from './catalogue.ts'
import { requestOf } from './request.ts'
import { outcomeOf } from './response.ts'
import type { Route } from './route.ts'

const reading: WorkerTask<Source, Catalogue<Route>> = { name: 'openapi', load: () => import('./openapi.worker.ts') }

/** Services that an OpenAPI 3 or Swagger 2 document describes. */
export const openapi: Upstream<Route> = {
  load: (document, link) => link.offload(reading, { ...document, headers: Object.keys(link.headers) }),

  async call({ data }, input, link) {
    const route = data as Route
    const request = await requestOf(route, input, link)
    const { url, headers, body } = request
    const response = await link.fetch(url, { method: route.method, headers, body, signal: link.signal })
    return outcomeOf(response, route, request)
  },
}
