import { Console } from 'node:console'
import { localCommand } from '../command.ts'
import { print } from '../output.ts'
import { linesOf } from '../relay/lines.ts'
import { Relay } from '../relay/relay.ts'
import { Upstream } from '../relay/upstream.ts'

export default localCommand({
  details: 'Calls go to the configured server. With none, or with the local one stopped, they run on the data folder.',
  flags: { split: { summary: 'Also offer cmd_read, a tool that only reads' } },
  async run({ flags }, app) {
    // Standard output is the connection, and a user's resource may run in this process.
    globalThis.console = new Console(process.stderr)
    const upstream = new Upstream(app, flags.split ? '/mcp?tools=split' : '/mcp')
    const relay = new Relay(upstream, (line) => print(line).catch(stop))
    function stop(): void {
      relay.abort()
      process.stdin.destroy()
    }
    process.once('SIGTERM', stop).once('SIGINT', stop)
    try {
      for await (const line of linesOf(process.stdin)) relay.receive(line)
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_STREAM_PREMATURE_CLOSE') throw error
    } finally {
      await relay.drain()
      await upstream.close()
    }
  },
})
