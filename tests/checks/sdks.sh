"$SUBSTRATE_TEST_PYTHON" -m mypy --strict --no-error-summary engine/clients/python/substrate
npm --prefix engine/clients/typescript run --silent lint
engine/clients/typescript/node_modules/.bin/eslint --config engine/clients/typescript/eslint.config.js tests
