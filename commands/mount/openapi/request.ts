import { invalid, type JsonObject, kebab, VERSION } from 'verbgate'
import type { Link } from '../upstream.ts'
import { chooseCredentials } from './auth.ts'
import { payloadOf } from './body.ts'
import type { Credential, Place, Route, Slot } from './route.ts'
import { asIs, expand, type Pair, pairsOf, percentEncode } from './styles.ts'

export interface Outgoing {
  url: URL
  headers: Headers
  body: Buffer | undefined
  /** It goes to another origin than the mount's, and so without the mount's credentials. */
  isForeign: boolean
  /** Its credentials in their encoded forms, which the masking of secrets would not know in an echo. */
  encoded: string[]
}

type Filled = readonly [slot: Slot, value: unknown]

/** The request that `input` stands for. */
export async function requestOf(route: Route, input: JsonObject, link: Link): Promise<Outgoing> {
  if (!link.baseUrl) throw invalid('the document does not say where the service is', 'Give the mount a --base-url.')
  const url = serverOf(route, new URL(link.baseUrl))
  const isForeign = url.origin !== new URL(link.baseUrl).origin
  const credentials = isForeign ? [] : chooseCredentials(route, link.auth)
  const filled = (place: Place): Filled[] => route.slots.filter((slot) => slot.in === place).flatMap(fill(input))
  const pairs = (place: Place, encodeSecret: (text: string) => string): Pair[] => [
    ...filled(place).flatMap(([slot, value]) => pairsOf(slot.name, value, slot)),
    ...credentials
      .filter(([credential]) => credential.in === place)
      .map(([{ name }, value]): Pair => [encodeSecret(name), encodeSecret(value)]),
  ]

  const [path = '', fixedQuery = ''] = route.path.replace(/#.*/, '').split('?')
  const inPath = filled('path')
  url.pathname = url.pathname.replace(/\/?$/, '/') + fillPath(path.replace(/^\//, ''), inPath)
  const query = [url.search.slice(1), fillPath(fixedQuery, inPath), ...joined(pairs('query', percentEncode))]
  url.search = query.filter(Boolean).join('&')

  const payload = await payloadOf(route, input)
  const headers = headersOf([
    ['User-Agent', `verbgate/${VERSION}`],
    ['Accept', route.accept ?? '*/*'],
    ...filled('header').map(([slot, value]): Pair => [slot.name, expand(slot.name, value, slot, asIs)]),
    ...credentials.filter(([{ in: place }]) => place === 'header').map(([{ name }, value]): Pair => [name, value]),
    ...Object.entries(isForeign ? {} : link.headers),
    ...(payload ? [['Content-Type', payload.mediaType] as const] : []),
  ])
  const cookies = [...joined(pairs('cookie', asIs)), headers.get('Cookie')].filter(Boolean)
  if (cookies.length > 0) setHeader(headers, ['Cookie', cookies.join('; ')])
  return { url, headers, body: payload?.bytes, isForeign, encoded: credentials.flatMap(encodedForm) }
}

const fill =
  (input: JsonObject) =>
  (slot: Slot): Filled[] => {
    const value = Object.hasOwn(input, slot.argument) ? input[slot.argument] : slot.fallback
    if (value === undefined || (value === null && !slot.json)) return []
    return [[slot, slot.json ? JSON.stringify(value) : value]]
  }

function encodedForm([{ in: place, prefix }, value]: readonly [Credential, string]): string[] {
  if (prefix === 'Basic') return [value.slice(prefix.length + 1)]
  return place === 'query' && percentEncode(value) !== value ? [percentEncode(value)] : []
}

const joined = (pairs: readonly Pair[]): string[] => pairs.map((pair) => pair.join('='))

/** Once `--base-url` has moved the service, no operation goes to a host that the document names. */
function serverOf({ server }: Route, base: URL): URL {
  if (!server || !URL.canParse(server.url, base.href)) return base
  const own = new URL(server.url, base)
  const usual = server.usual === undefined ? undefined : new URL(server.usual)
  if (own.href === usual?.href) return base
  if (base.href === usual?.href || own.origin === base.origin) return own
  return own.origin === usual?.origin ? Object.assign(new URL(base), { pathname: own.pathname }) : base
}

/** No value can leave its segment, empty it, or make it a step that a URL parser or a proxy would resolve. */
function fillPath(template: string, filled: readonly Filled[]): string {
  const fillSegment = (segment: string): string => {
    let argument: string | undefined
    const text = segment.replace(/\{([^{}]+)\}/g, (_, name: string) => {
      const [slot, value] = filled.find(([one]) => one.name === name) ?? []
      argument = slot?.argument ?? name
      return slot ? expand(name, value, slot, percentEncode) : ''
    })
    if (argument !== undefined && (text === '' || /(^|%2F|%5C)\.\.?($|;|%2F|%5C|%3B)/.test(text))) {
      throw invalid(`--${kebab(argument)} is part of a path, so it cannot be empty or have "." or ".." as a step`)
    }
    return text
  }
  return template.split('/').map(fillSegment).join('/')
}

/** A later header replaces an earlier one of the same name. */
function headersOf(pairs: readonly Pair[]): Headers {
  const headers = new Headers()
  for (const pair of pairs) setHeader(headers, pair)
  return headers
}

function setHeader(headers: Headers, [name, value]: Pair): void {
  // Checked here because the error of `Headers` quotes the value, which may be a secret.
  if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name) || /[^\t -~\xa0-\xff]/.test(value.trim())) {
    throw invalid(`the header ${name} can hold only one line of Latin-1 text`)
  }
  headers.set(name, value.trim())
}
