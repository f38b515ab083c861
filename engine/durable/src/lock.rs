//! Locks between processes. One lasts until its file is closed or its process dies.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::error::{Doing, Result};

const LONGEST_NAP: Duration = Duration::from_millis(20);

/// Locks a file or a folder. False when another process still holds it after `patience`: a
/// blocking lock would hang for ever behind one that is suspended.
pub fn lock_within(file: &File, patience: Duration) -> io::Result<bool> {
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if started.elapsed() >= patience => return Ok(false),
            Err(TryLockError::WouldBlock) => {
                std::thread::sleep((started.elapsed() / 8).min(LONGEST_NAP));
            }
        }
    }
}

/// A lock on a file, held until this is dropped or the process dies.
pub struct Lock(File);

impl Lock {
    /// Makes the file if need be. `None` while someone else holds it.
    pub fn take(path: &Path) -> Result<Option<Self>> {
        let file = File::options().create(true).read(true).append(true).open(path);
        Self::on(file.doing("open", path)?, Duration::ZERO).doing("lock", path)
    }

    /// For a file or folder that is open. `None` if someone else still holds it after `patience`.
    pub fn on(file: File, patience: Duration) -> io::Result<Option<Self>> {
        Ok(lock_within(&file, patience)?.then(|| Self(file)))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child process that is just starting shares the file.
        let _ = self.0.unlock();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_held_lock_is_given_up_on_and_a_freed_one_is_taken() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let (holder, other) = (file.reopen().unwrap(), file.reopen().unwrap());
        assert!(lock_within(&holder, Duration::ZERO).unwrap());
        assert!(!lock_within(&other, Duration::from_millis(5)).unwrap());
        drop(holder);
        assert!(lock_within(&other, Duration::from_secs(60)).unwrap());
    }
}
