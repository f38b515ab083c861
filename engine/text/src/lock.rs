//! Locks between processes. One lasts until its file is closed or its process dies.

use std::fs::{File, TryLockError};
use std::io;
use std::time::{Duration, Instant};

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
