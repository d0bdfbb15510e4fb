const words = (text) => text.split(' ')

const VERBS = words('Add Fix Remove Refactor Document Test Migrate Review Measure Cache Validate Translate')
const AREAS = words(
  'billing login search checkout profile export upload invoice webhook dashboard audit onboarding payment calendar report inbox catalog shipping session tenant',
)
const PARTS = words(
  'form endpoint schema worker page index queue client banner filter timeout template token layout dialog policy script',
)

const pick = (list, n) => list[n % list.length]

/** The same tasks for every product. The lists' lengths share few factors, so about 1,000 titles differ in words alone. */
export const taskNumber = (n) => ({
  title: `${pick(VERBS, n * 7 + (n >> 6))} the ${pick(AREAS, n)} ${pick(PARTS, n)} for customer ${n}`,
  description: `The ${pick(PARTS, n * 3)} of ${pick(AREAS, n * 11 + (n >> 4))} misbehaves when the ${pick(PARTS, n * 5)} is slow.`,
  /** One task in three waits for the one before it. */
  chained: n % 3 === 2,
})

/** A word that about one task in ten has. */
export const queryNumber = (n) => pick(AREAS, n)

export const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor(values.length * share)]

export async function elapsed(work) {
  const start = performance.now()
  await work()
  return performance.now() - start
}
