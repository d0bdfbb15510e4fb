import { clip, command, things, z } from 'verbgate'

const LINE_CHARS = 240

export const brief = command({
  verb: 'brief',
  summary: 'Start here: your work, what is ready, goal health, decisions, drafts and mentions, in one call',
  effect: 'read',
  input: z.object({}),
  output: z.object({
    sections: z.array(z.object({ title: z.string(), items: z.array(z.string()), more: z.string().optional() })),
  }),
  examples: ['workspace brief'],
  async run(_, context) {
    const parts = await Promise.all(
      context.catalog.resources.map((resource) =>
        resource.brief && things.mayRun(context, resource, resource.brief.readBy)
          ? resource.brief.sections(context)
          : [],
      ),
    )
    return { sections: parts.flat().filter(({ items }) => items.length > 0) }
  },
  render: ({ sections }) =>
    sections
      .flatMap(({ title, items, more }) => [
        `${title}${more ? ` (more: ${more})` : ''}:`,
        ...items.map((item) => `- ${clip(item.replace(/\s+/g, ' '), LINE_CHARS)}`),
      ])
      .join('\n') || 'Nothing is waiting for you.',
})
