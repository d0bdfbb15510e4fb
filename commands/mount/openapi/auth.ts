import { isObject, resolveSchema } from 'verbgate'
import type { Credential, Route } from './route.ts'
import type { SecurityScheme, Spec } from './spec.ts'

const authorization = (scheme: string, prefix: string): Credential => ({
  scheme,
  in: 'header',
  name: 'Authorization',
  prefix,
})

/** These two can be given for any document, since many declare no scheme at all. */
const GENERIC = [[authorization('bearer', 'Bearer')], [authorization('basic', 'Basic')]]

/** The security schemes of a document, by name. */
export function credentialsOf(spec: Spec): Map<string, Credential> {
  const schemes = Object.entries(spec.components?.securitySchemes ?? spec.securityDefinitions ?? {})
  return new Map(
    schemes
      .filter(([, definition]) => isObject(definition))
      .map(([scheme, definition]) => [
        scheme,
        credentialOf(scheme, resolveSchema({ ...definition }, spec) as Partial<SecurityScheme>),
      ]),
  )
}

function credentialOf(scheme: string, { type, name, in: place, scheme: word }: Partial<SecurityScheme>): Credential {
  if (type === 'apiKey') {
    return { scheme, in: place === 'query' || place === 'cookie' ? place : 'header', name: String(name) }
  }
  const lower = type === 'basic' ? type : String(word ?? 'bearer').toLowerCase()
  return authorization(scheme, lower.charAt(0).toUpperCase() + lower.slice(1))
}

/** The first set of credentials that the operation takes and the mount has, each with its value as it is sent. */
export function chooseCredentials(
  { security }: Route,
  auth: Readonly<Record<string, string>>,
): (readonly [Credential, string])[] {
  if (security?.length === 0) return []
  const isHeld = (set: Credential[]): boolean =>
    set.length > 0 && set.every(({ scheme }) => Object.hasOwn(auth, scheme))
  return ([...(security ?? []), ...GENERIC].find(isHeld) ?? []).map((credential) => {
    const { prefix, scheme } = credential
    const value = auth[scheme] ?? ''
    if (!prefix || value.startsWith(`${prefix} `)) return [credential, value]
    return [credential, `${prefix} ${prefix === 'Basic' ? Buffer.from(value).toString('base64') : value}`]
  })
}
