import { kebab } from 'verbgate'

/** Stores a credential under a name drawn from `label`, and gives the reference to put in its place. */
export type Keep = (label: string, value: string) => string

const CREDENTIAL_NAME =
  /(token|secret|password|passwd|passphrase|credential|apikey|cookie)s?(-|$)|(^|-)(key|auth|authorization|bearer|pat|pass|pwd|jwt|dsn|sig|signature)s?(-|$)/
const SETTING_NAME =
  /^(max|min|no|use|enable|disable)-|-(file|path|dir|folder|url|uri|endpoint|type|mode|method|scheme|limit|ttl)$/
const SETTING_VALUE = /^(true|false|yes|no|on|off|none|[01]?)$/i
const URL_START = /^[a-z][\w+.:-]*:\/\//i
const PATH_START = /^(~|\.{1,2}|[a-z]:)?[/\\]/i

/** Some run of letters and digits in it is too long and mixed to be a word. */
const looksRandom = (text: string): boolean =>
  /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text) ||
  text.split(/[^a-z\d]/i).some((run) => run.length >= 20 && /\d/.test(run) && /[a-z]/i.test(run))

function namesCredential(name: string): boolean {
  const words = kebab(name)
  return CREDENTIAL_NAME.test(words) && !SETTING_NAME.test(words)
}

/** A variable's, header's or flag's value, with any credential in it put away. */
export function protectValue(name: string, value: string, keep: Keep): string {
  if (SETTING_VALUE.test(value) || value.includes('${secret:')) return value
  // The scheme stays outside, so that the token is also known where an upstream repeats it alone.
  const [, scheme, token] = /^((?:Bearer|Basic|Token|ApiKey) +)(\S+)$/i.exec(value) ?? []
  if (scheme && token) return scheme + keep(name, token)
  const isFile = PATH_START.test(value) && /\.(json|pem|key|txt)$/.test(value)
  if (namesCredential(name) && !isFile) return keep(name, value)
  if (URL_START.test(value)) return protectUrl(name, value, keep)
  // An id is no credential, and as a secret it would be masked in every result.
  if (PATH_START.test(value) || /(^|-)ids?$/.test(kebab(name)) || value.includes('@sha256:')) return value
  // A connection string or a JSON object.
  const holdsOne = value.split(/[;,{&]/).some((part) => namesCredential(/^([^=:]{1,100})[=:]/.exec(part)?.[1] ?? ''))
  return holdsOne || looksRandom(value) ? keep(name, value) : value
}

/** Puts away a URL's password, and the tokens in its path and query. The rest stays readable. */
export function protectUrl(name: string, url: string, keep: Keep): string {
  if (url.includes('${secret:')) return url
  const [, scheme = '', user, host = '', path = '', query = ''] =
    /^(.*?:\/\/)(?:([^/?#]*)@)?([^/?;]*)([^?;]*)(.*)$/s.exec(url) ?? []
  if (!scheme) return url
  const login = user === undefined ? '' : `${user.includes(':') || looksRandom(user) ? keep(name, user) : user}@`
  const segments = path.split('/').map((segment) => (looksRandom(segment) ? keep(name, segment) : segment))
  const parameters = query.replace(
    /([?&;])([^=&;?]+)=([^&;]*)/g,
    (_, joint: string, key: string, value: string) => `${joint}${key}=${protectValue(key, value, keep)}`,
  )
  return scheme + login + host + segments.join('/') + parameters
}

/** Knows `--token x`, `--token=x`, `TOKEN=x`, `Authorization: x`, a URL and a bare token. */
export const protectArguments = (args: readonly string[], keep: Keep): string[] =>
  args.map((arg, at) => {
    const flag = /^--?[A-Za-z][\w-]*$/.exec(args[at - 1] ?? '')?.[0]
    return protectArgument(flag && !arg.startsWith('-') ? flag : 'argument', arg, keep)
  })

function protectArgument(label: string, arg: string, keep: Keep): string {
  // `${NAME}` is for the server to fill in, from its own environment.
  if (/\$\{\w+\}$/.test(arg)) return arg
  const [, name, joint, value = ''] = /^(-{0,2}[A-Za-z_][\w.-]*)(=|: *)(?![/\\])([^;]*)$/.exec(arg) ?? []
  if (namesCredential(label) || !name)
    return arg.startsWith('-') && !arg.includes('=') ? arg : protectValue(label, arg, keep)
  return arg.includes('@sha256:')
    ? arg
    : name + joint + (name.startsWith('-') ? protectArgument : protectValue)(name, value, keep)
}
