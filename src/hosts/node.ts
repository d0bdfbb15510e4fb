export { openLocal } from './node/local.ts'
export { resetAdmin } from './node/reset-admin.ts'
export { serve } from './node/serve.ts'
