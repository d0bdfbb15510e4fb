import { type AST, getStaticTOMLValue, ParseError, parseTOML } from 'toml-eslint-parser'
import { isObject, type JsonObject } from '../../grammar/json.ts'
import { cut, type Format, lineEnding, type Path } from './format.ts'

export const toml: Format = {
  parse: (text) => getStaticTOMLValue(treeOf(text)),

  add(text, path, value) {
    const lines = [`[${path.map(keyText).join('.')}]`, ...pairs(value), '']
    const gap = text.trim() === '' || /\n\r?\n$/.test(text) ? [] : text.endsWith('\n') ? [''] : ['', '']
    return text + [...gap, ...lines].join(lineEnding(text))
  },

  remove: (text, path) =>
    treeOf(text)
      .body[0].body.flatMap((node) => rangesUnder(path, node))
      .reduceRight((rest, [start, end]) => cut(rest, start, end), text),
}

function treeOf(text: string): AST.TOMLProgram {
  try {
    return parseTOML(text, { tomlVersion: '1.1' })
  } catch (error) {
    throw error instanceof ParseError ? new SyntaxError(`line ${error.lineNumber}: ${error.message}`) : error
  }
}

/** A value may be spelled as a table, its subtables and dotted keys, anywhere in the file. */
function rangesUnder(path: Path, node: AST.TOMLTable | AST.TOMLKeyValue, parent: Path = []): AST.Range[] {
  const keys = [...parent, ...getStaticTOMLValue(node.key)]
  if (path.every((key, index) => keys[index] === key)) return [node.range]
  return node.type === 'TOMLTable' ? node.body.flatMap((pair) => rangesUnder(path, pair, keys)) : []
}

const keyText = (key: string): string => (/^[\w-]+$/.test(key) ? key : JSON.stringify(key))

const pairs = (table: JsonObject): string[] =>
  Object.entries(table).map(([key, value]) => `${keyText(key)} = ${valueText(value)}`)

function valueText(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(valueText).join(', ')}]`
  return isObject(value) ? `{ ${pairs(value).join(', ')} }` : JSON.stringify(value)
}
