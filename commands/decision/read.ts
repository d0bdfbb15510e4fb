import { setTimeout as sleep } from 'node:timers/promises'
import { type Context, command, pageOf, paging, visiblePage, z } from 'verbgate'
import { type Decision, everyDecision, findDecision, STATUSES, visible } from './records.ts'
import { answer, answerOf, answerText, details, detailsOf, id, urgencyOf } from './views.ts'

const POLL_MS = 500

export function decisions(
  context: Context,
  { status, ...page }: { status: Decision['status'] | 'all'; limit: number; cursor?: string },
) {
  const chosen = status === 'all' ? everyDecision(context) : everyDecision(context).where('status', '=', status)
  const ordered =
    status === 'pending' ? chosen.orderBy('urgency').orderBy('asked_at') : chosen.orderBy('asked_at', 'desc')
  return visiblePage(ordered.orderBy('id'), page, async (rows) =>
    (await visible(context, rows)).map((one) => ({
      id: one.id,
      status: one.status,
      urgency: urgencyOf(one),
      by: one.asked_by,
      question: one.question,
    })),
  )
}

export const list = command({
  verb: 'list',
  summary: 'List decisions: by default the pending ones, the most urgent first',
  effect: 'read',
  input: z.object({ status: z.enum([...STATUSES, 'all']).default('pending'), ...paging(20) }),
  output: pageOf(details.pick({ id: true, status: true, urgency: true, by: true, question: true })),
  examples: ['decision list'],
  run: (input, context) => decisions(context, input),
})

export const read = command({
  verb: 'read',
  summary: 'Read a decision, with its options and its answer',
  effect: 'read',
  input: z.object({ id }),
  positional: ['id'],
  output: details,
  examples: ['decision read dec_3f9kq2m8xw1d'],
  run: async ({ id }, context) => detailsOf(context, await findDecision(context, id)),
  render: (one) =>
    [
      `${one.question} (${one.urgency}, asked by ${one.by} ${one.asked}${one.about ? `, about ${one.about}` : ''})`,
      one.context,
      ...one.options.map((option, at) => `${at + 1}. ${option}`),
      one.recommendation && `recommended: ${one.recommendation}`,
      one.status !== 'approved' && one.subtasks.length > 0 && `approval creates: ${JSON.stringify(one.subtasks)}`,
      one.status === 'pending'
        ? `pending: a person runs "decision resolve ${one.id} approve|defer|reject"`
        : answerText(one),
    ]
      .filter(Boolean)
      .join('\n'),
})

export const wait = command({
  verb: 'wait',
  summary: 'Wait for a person to answer a decision',
  effect: 'read',
  input: z.object({ id, seconds: z.number().min(0).max(280).default(45).describe('Then it answers "pending"') }),
  positional: ['id'],
  output: answer,
  examples: ['decision wait dec_3f9kq2m8xw1d'],
  async run({ id, seconds }, context) {
    const deadline = Date.now() + seconds * 1000
    for (;;) {
      const decision = await findDecision(context, id)
      const left = deadline - Date.now()
      if (decision.status !== 'pending' || left <= 0) return answerOf(await detailsOf(context, decision))
      await sleep(Math.min(POLL_MS, left), undefined, { signal: context.signal })
      await context.caller.current()
    }
  },
  render: answerText,
})
