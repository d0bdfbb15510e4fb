import { CommandError, clip, excerpt, invalid, isObject, kebab } from 'verbgate'
import { firstSentence } from '../mcp/tools.ts'
import type { Catalogue, Operation } from '../upstream.ts'
import { Arguments } from './arguments.ts'
import { credentialsOf } from './auth.ts'
import { follow, readSpec } from './document.ts'
import { Names } from './names.ts'
import { type Credential, isJsonType, PLACES, type Route } from './route.ts'
import { Schemas } from './schemas.ts'
import {
  METHODS,
  type Method,
  type OperationObject,
  type Parameter,
  type PathItem,
  type Server,
  type Spec,
} from './spec.ts'
import { swaggerServer, upgrade } from './swagger.ts'

export interface Source {
  text: string
  /** Where the document came from, if it was fetched. */
  url?: string
  /** The names of the headers that the mount sends itself, which need no flags. */
  headers: readonly string[]
}

/** OpenAPI has the first three described elsewhere, and the rest belong to the connection. */
const NO_FLAG = ['accept', 'content-type', 'authorization', 'content-length', 'host', 'transfer-encoding', 'connection']

/** Makes each operation of a document a verb. One that cannot be read is reported, and spoils no other. */
export const catalogueOf = (source: Source): Catalogue<Route> => new Reader(readSpec(source.text), source).catalogue()

class Reader {
  readonly #spec: Spec
  readonly #from: string | undefined
  readonly #isSwagger: boolean
  readonly #schemas: Schemas
  readonly #supplied: ReadonlySet<string>
  readonly #credentials: ReadonlyMap<string, Credential>
  readonly #baseUrl: string | undefined
  readonly #names = new Names()
  readonly #skipped: string[] = []

  constructor(spec: Spec, { url, headers }: Source) {
    this.#spec = spec
    this.#from = url
    this.#isSwagger = spec.openapi === undefined
    this.#schemas = new Schemas(spec)
    this.#supplied = new Set([...NO_FLAG, ...headers.map((name) => name.toLowerCase())])
    this.#credentials = credentialsOf(spec)
    const server = this.#isSwagger ? swaggerServer(spec, url) : (spec.servers?.[0] ?? { url: '/' })
    this.#baseUrl = absolute(urlOf(server), url)
  }

  catalogue(): Catalogue<Route> {
    const { info, paths } = this.#spec
    const operations = Object.entries(isObject(paths) ? paths : {})
      .filter(([path, item]) => isObject(item) && !path.startsWith('x-'))
      .flatMap(([path, item]) => this.#orSkip(path, () => this.#operationsAt(path, follow(this.#spec, item))))
    if (operations.length === 0) throw invalid(this.#skipped[0] ?? 'the document has no operations under "paths"')
    if (operations.every(({ data }) => !data?.security)) this.#assumeSecurity(operations)
    return {
      summary: oneLine(info?.summary ?? info?.title) || undefined,
      instructions: textOf(info?.description) || undefined,
      operations,
      definitions: this.#schemas.definitions,
      baseUrl: this.#baseUrl,
      authSchemes: [...new Set([...this.#credentials.keys(), 'bearer', 'basic'])],
      skipped: this.#skipped.length > 0 ? this.#skipped : undefined,
    }
  }

  #operationsAt(path: string, item: PathItem): Operation<Route>[] {
    return METHODS.filter((method) => isObject(item[method])).flatMap((method) =>
      this.#orSkip(`${method.toUpperCase()} ${path}`, () => [this.#operation(method, path, item)]),
    )
  }

  /** The document is the user's, and is not validated: any part of it may have the wrong shape. */
  #orSkip<Item>(what: string, read: () => Item[]): Item[] {
    try {
      return read()
    } catch (error) {
      this.#skipped.push(`${what}: ${CommandError.is(error) ? error.message : 'it is not valid OpenAPI'}`)
      return []
    }
  }

  #operation(method: Method, path: string, item: PathItem): Operation<Route> {
    const own = follow(this.#spec, item[method] ?? {})
    const merged = { ...own, parameters: this.#parameters(path, [item.parameters ?? [], own.parameters ?? []].flat()) }
    const operation = this.#isSwagger ? upgrade(this.#spec, merged) : merged
    const isRead = method === 'get' || method === 'head'
    const security = this.#security(operation)
    const layout = new Arguments(this.#schemas)
    const slots = PLACES.flatMap((place) =>
      (operation.parameters ?? [])
        .filter((parameter) => parameter.in === place && !this.#isSupplied(parameter, security))
        .map((parameter) => layout.parameter(parameter, place)),
    )
    const body = operation.requestBody && !isRead ? layout.body(follow(this.#spec, operation.requestBody)) : undefined
    const url = urlOf(operation.servers?.[0] ?? item.servers?.[0])
    const server = url ? { url: absolute(url, this.#baseUrl ?? this.#from) ?? url, usual: this.#baseUrl } : undefined

    const line = `${method.toUpperCase()} ${path}`
    const byPath = kebab(`${method} ${path.replaceAll('{', ' by ')}`)
    const id = textOf(operation.operationId)
    const description = textOf(operation.description)
    const summary = oneLine(operation.summary) || firstSentence(description) || oneLine(item.summary) || line
    return {
      name: this.#names.claim(kebab(id) ? id : byPath, byPath),
      summary: operation.deprecated ? `${summary} (deprecated)` : summary,
      details: description && description !== summary ? `${line}. ${description}` : line,
      effect: isRead ? 'read' : 'destructive',
      input: layout.schema,
      data: { method: method.toUpperCase(), path, slots, body, accept: this.#accept(operation), security, server },
    }
  }

  /** An operation's parameter replaces its path's. Each `{name}` in the path has one, declared or not. */
  #parameters(path: string, declared: readonly Parameter[]): Parameter[] {
    const inPath = Array.from(path.matchAll(/\{([^{}]+)\}/g), ([, name = '']) => name)
    const all = [
      ...inPath.map((name): Parameter => ({ name, in: 'path', schema: { type: 'string' } })),
      ...declared.map((parameter) => follow(this.#spec, parameter)).map((one) => ({ ...one, name: String(one.name) })),
    ].filter((parameter) => parameter.in !== 'path' || inPath.includes(parameter.name))
    const places: readonly string[] = this.#isSwagger ? [...PLACES, 'body', 'formData'] : PLACES
    const lost = all.find((parameter) => !places.includes(parameter.in))
    if (lost)
      throw invalid(
        `the parameter ${excerpt(lost.name)} is in ${excerpt(String(lost.in))}, not in ${places.join(', ')}`,
      )
    return [...new Map(all.map((parameter) => [`${parameter.in} ${parameter.name}`, parameter])).values()]
  }

  #isSupplied({ name, in: place }: Parameter, security: Route['security'] = []): boolean {
    const lower = name.toLowerCase()
    if (place === 'header' && this.#supplied.has(lower)) return true
    return security.flat().some((credential) => credential.in === place && credential.name.toLowerCase() === lower)
  }

  #security(operation: OperationObject): Route['security'] {
    return (operation.security ?? this.#spec.security)?.map((requirement) =>
      Object.keys(requirement).flatMap((scheme) => this.#credentials.get(scheme) ?? []),
    )
  }

  /** Many documents define their schemes and then apply them nowhere. */
  #assumeSecurity(operations: readonly Operation<Route>[]): void {
    const anyOne = Array.from(this.#credentials.values(), (credential) => [credential])
    for (const { data } of operations) if (data && anyOne.length > 0) data.security = anyOne
  }

  #accept({ responses }: OperationObject): string | undefined {
    const types = Object.entries(responses ?? {})
      .filter(([status]) => status.startsWith('2'))
      .flatMap(([, response]) => Object.keys(resolveResponse(this.#spec, response)?.content ?? {}))
    const best = types.find(isJsonType)
    return best && `${best}, */*;q=0.8`
  }
}

/** A response only suggests what to accept, so a broken reference to one costs nothing more. */
function resolveResponse<Response extends object>(spec: Spec, response: Response): Response | undefined {
  try {
    return follow(spec, response)
  } catch {
    return undefined
  }
}

const urlOf = (server: Server | undefined): string =>
  textOf(server?.url).replace(/\{([^{}]+)\}/g, (whole, name) => String(server?.variables?.[name]?.default ?? whole))

function absolute(url: string, base: string | undefined): string | undefined {
  const resolved = !url.includes('{') && URL.canParse(url, base) ? new URL(url, base) : undefined
  return resolved && /^https?:$/.test(resolved.protocol) ? resolved.href : undefined
}

const textOf = (value: unknown): string => (value === undefined || value === null ? '' : String(value).trim())

const oneLine = (value: unknown): string => {
  const [paragraph = ''] = textOf(value).split(/\n\s*\n/, 1)
  return clip(paragraph.replace(/\s+/g, ' '), 160)
}
