check_with python ruff "$SUBSTRATE_TEST_PYTHON" -m ruff check --quiet .
check_with python mypy "$SUBSTRATE_TEST_PYTHON" -m mypy --strict --no-error-summary \
    engine/clients/python/substrate engine/bus/src/python/boot.py
