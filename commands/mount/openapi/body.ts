import { getMimeType } from 'hono/utils/mime'
import { bytesOf, type Content, invalid, isObject, isStream, type JsonObject, kebab } from 'verbgate'
import { type Body, type BodyField, isJsonType, type Route } from './route.ts'
import { asIs, pairsOf, textOf } from './styles.ts'

export interface Payload {
  mediaType: string
  bytes: Buffer
}

type Member = readonly [field: BodyField, value: unknown]

/** The body of a request, if it has one. */
export async function payloadOf({ body, slots }: Route, input: JsonObject): Promise<Payload | undefined> {
  if (!body) return undefined
  const whole = body.whole === undefined ? undefined : input[body.whole]
  if (body.kind === 'raw') {
    const mediaType = String(input[body.typeArgument ?? ''] ?? body.mediaType)
    return whole === undefined ? undefined : { mediaType, bytes: await bytesOf(whole as Content) }
  }
  const members = membersOf(body, input, new Set(slots.map(({ argument }) => argument)))
  if (whole === undefined && members.length === 0 && !body.required) return undefined
  if (whole !== undefined && members[0]) {
    throw invalid(`give either the whole body or --${kebab(members[0][0].argument)} and its other fields, not both`)
  }
  const { kind, mediaType } = body
  if (kind === 'json') {
    const value = whole === undefined ? Object.fromEntries(members.map(([{ name }, item]) => [name, item])) : whole
    return { mediaType, bytes: Buffer.from(JSON.stringify(value)) }
  }
  const all = isObject(whole) ? Object.entries(whole).map(unnamed) : members
  return kind === 'form' ? { mediaType, bytes: form(all) } : multipart(mediaType, all, input)
}

const unnamed = ([name, value]: [string, unknown]): Member => [{ argument: name, name }, value]

function membersOf({ fields, open }: Body, input: JsonObject, taken: Set<string>): Member[] {
  for (const { argument, filename = argument } of fields) taken.add(argument).add(filename)
  return [
    ...fields.filter(({ argument }) => Object.hasOwn(input, argument)).map((one): Member => [one, input[one.argument]]),
    ...(open ? Object.entries(input) : []).filter(([name]) => !taken.has(name)).map(unnamed),
  ]
}

const hasStyle = ({ style, explode, allowReserved }: BodyField): boolean =>
  (style ?? explode ?? allowReserved) !== undefined

/** With no style, a field goes by its content type, and an object's is JSON. */
const isJsonField = (field: BodyField, value: unknown): boolean =>
  !hasStyle(field) && (field.contentType ? isJsonType(field.contentType) : isObject(value))

function form(members: readonly Member[]): Buffer {
  const pairs = members.flatMap(([field, value]) =>
    pairsOf(field.name, isJsonField(field, value) ? JSON.stringify(value) : value, field),
  )
  return Buffer.from(pairs.map((pair) => pair.join('=')).join('&'))
}

interface Part {
  name: string
  content: Content
  filename?: string
  mediaType?: string
}

/** Written out here because `FormData` rewrites line ends, and can give a type only to a file. */
async function multipart(mediaType: string, members: readonly Member[], input: JsonObject): Promise<Payload> {
  const boundary = crypto.randomUUID()
  const pieces: Buffer[] = []
  for (const { name, filename, mediaType: type, content } of members.flatMap((member) => partsOf(member, input))) {
    const head = [
      `--${boundary}`,
      `Content-Disposition: form-data; name=${quoted(name)}${filename ? `; filename=${quoted(filename)}` : ''}`,
      ...(type ? [`Content-Type: ${type}`] : []),
    ]
    pieces.push(Buffer.from(`${head.join('\r\n')}\r\n\r\n`), await bytesOf(content), Buffer.from('\r\n'))
  }
  const bytes = Buffer.concat([...pieces, Buffer.from(`--${boundary}--\r\n`)])
  return { mediaType: `${mediaType}; boundary=${boundary}`, bytes }
}

const quoted = (text: string): string => `"${text.replace(/["\\\r\n]/g, encodeURIComponent)}"`

function partsOf([field, value]: Member, input: JsonObject): Part[] {
  const { name, contentType = '' } = field
  const declared = /^[\w.+-]+\/[\w.+-]+(;[ -+\--~]*)?$/.test(contentType) ? contentType : undefined
  if (field.filename) {
    const names = [input[field.filename] ?? []].flat()
    return [value].flat().map((item, at) => {
      const filename = String(names[at] ?? name)
      const content = item instanceof Uint8Array || isStream(item) ? item : textOf(item)
      return { name, filename, content, mediaType: declared ?? getMimeType(filename) ?? 'application/octet-stream' }
    })
  }
  if (hasStyle(field)) return pairsOf(name, value, field, asIs).map(([key, content]) => ({ name: key, content }))
  return [value].flat().map((item) => {
    const isJson = isJsonField(field, item)
    const content = isJson ? JSON.stringify(item) : textOf(item)
    return { name, content, mediaType: declared ?? (isJson ? 'application/json' : undefined) }
  })
}
