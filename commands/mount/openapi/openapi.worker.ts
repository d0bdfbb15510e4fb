export { catalogueOf as default } from './catalogue.ts'
