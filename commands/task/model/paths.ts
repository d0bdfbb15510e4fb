import { generateNKeysBetween } from 'fractional-indexing'
import { type RawBuilder, sql } from 'kysely'

/*
 * A task's path is its plan's key, then one sort key for each level: `WEB.a0.a3`. Sorting by path gives tree order,
 * a subtree is one range, and a task fits between any two siblings without moving either.
 */

/** Where subtasks hang: a task, or the top level of a plan. */
export interface Place {
  ref: string
  path: string
}

export const MAX_DEPTH = 16

export const topOf = (planKey: string): Place => ({ ref: planKey, path: planKey })

export const depthOf = (path: string): number => path.split('.').length - 1

/** Sorts just after everything below `path`: `/` follows `.`, and precedes every character of a key. */
export const endOf = (path: string): string => `${path}/`

export const within = (path: string): RawBuilder<boolean> => sql`(path >= ${path} and path < ${endOf(path)})`

export const contains = (outer: string, path: string): boolean => path >= outer && path < endOf(outer)

/** The paths of a task's ancestors, outermost first. */
export function ancestorPaths(path: string): string[] {
  const keys = path.split('.')
  return keys.slice(2).map((_, at) => keys.slice(0, at + 2).join('.'))
}

/** Paths for `count` new children of `parent`, between two siblings. */
export function pathsBetween(parent: string, count: number, previous?: string, following?: string): string[] {
  const keyOf = (path?: string): string | undefined => path?.slice(parent.length + 1)
  return generateNKeysBetween(keyOf(previous), keyOf(following), count).map((key) => `${parent}.${key}`)
}
