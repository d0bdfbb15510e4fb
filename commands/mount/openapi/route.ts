import type { Encoding, Serialization } from './spec.ts'

/** How the arguments of one operation become a request. It is stored with the catalogue. */
export interface Route {
  method: string
  path: string
  slots: Slot[]
  body?: Body
  accept?: string
  /** The sets of credentials, any one of which will do. Empty if the operation is public; absent if it does not say. */
  security?: Credential[][]
  /** The operation's own server, and the document's usual one. */
  server?: { url: string; usual?: string }
}

export const PLACES = ['path', 'query', 'header', 'cookie'] as const

export type Place = (typeof PLACES)[number]

/** A parameter, and the argument that fills it. */
export interface Slot extends Serialization {
  argument: string
  name: string
  in: Place
  /** The value is sent as JSON text, and has no style. */
  json?: boolean
  /** Sent if the argument is not given: the default of a required parameter. */
  fallback?: unknown
}

export interface Body {
  kind: 'json' | 'form' | 'multipart' | 'raw'
  mediaType: string
  required: boolean
  /** The argument that gives the whole body. */
  whole?: string
  /** The argument that replaces `mediaType`. */
  typeArgument?: string
  fields: BodyField[]
  /** Arguments that the operation does not name are further fields. */
  open?: boolean
}

export interface BodyField extends Encoding {
  argument: string
  name: string
  /** It is a file, and this argument names it. */
  filename?: string
}

/** Where the `--auth` value for a security scheme goes. */
export interface Credential {
  scheme: string
  in: Exclude<Place, 'path'>
  name: string
  /** The word before it in an Authorization header. */
  prefix?: string
}

export const isJsonType = (mediaType: string): boolean => /[/+]json\s*(;|$)/i.test(mediaType)
