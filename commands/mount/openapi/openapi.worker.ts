import { CommandError } from 'verbgate'
import type { Catalogue } from '../upstream.ts'
import { catalogueOf, type Source } from './catalogue.ts'
import type { Route } from './route.ts'

/** An error loses its class between threads, so a refusal travels as data. */
export type Reading = Catalogue<Route> | { refusal: string; hint: string }

export default function read(source: Source): Reading {
  try {
    return catalogueOf(source)
  } catch (error) {
    if (!CommandError.is(error)) throw error
    return { refusal: error.message, hint: error.hint }
  }
}
