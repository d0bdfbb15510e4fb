import { expect, test } from 'vitest'
import { protectArguments, protectValue } from '../../commands/mount/import/credentials.ts'

const RANDOM = 'a1B2c3D4e5F6g7H8i9J0k1L2'
const mark = (_: string, value: string) => `<${value}>`
const bare = (marked: string) => marked.replace(/[<>]/g, '')

test.each([
  ['GITHUB_PERSONAL_ACCESS_TOKEN', '<t>'],
  ['PGPASSWORD', '<p>'],
  ['X-API-Key', '<k>'],
  ['Authorization', 'Bearer <t>'],
  ['ANYTHING', `<ghp_${RANDOM}>`],
  ['DATABASE_URL', 'postgres://<me:p@ss>@db:5432/app?sslmode=require'],
  ['HOOK', `https://x.dev/s/<${RANDOM}>/mcp?api_key=<k>&page=2`],
  ['CONNECTION', '<Server=db;Password=p>'],
  ['OPENAPI_MCP_HEADERS', '<{"Authorization": "Bearer t"}>'],
  ['AUTH_URL', 'https://x.dev/login'],
  ['GOOGLE_APPLICATION_CREDENTIALS', '/home/me/key.json'],
  ['TOKEN_FILE', 'token.txt'],
  ['MAX_TOKENS', '4096'],
  ['USE_AUTH', 'true'],
  ['TENANT_ID', RANDOM],
  ['AUTHOR', 'me'],
  ['TOKEN', '${secret:MINE}'],
])('%s=%s', (name, marked) => {
  expect(protectValue(name, bare(marked), mark)).toBe(marked)
})

test.each([
  [['--api-key', '<k>', '--token=<t>', '--port', '80']],
  [['run', '-e', 'TOKEN=<t>', '-e', 'TOKEN', '--env=SECRET=<s>', `image@sha256:${RANDOM}`, 'image:1.2']],
  [['--header', 'Authorization: Bearer <t>', '--header', 'Authorization:${AUTH}']],
  [['-y', '@scope/token-server@1.0', 'mysql://<me:p>@db/app', `<${RANDOM}>`, 'C:\\keys', '--no-auth', 'folder']],
])('arguments %j', (marked) => {
  expect(protectArguments(marked.map(bare), mark)).toEqual(marked)
})
