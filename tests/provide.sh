# What the scripts in tests/setup and tests/checks use to install and start things, and to say what
# they could not. Sourced from the project's root.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/substrate-tests
mkdir -p "$cache"
export SUBSTRATE_SHARED=${SUBSTRATE_SHARED:-$(dirname "$PWD")/shared}

skips=()
not_run=()
started=()
declare -A why_absent=()

finish() {
    for pid in "${started[@]}"; do kill "$pid" 2>/dev/null || true; done
    for note in "${not_run[@]}"; do echo "NOT RUN: $note"; done
    if [[ ${CI:-} == true ]] && ((${#not_run[@]})); then
        echo "With CI=true, nothing may be left out."
        exit 1
    fi
}
trap finish EXIT

# absent THING REASON: leaves out the tests named needs_THING.
absent() {
    why_absent[$1]=$2
    skips+=(--skip "needs_$1")
    not_run+=("tests named needs_$1, because $2")
}

# check_with THING NAME COMMAND...: runs a check, unless the thing that it needs is absent.
check_with() {
    if [[ -v why_absent[$1] ]]; then
        not_run+=("$2, because ${why_absent[$1]}")
    else
        "${@:3}"
    fi
}

install_package() {
    command -v apt-get >/dev/null || return
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    ((EUID == 0)) || apt=(sudo -n "${apt[@]}")
    echo "== installing $1"
    # One unreachable source makes the update fail, though the others may have the package.
    [[ -v lists_updated ]] || "${apt[@]}" update || true
    lists_updated=yes
    "${apt[@]}" install -y --no-install-recommends "$1" >/dev/null
}

# debian_package PROGRAM PACKAGE: succeeds when PROGRAM is on PATH, installing PACKAGE if it can.
debian_package() {
    command -v "$1" >/dev/null || install_package "$2"
}

# require PROGRAM PACKAGE: the same, for what the build or the plain tests cannot do without.
require() {
    debian_package "$@" && return
    echo "The tests need \`$1\`, which could not be installed. Debian's package is $2." >&2
    exit 1
}

# Debian 12 has only Node.js 18.
recent_node() {
    debian_package npm npm && node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)'
}

working_bubblewrap() {
    debian_package bwrap bubblewrap && bwrap --unshare-all --ro-bind / / --proc /proc true
}

# in_background COMMAND...: runs it until the tests end.
in_background() {
    "$@" &
    started+=($!)
}

free_port() {
    python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# answers URL: waits for a server that was just started.
answers() {
    curl --silent --fail --noproxy '*' --retry 120 --retry-delay 1 --retry-all-errors \
        --output /dev/null "$1"
}
