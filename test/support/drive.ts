import { quote } from 'verbgate'
import { startGateway } from './gateway.ts'

export const paths = ({ items }) => items.map(({ path }) => path)

/** A gateway whose drive holds `files`, as text by path. */
export async function start(files = {}, options = {}) {
  const gw = await startGateway(options)
  for (const [path, stdin] of Object.entries(files)) await gw.ok(`drive write ${quote(path)} --content -`, { stdin })
  const text = async (path) => (await gw.json(`drive read ${quote(path)}`)).content
  return { gw, text, all: async () => paths(await gw.json('drive list --recursive')) }
}
