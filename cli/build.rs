//! Links the binary so that it starts quickly, since scripts start it twice for every turn.

use std::env::var;

const ORDER: &str = "cli/startup/order.ld";

fn main() {
    println!("cargo::rerun-if-changed={ORDER}");
    let set = |key| var(key).unwrap_or_default();
    if set("CARGO_CFG_TARGET_OS") != "linux"
        || set("CARGO_CFG_TARGET_ENV") != "gnu"
        || set("PROFILE") != "release"
    {
        return;
    }
    // At a fixed address, the loader has no tables of pointers to patch, which would otherwise
    // take a third of a short command's time. Heap, stack and libc are still placed at random.
    link("-no-pie");
    // With the unwinder inside, there is one shared library less to load.
    link("-Wl,--whole-archive,-l:libgcc_eh.a,--no-whole-archive");
    // The toolchain's own linkers take this script; mold and gold would fail on it.
    if set("RUSTC_LINKER").is_empty() && set("CARGO_ENCODED_RUSTFLAGS").is_empty() {
        link(&format!("-T{}/{ORDER}", set("CARGO_MANIFEST_DIR")));
    }
}

fn link(argument: &str) {
    println!("cargo::rustc-link-arg-bins={argument}");
}
