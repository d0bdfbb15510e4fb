import { startApi } from './api.ts'
import { startGateway } from './gateway.ts'

export const string = { type: 'string' }
export const object = (properties, rest = {}) => ({ type: 'object', properties, ...rest })
export const body = (mediaType, schema, rest = {}) => ({
  required: true,
  content: { [mediaType]: { schema, ...rest } },
})
export const document = (paths, rest = {}) => ({ openapi: '3.0.3', info: { title: 'Shop' }, paths, ...rest })

/** Mounts `spec` as `api`, in front of a local service. `sent(line)` runs a verb and gives the request that it made. */
export async function mounted(spec, { flags = '', answer = undefined, secrets = {} } = {}) {
  const [gw, api] = await Promise.all([startGateway(), startApi(answer)])
  for (const [name, stdin] of Object.entries(secrets)) await gw.ok(`utility secret-set ${name} --value -`, { stdin })
  const stdin = typeof spec === 'string' ? spec : JSON.stringify(spec)
  const added = await gw.ok(`mount add api --openapi - --base-url ${api.url}/v1 ${flags}`, { stdin })
  await gw.ok('instructions api')
  const sent = async (line, options?) => {
    await gw.ok(`api ${line}`, options)
    return api.last()
  }
  return { gw, api, added, sent }
}
