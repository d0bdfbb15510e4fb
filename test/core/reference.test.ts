import { expect, test } from 'vitest'
import { contractText } from '../../src/manual/contract.ts'
import { entriesOf } from '../../src/registry/catalog.ts'
import { startGateway } from '../support/gateway.ts'

const section = (resource) =>
  [
    `## ${resource.name}`,
    `${resource.summary}.`,
    ...entriesOf(resource).map((entry) => `\`\`\`text\n${contractText(entry)}\n\`\`\``),
  ].join('\n\n')

test('docs/commands.md is what the registry says; "npm run docs" rewrites it', async () => {
  const { resources } = await startGateway()
  const page = [
    '# Commands',
    'Each entry is what `--help` shows. `npm run docs` draws this page from the registry.',
    resources.map(({ name }) => `[${name}](#${name})`).join(' · '),
    ...resources.map(section),
  ]
  await expect(`${page.join('\n\n')}\n`).toMatchFileSnapshot('../../docs/commands.md')
})
