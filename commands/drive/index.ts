import { type Resource, resource } from 'verbgate'
import { append, edit } from './edit.ts'
import { glob, list, semanticSearch, textSearch } from './find.ts'
import { grep } from './grep.ts'
import { fileKind, KIND, work } from './indexing.ts'
import { createFolder, move, rename } from './organize.ts'
import playbook from './playbook.md'
import { read } from './read.ts'
import { migrations } from './tables.ts'
import { purge, remove, restore, trash } from './trash.ts'
import { restoreVersion, version, versions } from './versions.ts'
import { copy, create, write } from './write.ts'

export const drive: Resource = resource({
  name: 'drive',
  summary: 'Files and folders, with versions, a trash and search',
  playbook,
  servesLibrary: true,
  commands: [
    ...[list, read, write, create, edit, append],
    ...[rename, move, copy, createFolder],
    ...[remove, trash, restore, purge],
    ...[grep, glob, textSearch, semanticSearch],
    ...[versions, version, restoreVersion],
  ],
  migrations,
  kinds: { [KIND]: fileKind },
  work,
})
