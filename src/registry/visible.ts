import { offsetOf, type Page, slicePage } from './fields.ts'

const MOST_ROWS = 500

interface Ordered<Row> {
  limit(rows: number): { offset(rows: number): { execute(): Promise<Row[]> } }
}

/**
 * One page of a query, some of whose rows the caller may not see. `itemsOf` describes a batch, with nothing for a row
 * that is hidden. Cursors count only what is shown, so they give nothing away.
 */
export async function visiblePage<Row, Item>(
  query: Ordered<Row>,
  page: { limit: number; cursor?: string },
  itemsOf: (rows: Row[]) => Promise<readonly (Item | undefined)[]>,
): Promise<Page<Item>> {
  const wanted = offsetOf(page.cursor) + page.limit + 1
  const items: Item[] = []
  for (let read = 0; items.length < wanted; ) {
    const size = Math.min(MOST_ROWS, Math.max(wanted, read))
    const rows = await query.limit(size).offset(read).execute()
    items.push(...(await itemsOf(rows)).filter((item) => item !== undefined))
    if (rows.length < size) break
    read += size
  }
  return slicePage(items, page)
}
