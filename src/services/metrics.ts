/** Upper bounds, in seconds. */
const BUCKETS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, Infinity]
/** Users name mounts, so the resources beyond this many are counted together. */
const RESOURCES = 200

interface Calls {
  outcomes: Map<string, number>
  buckets: number[]
  seconds: number
}

type Sample = [suffixAndLabels: string, value: number]

const family = (name: string, type: string, help: string, samples: readonly Sample[]): string[] => [
  `# HELP ${name} ${help}`,
  `# TYPE ${name} ${type}`,
  ...samples.map(([rest, value]) => `${name}${rest} ${value}`),
]

/** One node's counts since it started. Labels are kebab-case names and codes, so none needs escaping. */
export class Metrics {
  readonly #startedAt = Date.now()
  readonly #responses = new Map<number, number>()
  readonly #calls = new Map<string, Calls>()

  response(status: number): void {
    this.#responses.set(status, (this.#responses.get(status) ?? 0) + 1)
  }

  call(resource: string, outcome: string, seconds: number): void {
    const name = this.#calls.has(resource) || this.#calls.size < RESOURCES ? resource : '(other)'
    let calls = this.#calls.get(name)
    if (!calls) {
      calls = { outcomes: new Map(), buckets: BUCKETS.map(() => 0), seconds: 0 }
      this.#calls.set(name, calls)
    }
    calls.outcomes.set(outcome, (calls.outcomes.get(outcome) ?? 0) + 1)
    calls.seconds += seconds
    calls.buckets = calls.buckets.map((count, at) => count + Number(seconds <= (BUCKETS[at] ?? 0)))
  }

  /** Prometheus's text format. */
  text(now: { callsUnderWay: number; ready: boolean }): string {
    const calls = [...this.#calls]
    const outcomes = calls.flatMap(([resource, { outcomes }]) =>
      [...outcomes].map(([outcome, count]): Sample => [`{resource="${resource}",outcome="${outcome}"}`, count]),
    )
    const durations = calls.flatMap(([resource, { buckets, seconds }]): Sample[] => [
      ...BUCKETS.map((bound, at): Sample => {
        return [`_bucket{resource="${resource}",le="${bound === Infinity ? '+Inf' : bound}"}`, buckets[at] ?? 0]
      }),
      [`_sum{resource="${resource}"}`, seconds],
      [`_count{resource="${resource}"}`, buckets.at(-1) ?? 0],
    ])
    const responses = [...this.#responses].map(([status, count]): Sample => [`{status="${status}"}`, count])
    return [
      ...family('verbgate_calls_total', 'counter', 'Command lines answered.', outcomes),
      ...family('verbgate_call_duration_seconds', 'histogram', 'Time to answer a command line.', durations),
      ...family('verbgate_calls_under_way', 'gauge', 'Command lines not yet answered.', [['', now.callsUnderWay]]),
      ...family('verbgate_http_responses_total', 'counter', 'HTTP responses.', responses),
      ...family('verbgate_ready', 'gauge', 'Whether the database answers.', [['', Number(now.ready)]]),
      ...family('process_start_time_seconds', 'gauge', 'When the node started.', [['', this.#startedAt / 1000]]),
      ...processUsage(),
      '',
    ].join('\n')
  }
}

function processUsage(): string[] {
  try {
    const { user, system } = process.cpuUsage()
    return [
      ...family('process_cpu_seconds_total', 'counter', 'CPU time used.', [['', (user + system) / 1e6]]),
      ...family('process_resident_memory_bytes', 'gauge', 'Memory in use.', [['', process.memoryUsage().rss]]),
    ]
  } catch {
    // A Worker has no process of its own to measure.
    return []
  }
}
