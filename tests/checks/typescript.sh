sdk=engine/clients/typescript
check_with node "tsc and eslint on the SDK" npm --prefix $sdk run --silent lint
check_with node "eslint on the tests" $sdk/node_modules/.bin/eslint --config $sdk/eslint.config.js tests
