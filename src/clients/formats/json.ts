import { createScanner, getNodeValue, type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser'
import type { JsonObject } from '../../grammar/json.ts'
import { kebab } from '../../grammar/text.ts'
import { cut, type Format, lineEnding, lineStart, nest, type Path } from './format.ts'

/**
 * JSON with comments and trailing commas. The parser's own `modify` drops or moves the comments
 * beside a property, so the edits here are made from its offsets.
 */
export const json: Format = {
  parse(text) {
    const root = treeOf(text)
    return root ? (getNodeValue(root) as JsonObject) : {}
  },

  add(text, path, value) {
    const root = treeOf(text)
    if (!root) return json.add(`${text}{}${lineEnding(text)}`, path, value)
    const { object, missing } = descend(root, path.slice(0, -1))
    const [key, ...inner] = [...missing, ...path.slice(-1)]
    const eol = lineEnding(text)
    const step = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  '
    const margin = eol + (/^[ \t]*/.exec(text.slice(lineStart(text, object.offset)))?.[0] ?? '')
    const property = `\n${JSON.stringify(key)}: ${JSON.stringify(nest(inner, value), null, step)}`

    // It goes first, where it needs no comma from a neighbour, but after a comment on the opening line.
    const opening = /^\{([ \t]*\/\/.*)?/.exec(text.slice(object.offset))?.[0] ?? '{'
    const at = object.offset + opening.length
    const ending = object.children?.length ? ',' : text[at] === '}' ? margin : ''
    return text.slice(0, at) + property.replaceAll('\n', margin + step) + ending + text.slice(at)
  },

  remove(text, path) {
    const root = treeOf(text)
    const { object, missing } = root ? descend(root, path.slice(0, -1)) : { object: undefined, missing: path }
    const property = missing.length === 0 && propertyOf(object, path.at(-1))
    if (!property) return text

    const previous = object?.children?.findLast(({ offset }) => offset < property.offset)
    const own = commaAfter(text, property)
    const spare = own === undefined && previous ? commaAfter(text, previous) : undefined
    const rest = cut(own === undefined ? text : cut(text, own, own + 1), property.offset, endOf(property))
    // A key may have been written twice.
    return json.remove(spare === undefined ? rest : cut(rest, spare, spare + 1), path)
  },
}

/** What editors and web pages leave in a config, by its first character. */
const PASTED: [marks: string, problem: string][] = [
  ["“”‘’'", 'JSON takes only straight double quotes'],
  ['\u00A0', 'a no-break space stands where a space should'],
  ['`', 'take out the Markdown code fence'],
]

function treeOf(text: string): Node | undefined {
  const errors: ParseError[] = []
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true })
  const [first] = errors
  if (first) {
    const problem =
      PASTED.find(([marks]) => marks.includes(text.charAt(first.offset) || ' '))?.[1] ??
      kebab(printParseErrorCode(first.error)).replaceAll('-', ' ')
    throw new SyntaxError(`line ${text.slice(0, first.offset).split('\n').length}: ${problem}`)
  }
  if (root && root.type !== 'object') throw new SyntaxError('it must hold a JSON object')
  return root
}

/** Of two properties with one key, the last counts. */
const propertyOf = (object: Node | undefined, key: string | undefined): Node | undefined =>
  object?.children?.findLast((property) => property.children?.[0]?.value === key)

/** The deepest object on a path, and the keys that are missing below it. */
function descend(object: Node, path: Path): { object: Node; missing: Path } {
  const value = propertyOf(object, path[0])?.children?.[1]
  if (!value) return { object, missing: path }
  if (value.type !== 'object') throw new SyntaxError(`"${path[0]}" must be an object`)
  return descend(value, path.slice(1))
}

const endOf = (node: Node): number => node.offset + node.length

function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true)
  scanner.setPosition(endOf(node))
  scanner.scan()
  return text[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined
}
