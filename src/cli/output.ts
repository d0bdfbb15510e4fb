type Output = string | Uint8Array

/** Settles when the bytes have left the process, so a slow reader holds us back and an exit loses nothing. */
const writer =
  (name: 'stdout' | 'stderr') =>
  (output: Output): Promise<void> =>
    new Promise((resolve, reject) => {
      const stream = process[name]
      if (!stream.listeners('error').includes(ignore)) stream.on('error', ignore)
      stream.write(output, (error) => (error ? reject(error) : resolve()))
    })

const ignore = (): void => {}

export const write: (output: Output) => Promise<void> = writer('stdout')

export const print = (...lines: string[]): Promise<void> => write(`${lines.join('\n')}\n`)

/** A remark for the user, apart from the output. */
export const note = (text: string): Promise<void> =>
  writer('stderr')(`${process.stderr.isTTY ? printable(text) : text}\n`).catch(ignore)

/** Shows control characters as symbols, so that stored text cannot give a terminal orders. */
export const printable = (text: string): string =>
  text.replace(/\r(?!\n)|[^\P{Cc}\t\n\r]/gu, (char) =>
    char < ' ' ? String.fromCharCode(0x2400 + char.charCodeAt(0)) : '\uFFFD',
  )

/** Pads the cells of each row to line up. A row of one cell stands outside the columns. */
export function columns(rows: readonly string[][], widthOf = (cell: string): number => cell.length): string[] {
  const widths: number[] = []
  for (const row of rows) {
    for (const [at, cell] of row.slice(0, -1).entries()) widths[at] = Math.max(widths[at] ?? 0, widthOf(cell))
  }
  const padded = (cell: string, at: number): string => cell + ' '.repeat((widths[at] ?? 0) - widthOf(cell) + 2)
  return rows.map((row) => [...row.slice(0, -1).map(padded), row.at(-1)].join('').trimEnd())
}
