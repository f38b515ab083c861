# One virtual environment with the official clients and the Python checkers.
export SUBSTRATE_TEST_PYTHON=$cache/python/bin/python
install_python_tools() {
    local folder=$cache/python
    [[ -x $SUBSTRATE_TEST_PYTHON ]] && cmp -s tests/requirements.txt "$folder/requirements.txt" && return
    python3 -c 'import ensurepip' 2>/dev/null || install_package python3-venv || return
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' &&
        python3 -m venv "$folder" &&
        "$SUBSTRATE_TEST_PYTHON" -m pip install --quiet --requirement tests/requirements.txt &&
        cp tests/requirements.txt "$folder/"
}
install_python_tools || absent python "Python 3.11 or the packages in tests/requirements.txt could not be installed"
