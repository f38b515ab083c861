//! Confines commands and agents.
//!
//! A [`Profile`] says what a process may see and change. `tools` makes the one for a model's
//! commands, `checks` that for a check, and `programs` those for whole outside programs. `linux` and `macos` each turn any
//! profile into their system's own terms. A [`Shell`] runs command after command under one.

mod caps;
mod capture;
mod checks;
mod error;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
#[cfg_attr(target_os = "linux", allow(dead_code, reason = "only its policy is tested here"))]
mod macos;
mod profile;
mod programs;
#[cfg(target_os = "linux")]
mod seccomp;
mod shell;
mod toolchains;
mod tools;
mod wrapper;

pub use caps::Caps;
pub use capture::character_start;
pub use error::Error;
#[cfg(target_os = "linux")]
use linux as system;
#[cfg(not(target_os = "linux"))]
use macos as system;
pub use profile::Profile;
pub use shell::{Ran, Shell};

/// Whether a folder can be shown at another path.
pub const CAN_MOUNT: bool = system::CAN_MOUNT;
