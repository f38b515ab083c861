//! Stops a command that takes too much memory, or starts too many processes.
//!
//! It looks at the sandbox's processes several times a second. The system's own limits would not
//! do: they count memory for each process alone, and don't count root's processes at all.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

const DEFAULT_PROCESSES: u64 = 2048;

#[derive(Clone, Copy)]
pub struct Caps {
    memory_bytes: Option<u64>,
    processes: u64,
}

impl Caps {
    pub fn new(memory_bytes: Option<u64>, processes: Option<u64>) -> Self {
        Self { memory_bytes, processes: processes.unwrap_or(DEFAULT_PROCESSES) }
    }

    /// `root` is the sandbox's own `/`.
    pub(crate) fn check(&self, root: &Path) -> Result<()> {
        let proc = root.join("proc");
        let entries = proc.read_dir().into_iter().flatten().flatten();
        let processes: Vec<PathBuf> = entries
            .filter(|entry| entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit))
            .map(|entry| entry.path())
            .collect();
        // The first is the sandbox's own.
        if processes.len().saturating_sub(1) as u64 > self.processes {
            return Err(Error::TooManyProcesses(self.processes));
        }
        let half_of_all = || Some(bytes_in(&proc.join("meminfo"), ["MemTotal:"])[0]? / 2);
        let Some(limit) = self.memory_bytes.or_else(half_of_all) else { return Ok(()) };
        // Files in /dev/shm are memory too. Those that are mapped also count as shared.
        let stored = rustix::fs::statvfs(root.join("dev"))
            .map_or(0, |it| it.f_blocks.saturating_sub(it.f_bfree) * it.f_frsize);
        let used = |file, keys| {
            let each = processes.iter().map(|process| bytes_in(&process.join(file), keys));
            let (own, shared) = each.fold((0, 0), |sum, [own, shared]| {
                (sum.0 + own.unwrap_or(0), sum.1 + shared.unwrap_or(0))
            });
            own + shared.max(stored)
        };
        // The first count is cheap, but takes memory that forks share once for each of them.
        if used("status", ["RssAnon:", "RssShmem:"]) > limit
            && used("smaps_rollup", ["Pss_Anon:", "Pss_Shmem:"]) > limit
        {
            return Err(Error::TooMuchMemory(limit));
        }
        Ok(())
    }
}

/// From lines such as `MemTotal: 1024 kB`.
fn bytes_in<const N: usize>(file: &Path, keys: [&str; N]) -> [Option<u64>; N] {
    let text = std::fs::read(file).unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    keys.map(|key| {
        let amount = text.lines().find_map(|line| line.strip_prefix(key))?;
        Some(amount.split_whitespace().next()?.parse::<u64>().ok()? << 10)
    })
}
