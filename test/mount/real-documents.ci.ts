import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { load } from 'js-yaml'
import { expect, test } from 'vitest'
import { startApi } from '../support/api.ts'
import { startGateway } from '../support/gateway.ts'
import { sample } from './sample.ts'

const packages = join(import.meta.dirname, '../heavy/openapi/node_modules')
const examples = join(packages, '@readme/oas-examples')
const read = (path) => (path.endsWith('.json') ? JSON.parse : load)(readFileSync(path, 'utf8'))

const follow = (spec, node) =>
  node?.$ref
    ? follow(
        spec,
        node.$ref
          .split('/')
          .slice(1)
          .reduce((at, step) => at[step.replaceAll('~1', '/')], spec),
      )
    : node

/** Each operation as the document itself has it, read here with none of the gateway's code. */
const operationsOf = (spec) =>
  Object.entries(spec.paths ?? {}).flatMap(([path, reference]) => {
    const item = follow(spec, reference)
    return ['get', 'head', 'post', 'put', 'patch', 'delete', 'options']
      .filter((method) => item[method])
      .map((method) => {
        const all = [...(item.parameters ?? []), ...(item[method].parameters ?? [])].map((one) => follow(spec, one))
        const parameters = [...new Map(all.map((one) => [`${one.in} ${one.name}`, one])).values()]
        return { method: method.toUpperCase(), path, parameters, body: follow(spec, item[method].requestBody) }
      })
  })

const leavesOf = (value) => (typeof value === 'object' ? Object.values(value ?? {}).flatMap(leavesOf) : [String(value)])

/** What is wrong with `request` as a call of `operation` with `input`. */
async function faultsOf(request, { method, path, parameters, body }, input) {
  const url = new URL(request.url, 'http://localhost')
  const pattern = path
    .replace(/#.*/, '')
    .replace(/[.()]/g, '\\$&')
    .replace(/\{[^}]+\}/g, '[^/]+')
  const faults = request.method === method && new RegExp(`^(/v\\d)?${pattern}$`).test(url.pathname) ? [] : ['route']
  const places = { path: url.pathname, query: url.search, cookie: request.headers.cookie }
  const rest = { ...input }
  for (const { name, in: place } of parameters.filter((one) => one.in !== 'body' && one.in !== 'formData')) {
    const argument = `${place}_${name}` in input ? `${place}_${name}` : name
    const text = place === 'header' ? request.headers[name.toLowerCase()] : decodeURIComponent(places[place] ?? '')
    if (!leavesOf(input[argument] ?? null).every((leaf) => text?.includes(leaf))) faults.push(`${place} ${name}`)
    delete rest[argument]
  }
  const type = request.headers['content-type']?.split(';')[0]
  const declared = Object.keys(body?.content ?? {})
  if (body?.required && !type && !['GET', 'HEAD'].includes(method)) faults.push('no body')
  if (type && body && !declared.some((one) => one.includes('*') || one.startsWith(type))) faults.push(`type ${type}`)
  const fields = Object.entries(rest).filter(([name]) => !name.endsWith('_filename'))
  if (/form/.test(type)) {
    const parts = [...(await request.form()).values()]
    const text = (await Promise.all(parts.map((part) => part.text?.() ?? part))).join('\n')
    if (
      !leavesOf(fields.map(([, value]) => value)).every(
        (leaf) => text.includes(JSON.stringify(leaf).slice(1, -1)) || text.includes(leaf),
      )
    )
      faults.push('form')
  } else if (fields.length > 0) {
    const sent = /json/.test(type) ? JSON.parse(request.body) : request.body
    const same = (one, other) => JSON.stringify(one) === JSON.stringify(other)
    const arrived = ([name, value]) =>
      same(sent?.[name.replace(/^body_/, '')], value) || same(sent?.[name], value) || same(sent, value)
    if (!fields.every(arrived)) faults.push('body')
  }
  return faults
}

/** Reads the help of every verb, calls it with sampled arguments, and checks the request against the document. */
async function callAll(gw, api, path) {
  const operations = operationsOf(read(path))
  expect(await gw.ok(`mount add api --openapi ${path} --base-url ${api.url}`)).not.toMatch(/skipped/)
  const { items } = await gw.json('help api')
  expect(items).toHaveLength(operations.length)
  await gw.ok('instructions api')
  const problems = []
  for (const [at, { name }] of items.entries()) {
    const help = await gw.ok(`help ${name}`)
    expect(help).toContain(`${operations[at].method} ${operations[at].path}`)
    expect(help.length).toBeLessThan(8000)
    const { input: schema } = await gw.json(`help ${name}`)
    const input = argumentsFor(schema)
    const { error } = await gw.gateway.run([...name.split(' '), '--input', JSON.stringify(input)], {
      key: gw.adminKey,
      workspace: '/me/main',
    })
    const faults = error ? [error.message] : await faultsOf(api.last(), operations[at], input)
    if (faults.length > 0) problems.push(`${name}: ${faults.join(', ')}`)
  }
  await gw.ok('instructions mount')
  await gw.ok('mount remove api')
  return problems
}

function argumentsFor(schema) {
  const input = sample(schema)
  if (schema.properties.body?.description?.startsWith('The whole body')) delete input.body
  if (schema.properties.content_type?.default) delete input.content_type
  return input
}

/** No value meets these schemas: a required cycle, or an allOf whose parts contradict each other. */
const UNSATISFIABLE = /^api (direct-circular|quirks-.*incompatible.*|post-post): --/

test.for(['2.0/json', '2.0/yaml', '3.0/json', '3.0/yaml', '3.1/json', '3.1/yaml'])(
  "ReadMe's examples in %s",
  { timeout: 300_000 },
  async (folder) => {
    const [gw, api] = await Promise.all([startGateway(), startApi()])
    const paths = readdirSync(join(examples, folder))
      .filter((name) => name.includes('.'))
      .map((name) => join(examples, folder, name))
    const callable = paths.filter((path) => read(path).paths)
    for (const path of callable) {
      expect
        .soft(
          (await callAll(gw, api, path)).filter((problem) => !UNSATISFIABLE.test(problem)),
          path,
        )
        .toEqual([])
    }
    expect(api.requests.length).toBeGreaterThan(callable.length)
    console.log(`${folder}: ${callable.length} documents, ${api.requests.length} requests`)
  },
)

test("GitHub's document", { timeout: 300_000 }, async () => {
  const [gw, api] = await Promise.all([startGateway(), startApi()])
  expect(await callAll(gw, api, join(packages, '@octokit/openapi/generated/api.github.com.json'))).toEqual([])
  expect(api.requests).toHaveLength(1234)
})
