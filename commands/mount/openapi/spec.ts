import type { JsonObject, JsonSchema } from 'verbgate'

/** The parts of an OpenAPI document that calls depend on. The fields marked "2.0" are Swagger's. */
export interface Spec extends JsonObject {
  openapi?: unknown
  swagger?: unknown
  info?: { title?: string; summary?: string; description?: string }
  servers?: Server[]
  paths?: Record<string, PathItem>
  security?: Requirement[]
  components?: { securitySchemes?: Record<string, SecurityScheme> }
  /** 2.0 */
  host?: string
  basePath?: string
  schemes?: string[]
  consumes?: string[]
  produces?: string[]
  securityDefinitions?: Record<string, SecurityScheme>
}

/** `fetch` cannot send the eighth, TRACE. */
export const METHODS = ['get', 'head', 'post', 'put', 'patch', 'delete', 'options'] as const

export type Method = (typeof METHODS)[number]

export interface PathItem extends Partial<Record<Method, OperationObject>> {
  summary?: string
  servers?: Server[]
  parameters?: Parameter[]
}

export interface OperationObject {
  operationId?: string
  summary?: string
  description?: string
  deprecated?: boolean
  servers?: Server[]
  security?: Requirement[]
  parameters?: Parameter[]
  requestBody?: RequestBody
  responses?: Record<string, { content?: JsonObject }>
  /** 2.0 */
  consumes?: string[]
  produces?: string[]
}

export interface Server {
  url: string
  variables?: Record<string, { default?: unknown }>
}

export interface Serialization {
  style?: string
  explode?: boolean
  allowReserved?: boolean
}

export interface Parameter extends Serialization {
  name: string
  in: string
  description?: string
  required?: boolean
  deprecated?: boolean
  schema?: JsonSchema
  content?: Record<string, Media>
  /** 2.0, which also has the keywords of a schema here. */
  type?: string
  collectionFormat?: string
}

export interface RequestBody {
  description?: string
  required?: boolean
  content?: Record<string, Media>
}

export interface Media {
  schema?: JsonSchema
  encoding?: Record<string, Encoding>
}

export interface Encoding extends Serialization {
  contentType?: string
}

export type Requirement = Record<string, unknown>

export interface SecurityScheme {
  type: string
  scheme?: string
  name?: string
  in?: string
}
