//! Logs the failures that a caller goes on from.

use std::fmt::Display;
use std::io;
use std::panic::Location;

/// For work that may fail without stopping its caller, such as tidying up.
pub trait OrLog<T> {
    /// `action` completes "could not …". The error is logged whole, so it must hold nobody's words.
    fn or_log(self, action: &str) -> Option<T>;
}

impl<T, E: Display + 'static> OrLog<T> for Result<T, E> {
    #[track_caller]
    fn or_log(self, action: &str) -> Option<T> {
        let at = Location::caller();
        let log = |error: E| {
            let kind = (&error as &dyn std::any::Any).downcast_ref().map(io::Error::kind);
            log_failure(action, &error, kind, at);
        };
        self.map_err(log).ok()
    }
}

fn log_failure(action: &str, error: &dyn Display, kind: Option<io::ErrorKind>, at: &Location) {
    // Another process has often done the same work already.
    if matches!(kind, Some(io::ErrorKind::NotFound | io::ErrorKind::AlreadyExists)) {
        tracing::trace!(target: "substrate", %error, %at, "could not {action}");
    } else {
        tracing::warn!(target: "substrate", %error, %at, "could not {action}");
    }
}
