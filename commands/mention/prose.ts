const FENCE = /^[\s>]*(`{3,}(?=[^`]*$)|~{3,})/

/** Blanks each code span: a run of backticks, up to the next run of the same length. */
function withoutSpans(line: string): string {
  const parts = line.split(/(`+)/)
  const lastOf = new Map(parts.map((part, at) => [part, at]))
  let open = ''
  return parts
    .map((part, at) => {
      if (open) {
        if (part === open) open = ''
        return ' '.repeat(part.length)
      }
      if (at % 2 === 1 && lastOf.get(part) !== at) open = part
      return open ? ' '.repeat(part.length) : part
    })
    .join('')
}

/** The lines of Markdown that are outside fenced code: each as written, and with its code spans blanked. */
export function* proseLines(markdown: string): Generator<{ line: string; prose: string }> {
  let open = ''
  for (const line of markdown.split(/\r\n?|\n/)) {
    const fence = FENCE.exec(line)?.[1]
    if (open) {
      if (fence?.startsWith(open)) open = ''
    } else if (fence) open = fence
    else yield { line, prose: withoutSpans(line) }
  }
}
