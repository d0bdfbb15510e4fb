import { sql } from 'kysely'
import type { IndexMatch, SearchIndex } from './store.ts'

/** Only the newest matches are ranked, so that a common word costs no more in a large workspace. */
const CANDIDATES = 2000

const SCHEMA = [
  `create table search_documents (
    id integer primary key, shelf text not null, kind text not null, ref text not null,
    title text not null, body text not null, unique (shelf, ref))`,
  `create virtual table search_index using fts5(
    shelf, title, body, content=search_documents, content_rowid=id, tokenize="ascii tokenchars '+#_'")`,
  `create trigger search_added after insert on search_documents begin
    insert into search_index (rowid, shelf, title, body) values (new.id, new.shelf, new.title, new.body); end`,
  `create trigger search_removed after delete on search_documents begin
    insert into search_index (search_index, rowid, shelf, title, body)
    values ('delete', old.id, old.shelf, old.title, old.body); end`,
]

const anyOf = (terms: readonly string[], operator: 'AND' | 'OR'): string =>
  `(${terms.map((term) => `"${term.replaceAll('"', '""')}"`).join(` ${operator} `)})`

/** The search index of the stores that are SQLite. Rows are replaced, never updated. */
export const fts5: SearchIndex = {
  async create(tx) {
    for (const statement of SCHEMA) await sql.raw(statement).execute(tx)
  },

  async query(db, { shelves, prefix, terms, match, limit }) {
    const expression = `shelf:${anyOf(shelves, 'OR')} AND {title body}:${anyOf(terms, match === 'all' ? 'AND' : 'OR')}`
    const within = prefix
      ? sql`and (select instr(ref, ${prefix}) from search_documents where id = search_index.rowid) = 1`
      : sql``
    const { rows } = await sql<IndexMatch>`
      select kind, ref, score from (
        select * from (
          select rowid as id, -bm25(search_index, 0, 4, 1) as score from search_index
          where search_index match ${expression} ${within} order by rowid desc limit ${sql.lit(CANDIDATES)}
        ) order by score desc, id desc limit ${sql.lit(limit)}
      ) best join search_documents using (id) order by score desc, id desc`.execute(db)
    return rows
  },
}
