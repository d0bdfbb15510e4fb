/** The CLI and the worker threads run from dist/, so the tests start with a build. */
export default async function build() {
  await import('../../scripts/build.mjs')
}
