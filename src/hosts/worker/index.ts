export { type Configure, forward, type GatewayObject, gatewayObject } from './object.ts'
export type { Env, ObjectState } from './platform.ts'
