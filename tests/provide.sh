# What the scripts in tests/setup use to install and start things. Sourced from the project's root.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/substrate-tests
mkdir -p "$cache"
export SUBSTRATE_SHARED=${SUBSTRATE_SHARED:-$(dirname "$PWD")/shared}

skips=()
absences=()
started=()
trap 'for pid in "${started[@]}"; do kill "$pid" 2>/dev/null || true; done' EXIT

# absent THING REASON: leaves out the tests named needs_THING.
absent() {
    skips+=(--skip "needs_$1")
    absences+=("tests named needs_$1, because $2")
}

install_package() {
    command -v apt-get >/dev/null || return
    local as_root=()
    ((EUID == 0)) || as_root=(sudo -n)
    "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -y -qq "$1" >/dev/null
}

# debian_package PROGRAM PACKAGE: succeeds when PROGRAM is on PATH, installing PACKAGE if it can.
debian_package() {
    command -v "$1" >/dev/null || install_package "$2"
}

# in_background COMMAND...: runs it until the tests end.
in_background() {
    "$@" &
    started+=($!)
}
