import { excerpt, invalid, z } from 'verbgate'

const PATH_BYTES = 1024
const PATH_DEPTH = 64

/** The one spelling of a path: composed, from the root, with no empty or `.` step. The root is ''. */
export const normalize = (text: string): string =>
  text
    .normalize('NFC')
    .split('/')
    .filter((step) => step !== '' && step !== '.')
    .join('/')

function faultIn(path: string): string | undefined {
  if (Buffer.byteLength(path) > PATH_BYTES) return `is over the limit of ${PATH_BYTES} bytes`
  if (/[\p{Cc}\p{Cs}]/u.test(path)) return 'cannot hold a control character'
  if (path.includes('\\')) return 'cannot hold a backslash: separate folders with /'
  const steps = path.split('/')
  if (steps.includes('..')) return 'cannot hold "..": give the path from the root of the drive'
  return steps.length > PATH_DEPTH ? `is over the limit of ${PATH_DEPTH} folders deep` : undefined
}

/** For a path that a command has put together. */
export function checked(path: string): string {
  const fault = faultIn(path)
  if (fault) throw invalid(`the path ${excerpt(path)} ${fault}`)
  return path
}

const pathField = (description: string, refuse?: (path: string, typed: string) => string | false) =>
  z
    .string()
    .describe(description)
    .transform((typed, context) => {
      const path = normalize(typed)
      const fault = faultIn(path) ?? refuse?.(path, typed)
      if (fault) context.addIssue(fault)
      return path
    })

export const filePath = pathField(
  'The file, such as notes/todo.md',
  (path, typed) => (path === '' || typed.endsWith('/')) && 'must end in the name of a file',
)

export const entryPath = (description: string) =>
  pathField(description, (path) => path === '' && 'must name something inside the drive, not its root')

export const scopePath = pathField('A folder or a file; by default the whole drive').default('')

export const nameOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1)

export const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf('/')))

export const join = (folder: string, name: string): string => (folder ? `${folder}/${name}` : name)

export const isInside = (path: string, folder: string): boolean => folder === '' || path.startsWith(`${folder}/`)

/** `path` as seen from `folder`. A file, seen from itself, is its name. */
export const relativeTo = (folder: string, path: string): string =>
  path === folder ? nameOf(path) : path.slice(folder ? folder.length + 1 : 0)

/** The folders above `path`, nearest first, without the root. */
export function ancestorsOf(path: string): string[] {
  const parent = parentOf(path)
  return parent ? [parent, ...ancestorsOf(parent)] : []
}
