import { readdirSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { startApi } from '../support/api.ts'
import { startGateway } from '../support/gateway.ts'

const packages = join(import.meta.dirname, '../heavy/openapi/node_modules')
const { sample } = createRequire(`${packages}/`)('openapi-sampler')
const examples = join(packages, '@readme/oas-examples')
const read = (path) => JSON.parse(readFileSync(path, 'utf8'))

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
  const fields = Object.entries(rest).filter(([name]) => !/^content_type$|_filename$/.test(name))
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
      same(sent[name.replace(/^body_/, '')], value) || same(sent[name], value) || same(sent, value)
    if (!fields.every(arrived)) faults.push('body')
  }
  return faults
}

/** Reads the help of every verb, calls it with sampled arguments, and checks the request against the document. */
async function callAll(gw, api, spec) {
  const operations = operationsOf(spec)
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
  return problems
}

function argumentsFor(schema) {
  const input = sample({ ...schema, additionalProperties: false }, { quiet: true, enablePatterns: true }, schema)
  if (schema.properties.body?.description?.startsWith('The whole body')) delete input.body
  return input
}

const documents = ['2.0', '3.0', '3.1'].flatMap((version) =>
  readdirSync(join(examples, version, 'json'))
    .filter((name) => name.endsWith('.json') && operationsOf(read(join(examples, version, 'json', name))).length > 0)
    .map((name) => [version, name.slice(0, -5)]),
)

test.each(documents)("ReadMe's %s/%s, as JSON and as YAML", async (version, name) => {
  const [gw, api] = await Promise.all([startGateway(), startApi()])
  const path = (format) => join(examples, version, format, `${name}.${format}`)
  expect(await gw.ok(`mount add api --openapi ${path('json')} --base-url ${api.url}`)).not.toMatch(/skipped/)
  expect(await callAll(gw, api, read(path('json')))).toEqual([])
  await gw.ok(`mount add twin --openapi ${path('yaml')} --base-url ${api.url}`)
  expect((await gw.ok('help twin --full')).replaceAll('twin', 'api')).toBe(await gw.ok('help api --full'))
})

test("GitHub's document", { timeout: 300_000 }, async () => {
  const [gw, api] = await Promise.all([startGateway(), startApi()])
  const path = join(packages, '@octokit/openapi/generated/api.github.com.json')
  expect(await gw.ok(`mount add api --openapi ${path} --base-url ${api.url}`)).toMatch(/with 1234 verbs[^\n]*$/)
  expect(await callAll(gw, api, read(path))).toEqual([])
})
