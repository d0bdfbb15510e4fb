import { mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { quote } from 'verbgate'
import { expect, test } from 'vitest'
import { startGateway } from '../support/gateway.ts'
import { listen, nodeCommand, scratch } from './support.ts'

const MODULES = join(import.meta.dirname, '../heavy/mcp-servers/node_modules')

/** Mounts a real server as `real`, and checks the help of every verb. */
async function mountReal(entry, args = [], env = {}, flags = '') {
  const gw = await startGateway()
  const variables = Object.entries({ HOME: scratch(), ...env }).map(
    ([name, value]) => `--env ${quote(`${name}=${value}`)}`,
  )
  await gw.ok(`mount add real ${nodeCommand(join(MODULES, entry), ...args)} ${variables.join(' ')} ${flags}`)
  const candidates = await complete(gw, ['real', ''])
  let longest = 0
  for (const verb of candidates) {
    const help = await gw.ok(`help real ${verb}`)
    expect(help).toContain(`real ${verb}`)
    longest = Math.max(longest, help.length)
  }
  expect(longest).toBeLessThan(20_000)
  expect(candidates).toHaveLength((await gw.json('mount status real')).verbs)
  console.log(`${entry}: ${candidates.length} verbs, the longest help ${longest} characters`)
  return { gw, verbs: candidates }
}

async function complete({ url, adminKey }, argv) {
  const headers = { authorization: `Bearer ${adminKey}`, 'content-type': 'application/json' }
  const response = await fetch(`${url}/api/complete`, {
    method: 'POST',
    headers,
    body: JSON.stringify({ argv, workspace: '/me/main' }),
  })
  return (await response.text()).trim().split('\n')
}

/** Calls every verb through an MCP client. Each case gives the flags, and a piece of the content that comes back. */
async function callAll({ gw, verbs }, cases) {
  expect(Object.keys(cases).sort()).toEqual(verbs.toSorted())
  const client = await gw.mcp()
  await client.cmd('instructions real')
  for (const [verb, [flags, expected]] of Object.entries(cases)) {
    const { content, isError } = await client.cmd(`real ${verb} ${flags}`)
    expect(JSON.stringify(content), verb).toContain(expected)
    expect(isError, verb).toBeFalsy()
  }
}

test('server-everything: every tool, its prompts and its resources', async () => {
  const real = await mountReal(
    '@modelcontextprotocol/server-everything/dist/index.js',
    [],
    { MARK: 'here' },
    '--root /srv/docs',
  )
  await callAll(real, {
    echo: ['--message 000123', 'Echo: 000123'],
    'get-annotated-message': ['--message-type success --include-image', '"type":"image"'],
    'get-env': ['', 'MARK'],
    'get-resource-links': ['--count 2', '"type":"resource_link"'],
    'get-resource-reference': ['--resource-id 2', '"type":"resource"'],
    'get-roots-list': ['', 'file:///srv/docs'],
    'get-structured-content': ['--location Chicago --json', 'humidity'],
    'get-sum': ['--a 2 --b 3.5', '5.5'],
    'get-tiny-image': ['', 'image/png'],
    'gzip-file-as-resource': ['--data data:text/plain,hello --output-type resource', 'application/gzip'],
    'simulate-research-query': ['--topic tides', 'tides'],
    'toggle-simulated-logging': ['', 'Started'],
    'toggle-subscriber-updates': ['', 'Started'],
    'trigger-long-running-operation': ['--duration 0.2 --steps 2', 'completed'],
  })
  const client = await real.gw.mcp()
  const { messages } = await client.getPrompt({ name: 'real/args-prompt', arguments: { city: 'Oslo' } })
  expect(messages[0].content.text).toContain('Oslo')
  const { items } = await real.gw.json('mount resources real')
  expect(await real.gw.ok(`mount read real ${items.at(-1).uri}`)).toContain('#')
})

test('server-filesystem: every tool', async () => {
  const root = join(realpathSync(scratch()), 'files')
  mkdirSync(root)
  writeFileSync(join(root, 'dot.png'), Buffer.alloc(300_000, 1))
  const file = `${root}/notes/a.txt`
  await callAll(await mountReal('@modelcontextprotocol/server-filesystem/dist/index.js', [root]), {
    'list-allowed-directories': ['', root],
    'create-directory': [`--path ${root}/notes`, 'created'],
    'write-file': [`--path ${file} --content 'costs $5'`, 'wrote'],
    'edit-file': [`--path ${file} --edits '{"oldText":"costs","newText":"saves"}'`, '+saves $5'],
    'read-file': [`--path ${file}`, 'saves $5'],
    'read-text-file': [`--path ${file} --head 1`, 'saves $5'],
    'read-multiple-files': [`--paths ${file} --paths ${file}`, 'saves $5'],
    'read-media-file': [`--path ${root}/dot.png`, '"type":"image"'],
    'list-directory': [`--path ${root}`, '[DIR] notes'],
    'list-directory-with-sizes': [`--path ${root} --sort-by size`, 'dot.png'],
    'directory-tree': [`--path ${root}`, 'a.txt'],
    'search-files': [`--path ${root} --pattern **/*.txt`, file],
    'get-file-info': [`--path ${file}`, 'size: 8'],
    'move-file': [`--source ${file} --destination ${root}/b.txt`, 'moved'],
  })
  expect(readFileSync(join(root, 'b.txt'), 'utf8')).toBe('saves $5')
})

const service = () => listen((_, response) => response.writeHead(200, { 'content-type': 'application/json' }).end('[]'))

test('GitLab', async () => {
  const { url, requests } = await service()
  const { gw, verbs } = await mountReal('@zereight/mcp-gitlab/build/index.js', [], {
    GITLAB_PERSONAL_ACCESS_TOKEN: 'dummy-token',
    GITLAB_API_URL: `${url}/api/v4`,
    GITLAB_TOOLSETS: 'all',
    GITLAB_DISABLE_VERSION_CHECK: 'true',
  })
  expect(verbs.length).toBeGreaterThanOrEqual(262)
  await gw.ok('real list-issues --project-id 007')
  expect(requests.at(-1).url).toContain('/projects/007/issues')
})

test('Notion', async () => {
  const { url, requests } = await service()
  const { gw } = await mountReal('@notionhq/notion-mcp-server/bin/cli.mjs', [], {
    NOTION_TOKEN: 'dummy-token',
    BASE_URL: url,
  })
  await gw.ok('real API-get-self')
  expect(requests.at(-1)).toMatchObject({ url: '/v1/users/me', headers: { authorization: 'Bearer dummy-token' } })
})

test('Playwright', async () => {
  const { verbs } = await mountReal('@playwright/mcp/cli.js', ['--headless'])
  expect(verbs).toContain('browser-navigate')
})

test('Microsoft 365', { timeout: 180_000 }, async () => {
  const env = { MS365_MCP_OAUTH_TOKEN: 'dummy-token', MS365_MCP_USE_KEYTAR: 'false' }
  const { gw, verbs } = await mountReal('@softeria/ms-365-mcp-server/dist/index.js', ['--org-mode'], env)
  expect(verbs.length).toBeGreaterThanOrEqual(344)
  const { tools } = await (await gw.mcp()).listTools()
  expect(JSON.stringify(tools).length).toBeLessThan(2000)
})
