export { openLocal } from './node/local.ts'
export { resetAdmin } from './node/reset-admin.ts'
export { restore } from './node/restore.ts'
export { serve } from './node/serve.ts'
