"$SUBSTRATE_TEST_PYTHON" -m ruff check --quiet .
