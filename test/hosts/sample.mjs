// An installation with something in it, for the tests of backups and for the stored fixtures.
// `client` has `ok`, `json`, `gated` and `key`, as in test/support/client.ts.

/** Over two chunks, with every byte value. */
export const BINARY = Uint8Array.from({ length: 2_200_000 }, (_, at) => at % 256)

export const SECRET = 'correct horse battery staple'

/** Gives the keys that it made. */
export async function fill({ ok, json, gated, key }) {
  await ok('drive write notes/用户.md --content -', { stdin: 'first draft\r\n\u2028 😀' })
  await ok('drive edit notes/用户.md --old first --new final')
  await ok('drive write data.bin --content -', { stdin: BINARY })
  await ok('drive write old.md --content gone')
  await gated('drive delete old.md')
  await ok('utility secret-set TOKEN --value -', { stdin: SECRET })
  const revoked = await json('key create --name revoked --scope drive:read')
  await gated(`key revoke ${revoked.id}`)
  return { readerKey: await key('--scope drive:read'), revokedKey: revoked.token }
}

/** Reads whose answers must not change when the installation is moved, or opened by a later release. */
export const READS = [
  'drive list --recursive',
  'drive read notes/用户.md',
  'drive versions notes/用户.md',
  'drive version notes/用户.md --version 1',
  'drive trash',
  "drive text-search 'final 用户' --jq '[.items[].path]'",
  'utility secret-list',
  "key list --jq '[.items[] | {id, name, scopes}]'",
  'audit list --resource drive --verb write',
]

export async function portrait({ ok }, reads = READS) {
  const answers = {}
  for (const line of reads) answers[line] = JSON.parse(await ok(line.includes('--jq') ? line : `${line} --json`))
  return answers
}
