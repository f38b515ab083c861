#!/usr/bin/env bash
# Builds target/dist/substrate-VERSION-TARGET.tar.gz: the binary, man pages, shell completions and
# the manual, laid out to be unpacked into a prefix such as ~/.local. Prints the archive's path.
#
# With an argument, packs that binary instead of building one.
set -euo pipefail
binary=${1:+$(realpath "$1")}
cd "$(dirname "${BASH_SOURCE[0]}")/.."
target=${CARGO_TARGET_DIR:-target}

if [[ -z $binary ]]; then
    cargo build --release --locked
    binary=$target/release/substrate
fi
name=$("$binary" --version | tr ' ' -)-$(rustc --print host-tuple)
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
share=$staging/$name/share

mkdir -p "$staging/$name/bin" "$target/dist" \
    "$share"/{man/man1,doc/substrate,bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
cp "$binary" "$staging/$name/bin/substrate"
"$binary" man-pages "$share/man/man1"
"$binary" completions bash >"$share/bash-completion/completions/substrate"
"$binary" completions zsh >"$share/zsh/site-functions/_substrate"
"$binary" completions fish >"$share/fish/vendor_completions.d/substrate.fish"
cp -R README.md CHANGELOG.md docs "$share/doc/substrate"

tar -czf "$target/dist/$name.tar.gz" -C "$staging" "$name"
realpath "$target/dist/$name.tar.gz"
