// A resource whose verbs let the CLI's tests see what arrives, and choose what comes back.
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { bytesOf, CommandError, command, content, reply, resource, z } from 'verbgate'

const verb = (name, shape, run, effect = 'read') =>
  command({ verb: name, summary: name, effect, input: z.object(shape), positional: Object.keys(shape), run })

const text = (value) => reply({ value }, { text: value })
const digest = async ({ data }) =>
  text(
    createHash('sha256')
      .update(await bytesOf(data))
      .digest('hex'),
  )
const seen = []

export const probe = resource({
  name: 'probe',
  summary: 'For tests',
  playbook: 'Look before you leap.',
  commands: [
    verb('echo', { value: z.string() }, ({ value }) => text(value)),
    verb('noisy', {}, () => text(String(console.log('noise')))),
    verb('where', {}, (_, { caller, workspace }) => text(`${caller.actor.kind} ${workspace.path}`)),
    verb('digest', { data: content('Bytes') }, digest),
    verb('burn', { data: content('Bytes') }, digest, 'destructive'),
    verb('flood', { lines: z.int() }, ({ lines }) => text('123456789\n'.repeat(lines))),
    verb('fail', { code: z.string() }, ({ code }) =>
      Promise.reject(new CommandError(code, 'as asked', { hint: 'Stop.' })),
    ),
    verb('table', {}, () => ({
      items: [
        { name: '用户', size: 1 },
        { name: 'a-long-name', size: 22 },
      ],
      next: null,
    })),
    verb('image', {}, () =>
      reply({}, { text: 'A dot', blocks: [{ type: 'image', mimeType: 'image/png', data: 'AQID' }] }),
    ),
    verb('seen', {}, () => text(`seen: ${seen.join(' ')}`)),
    verb('slow', { ms: z.int() }, async ({ ms }, context) => {
      seen.push('slow')
      context.progress({ progress: 1, message: 'working' })
      return text(await sleep(ms, 'finished'))
    }),
    verb('hang', {}, async (_, { signal }) => {
      seen.push('hang')
      await once(signal, 'abort')
      seen.push('aborted')
    }),
  ],
})
