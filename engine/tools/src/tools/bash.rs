//! The Bash tool's arguments, and their check against the policy. `Commands` runs them.

use std::time::Instant;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::allowlist;
use crate::cancel::Limit;
use crate::error::{Error, FileError, Result};
use crate::policy::Policy;

const MAX_COMMAND_BYTES: u64 = 1 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Bash {
    /// The command line.
    pub command: String,
    /// Stop it after this many milliseconds. The policy's limit still holds.
    timeout_ms: Option<u64>,
}

impl Bash {
    pub fn check(&self, policy: &Policy) -> Result<()> {
        if !policy.process.allow_exec {
            return Err(Error::ExecOff);
        }
        if self.command.len() as u64 > MAX_COMMAND_BYTES {
            return Err(Error::File(FileError::TooLarge {
                what: "The command".into(),
                limit: MAX_COMMAND_BYTES,
            }));
        }
        if self.command.trim().is_empty() || self.command.contains('\0') {
            let cause = "The command is empty or holds a NUL.";
            return Err(Error::invalid("bad_arguments", cause, "Give a command line."));
        }
        let allowed = policy.process.allowed_commands.as_deref();
        allowed.map_or(Ok(()), |allowed| allowlist::check(&self.command, allowed))
    }

    /// What the shell is given.
    pub fn script(&self, policy: &Policy) -> String {
        let prelude = policy.process.allowed_commands.as_ref().map_or("", |_| allowlist::PRELUDE);
        format!("{prelude}{}", self.command)
    }

    /// Its time counts from now, and is no more than the policy's.
    pub fn limit<'a>(&self, policy: Limit<'a>) -> Limit<'a> {
        let asked = self.timeout_ms.filter(|ms| *ms > 0).unwrap_or(u64::MAX);
        Limit { started: Instant::now(), milliseconds: asked.min(policy.milliseconds), ..policy }
    }
}
