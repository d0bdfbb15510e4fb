import type { Catalog } from '../registry/catalog.ts'
import type { Resource } from '../registry/resource.ts'

export interface LibraryFile {
  /** The same name serves as the playbook's prompt. */
  path: string
  text: string
  resource: Resource
}

/** The playbooks, as the files of /system/library. */
export const libraryFiles = (catalog: Catalog): LibraryFile[] =>
  catalog.resources
    .flatMap((resource) =>
      resource.playbook ? { path: `instructions/${resource.name}.md`, text: resource.playbook, resource } : [],
    )
    .sort((a, b) => (a.path < b.path ? -1 : 1))
