//! Stops a command that takes too much memory, or starts too many processes.
//!
//! It looks at the sandbox's processes several times a second. The system's own limits would not
//! do: they count memory for each process alone, and don't count root's processes at all.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::policy::Process;

const DEFAULT_PROCESSES: u64 = 2048;

#[derive(Clone, Copy)]
pub struct Caps {
    memory_bytes: Option<u64>,
    processes: u64,
}

impl Caps {
    pub fn of(policy: &Process) -> Self {
        let processes = policy.max_processes.unwrap_or(DEFAULT_PROCESSES);
        Self { memory_bytes: policy.max_memory_bytes, processes }
    }

    /// `proc` is the sandbox's own `/proc`.
    pub(super) fn check(&self, proc: &Path) -> Result<()> {
        let entries = proc.read_dir().into_iter().flatten().flatten();
        let processes: Vec<PathBuf> = entries
            .filter(|entry| entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit))
            .map(|entry| entry.path())
            .collect();
        // The first is the sandbox's own.
        if processes.len().saturating_sub(1) as u64 > self.processes {
            return Err(Error::TooManyProcesses(self.processes));
        }
        let half_of_all = || Some(bytes_in(&proc.join("meminfo"), "MemTotal:")? / 2);
        let Some(limit) = self.memory_bytes.or_else(half_of_all) else { return Ok(()) };
        let sum = |file, key| -> u64 {
            processes.iter().filter_map(|process| bytes_in(&process.join(file), key)).sum()
        };
        // The first sum is cheap, but counts memory that forks share once for each of them.
        if sum("status", "RssAnon:") > limit && sum("smaps_rollup", "Pss_Anon:") > limit {
            return Err(Error::TooMuchMemory(limit));
        }
        Ok(())
    }
}

/// From a line such as `MemTotal: 1024 kB`.
fn bytes_in(file: &Path, key: &str) -> Option<u64> {
    let text = std::fs::read(file).ok()?;
    let text = String::from_utf8_lossy(&text);
    let amount = text.lines().find_map(|line| line.strip_prefix(key))?;
    Some(amount.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}
