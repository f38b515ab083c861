//! The command that runs a whole program under a profile.

use std::ffi::OsString;
use std::process::{Command, Stdio};

use crate::error::Result;
use crate::profile::{Base, Profile};
use crate::system;

impl Profile {
    /// Whether a program can start a sandbox of its own under `only_checkout`. AppArmor may forbid it.
    pub fn can_nest() -> bool {
        let words = |base| system::words(&Self { base, rules: Vec::new(), folder: "/".into() });
        let (outer, inner) = (words(Base::Unconfined), words(Base::Machine));
        let mut nested = Command::new(&outer[0]);
        nested.args(&outer[1..]).args(inner).arg("true").stdin(Stdio::null());
        nested.output().is_ok_and(|tried| tried.status.success())
    }

    /// The words to put before a program. Fails where the system can't confine it.
    pub fn words(&self) -> Result<Vec<OsString>> {
        let words = system::words(self);
        tracing::info!(with = %words[0].display(), rules = self.rules.len(), "sandbox for a program");
        // Once the program runs, its own failures and the sandbox's would look alike.
        match Command::new(&words[0]).args(&words[1..]).arg("true").stdin(Stdio::null()).output() {
            Ok(tried) if tried.status.success() => Ok(words),
            Ok(tried) => Err(system::unavailable(String::from_utf8_lossy(&tried.stderr).trim())),
            Err(_) => Err(system::unavailable(&format!("{}: not found", words[0].display()))),
        }
    }
}
