# rustup's minimal profile has neither.
cargo fmt --version &>/dev/null && cargo clippy --version &>/dev/null ||
    rustup component add rustfmt clippy
cargo fmt --all --check
cargo clippy --workspace --all-targets --locked -- --deny warnings
