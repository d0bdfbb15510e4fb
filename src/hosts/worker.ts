import { builtIn, hosted } from './resources.ts'
import { forward, gatewayObject } from './worker/index.ts'

export const Gateway = gatewayObject((host) => ({ resources: [...builtIn, ...hosted(host)] }))

export default { fetch: forward }
