//! Stops a call from another thread.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::error::{Error, Result};

/// Clones share one state. A command or search that is under way stops, and a call that is
/// waiting does not start.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    /// Cancels when the returned value is dropped, as it is with the future that holds it.
    pub fn on_drop(&self) -> impl Drop + Send + use<> {
        struct Guard(Cancel);
        impl Drop for Guard {
            fn drop(&mut self) {
                self.0.cancel();
            }
        }
        Guard(self.clone())
    }
}

/// Every reason for a long call to stop early.
#[derive(Clone, Copy)]
pub(crate) struct Limit<'a> {
    /// The caller's, and the environment's.
    pub cancels: [&'a Cancel; 2],
    pub started: Instant,
    pub milliseconds: u64,
}

impl Limit<'_> {
    pub fn check(&self) -> Result<()> {
        if self.cancels.iter().any(|cancel| cancel.is_cancelled()) {
            return Err(Error::Cancelled);
        }
        if self.started.elapsed() >= Duration::from_millis(self.milliseconds) {
            return Err(Error::TimedOut(self.milliseconds));
        }
        Ok(())
    }
}

/// A stream that fails once the limit is reached, as one file can take long to read.
pub(crate) struct Limited<'a, R>(pub R, pub Limit<'a>);

impl<R: Read> Read for Limited<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check().map_err(io::Error::other)?;
        self.0.read(buffer)
    }
}
