import type { JsonSchema } from 'verbgate'
import type { Media, OperationObject, Parameter, RequestBody, Serialization, Server, Spec } from './spec.ts'

const FORM = 'application/x-www-form-urlencoded'
const MULTIPART = 'multipart/form-data'
const DELIMITED: Record<string, string> = { ssv: 'spaceDelimited', tsv: 'tabDelimited', pipes: 'pipeDelimited' }

/** A Swagger 2 operation, whose parameters have been resolved, as OpenAPI 3 would put it. */
export function upgrade(spec: Spec, operation: OperationObject): OperationObject {
  const { parameters = [], consumes = spec.consumes ?? [], produces = spec.produces ?? [] } = operation
  const whole = parameters.find((parameter) => parameter.in === 'body')
  const fields = parameters.filter((parameter) => parameter.in === 'formData')
  return {
    ...operation,
    parameters: parameters.map((parameter) => ({ ...parameter, ...styleOf(parameter), schema: schemaOf(parameter) })),
    requestBody: whole ? wholeBody(whole, consumes) : fields.length > 0 ? formBody(fields, consumes) : undefined,
    responses: { 200: { content: Object.fromEntries(produces.map((type) => [type, {}])) } },
  }
}

/** Where the document leaves out the host or the scheme, it means those that it was fetched from. */
export function swaggerServer({ host, basePath = '/', schemes = [] }: Spec, from: string | undefined): Server {
  if (!host) return { url: basePath }
  const scheme = ['https', 'http'].find((name) => schemes.includes(name)) ?? from?.split(':')[0] ?? 'https'
  return { url: `${scheme}://${host}${basePath}` }
}

const schemaOf = ({ required, ...keywords }: Parameter): JsonSchema => keywords.schema ?? keywords

const styleOf = ({ collectionFormat = 'csv' }: Parameter): Serialization => ({
  style: DELIMITED[collectionFormat],
  explode: collectionFormat === 'multi',
})

function wholeBody({ description, required, schema }: Parameter, consumes: readonly string[]): RequestBody {
  const types = consumes.length > 0 ? consumes : ['application/json']
  return { description, required, content: Object.fromEntries(types.map((type) => [type, { schema }])) }
}

function formBody(fields: readonly Parameter[], consumes: readonly string[]): RequestBody {
  const required = fields.filter((field) => field.required).map(({ name }) => name)
  const properties = Object.fromEntries(fields.map((field) => [field.name, schemaOf(field)]))
  const media: Media = {
    schema: { type: 'object', properties, required },
    encoding: Object.fromEntries(fields.map((field) => [field.name, styleOf(field)])),
  }
  const multipart =
    fields.some(({ type }) => type === 'file') || (consumes.includes(MULTIPART) && !consumes.includes(FORM))
  return { required: required.length > 0, content: { [multipart ? MULTIPART : FORM]: media } }
}
