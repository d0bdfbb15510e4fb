import { expect, test } from 'vitest'
import { newMachine } from '../support/cli.ts'
import { startModels } from '../support/models.ts'

test('the server takes its models from the environment, and embeds after a crash what it had not yet', async () => {
  const { serve, ok, run } = newMachine()
  const mock = await startModels()
  const env = { ...mock.env, VERBGATE_EMBEDDING_MODEL: 'small' }
  mock.fault = 'down'
  const first = await serve([], { env })
  await ok('task create "Fix the automobile"')
  await first.stop('SIGKILL')
  mock.fault = undefined
  await serve([], { env })
  await expect.poll(() => ok('task similar car'), { timeout: 40_000 }).toContain('Fix the automobile')

  expect(await run('serve --port 0 --data other', { env: { VERBGATE_CHAT_MODEL: 'mini' } })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('VERBGATE_MODEL_URL'),
  })
})
