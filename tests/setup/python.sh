# One virtual environment with the official clients and the Python checkers.
export SUBSTRATE_TEST_PYTHON=$cache/python/bin/python
if ! cmp -s tests/requirements.txt "$cache/python/requirements.txt"; then
    { python3 -c 'import ensurepip' 2>/dev/null || install_package python3-venv; } &&
        python3 -m venv "$cache/python" &&
        "$SUBSTRATE_TEST_PYTHON" -m pip install --quiet --requirement tests/requirements.txt &&
        cp tests/requirements.txt "$cache/python/" ||
        absent python "the Python packages in tests/requirements.txt could not be installed"
fi
