sdk=engine/clients/typescript
check_with node "tsc and eslint on the SDK" npm --prefix $sdk run --silent lint
check_with node "eslint on the tests" $sdk/node_modules/.bin/eslint --config $sdk/eslint.config.js tests
# The page's files share one scope, so tsc is the one to tell whether a name exists.
page=engine/gateway/src/serve/page/script
check_with node "tsc on the invite page" $sdk/node_modules/.bin/tsc --project $page
check_with node "eslint on the invite page" $sdk/node_modules/.bin/eslint --config $sdk/eslint.config.js \
    --rule 'no-undef: off' --rule '@typescript-eslint/no-unused-vars: [error, {vars: local}]' \
    --parser-options sourceType:script $page
