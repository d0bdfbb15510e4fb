import { access, clip, insertAll, links, newId, orderedId, type Tx, things } from 'verbgate'
import { hasEnded, type Memory, sameValue, textOf, thingOf, topicOf } from './history.ts'

export const EXTRACT = 'memory.extract'
/** So many earlier values of a fact are looked through for one that work still relies on. */
const EARLIER = 50

export interface Fact {
  subject: string
  predicate: string
  value: string
}

export type Origin = Pick<Memory, 'source' | 'author' | 'valid_from' | 'valid_until'>

export const originNow = (tx: Tx, source: string): Origin => ({
  source,
  author: tx.caller ? access.fullName(tx.caller) : '',
  valid_from: tx.now,
  valid_until: null,
})

const memoryOf = (tx: Tx, fact: Fact, { source, author, valid_from, valid_until }: Origin): Memory => ({
  id: newId('mem'),
  workspace_id: tx.workspaceId,
  position: orderedId(),
  topic: fact.subject && topicOf(fact.subject, fact.predicate),
  ...fact,
  source,
  author,
  valid_from,
  valid_until,
})

async function keep(tx: Tx, memory: Memory): Promise<Memory> {
  await insertAll(tx.db, 'memories', [memory])
  await tx.index({ ...thingOf(memory), title: `${memory.subject} ${memory.predicate}`.trim(), body: memory.value })
  if (memory.source) {
    await links.add(tx, [{ from: thingOf(memory), relation: 'discovered-from', to: things.fromSubject(memory.source) }])
  }
  await tx.emit('memory.learned', things.subjectOf(thingOf(memory)))
  return memory
}

export const recordEpisode = (tx: Tx, text: string, origin: Origin): Promise<Memory> =>
  keep(tx, memoryOf(tx, { subject: '', predicate: '', value: text }, origin))

/** The values that a topic had up to a time, the latest first, whoever may see them. */
export const earlierValues = (
  { db, workspaceId }: Pick<Tx, 'db' | 'workspaceId'>,
  topic: string,
  at: number,
): Promise<Memory[]> =>
  db
    .selectFrom('memories')
    .selectAll()
    .where('workspace_id', '=', workspaceId)
    .where('topic', '=', topic)
    .where('valid_from', '<=', at)
    .orderBy('valid_from', 'desc')
    .orderBy('position', 'desc')
    .limit(EARLIER)
    .execute()

/** Records a fact, unless it only repeats the one that holds, and tells whatever relied on the value before. */
export async function recordFact(tx: Tx, fact: Fact, origin: Origin, episode?: Memory): Promise<Memory> {
  const fresh = memoryOf(tx, fact, origin)
  const earlier = await earlierValues(tx, fresh.topic, fresh.valid_from)
  const [last] = earlier
  const memory = last && (await repeats(tx, fresh, last)) ? last : await keep(tx, fresh)
  if (episode) await links.add(tx, [{ from: thingOf(memory), relation: 'discovered-from', to: thingOf(episode) }])
  if (memory === last) return memory

  // Each caller's previous value is the latest that they may see, so go back to one that everybody does.
  const closed = await restrictedSources(tx, earlier)
  const open = earlier.find(({ source }) => !closed.has(source))
  const end = open ? earlier.findIndex((one, at) => at > earlier.indexOf(open) && !sameValue(one, open)) : -1
  for (const old of end < 0 ? earlier : earlier.slice(0, end)) {
    if (!sameValue(old, memory) && !hasEnded(old, memory.valid_from)) await announce(tx, old, memory)
  }
  return memory
}

async function repeats(tx: Tx, fresh: Memory, last: Memory): Promise<boolean> {
  if (!sameValue(fresh, last) || fresh.valid_until !== last.valid_until || fresh.source !== last.source) return false
  const incoming = await links.at(tx.db, tx.workspaceId, 'to', thingOf(last).kind, [last.id])
  return !incoming.some(({ relation }) => relation === 'supersedes')
}

const restrictedSources = ({ catalog, db, workspaceId }: Tx, memories: readonly Memory[]): Promise<Set<string>> =>
  things.restricted(
    catalog,
    { db, workspaceId, caller: undefined },
    memories.map(({ source }) => source),
  )

/** Emits `fact.retired`. Its text can be copied anywhere in the workspace, so it holds nothing private. */
export async function announce(tx: Tx, old: Memory, by: Memory): Promise<void> {
  const closed = await restrictedSources(tx, [old, by])
  if (closed.has(by.source) && !closed.has(old.source)) return
  const text = closed.has(old.source)
    ? 'Something that was known has been replaced: see "memory contradictions".'
    : `"${clip(textOf(old), 200)}" (${old.id}) is replaced by "${clip(textOf(by), 200)}" (${by.id}).`
  await tx.emit('fact.retired', things.subjectOf(thingOf(old)), { text })
}

export async function extractLater(tx: Tx, { id }: Memory): Promise<void> {
  if (tx.models.chat) await tx.schedule(EXTRACT, { key: id, payload: id })
}
