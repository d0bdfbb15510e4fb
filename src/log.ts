export type Log = (level: 'info' | 'warn' | 'error', message: string, fields?: Record<string, unknown>) => void

/** One JSON object a line, on standard error: standard output may be an MCP connection. */
export const jsonLog: Log = (level, message, fields) =>
  console.error(
    JSON.stringify({ time: new Date().toISOString(), level, message, ...fields }, (_, value: unknown) =>
      value instanceof Error ? value.stack : value,
    ),
  )
