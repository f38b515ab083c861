//! The command that runs a whole program under a profile.

use std::ffi::OsString;
use std::process::{Command, Stdio};

use crate::error::Result;
use crate::profile::Profile;
use crate::system;

impl Profile {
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
