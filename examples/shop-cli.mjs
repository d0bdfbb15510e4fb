// The shop's own CLI: SHOP_API_KEY=demo-key-ada node examples/shop-cli.mjs order list
import { createCli } from 'verbgate'

process.exitCode = await createCli({ name: 'shop', version: '1.0.0', url: 'http://127.0.0.1:3000/agents' }).run()
