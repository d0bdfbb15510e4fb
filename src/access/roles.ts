import type { Role } from '../store/tables.ts'

export const ROLES = ['viewer', 'member', 'admin', 'owner'] as const satisfies readonly Role[]

export const atLeast = (role: Role | undefined, least: Role): boolean =>
  role !== undefined && ROLES.indexOf(role) >= ROLES.indexOf(least)

/** The highest of the roles that a person holds directly and through an org. */
export const highest = (...held: (Role | null | undefined)[]): Role | undefined =>
  ROLES.findLast((role) => held.includes(role))
