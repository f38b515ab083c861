//! Links the binary so that it starts quickly, since scripts start it twice for every turn.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=cli/build.rs");
    let is = |key, value| var(key).is_ok_and(|set| set == value);
    if is("CARGO_CFG_TARGET_OS", "linux")
        && is("CARGO_CFG_TARGET_ENV", "gnu")
        && is("PROFILE", "release")
    {
        // At a fixed address, the loader has no tables of pointers to patch, which would otherwise
        // take a third of a short command's time. Heap, stack and libc are still placed at random.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // With the unwinder inside, there is one shared library less to load.
        println!(
            "cargo::rustc-link-arg-bins=-Wl,--whole-archive,-l:libgcc_eh.a,--no-whole-archive"
        );
    }
}
