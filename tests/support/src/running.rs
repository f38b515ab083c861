//! A child process that ends with its test, however that ends.

use std::borrow::BorrowMut;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use crate::eventually;

/// It is killed without warning when this is dropped.
pub struct Running(pub Child);

impl Running {
    /// With its output in a pipe.
    pub fn start(mut command: impl BorrowMut<Command>) -> Self {
        Self(command.borrow_mut().stdout(Stdio::piped()).spawn().unwrap())
    }

    /// With its output thrown away.
    pub fn quiet(mut command: impl BorrowMut<Command>) -> Self {
        Self(command.borrow_mut().stdout(Stdio::null()).spawn().unwrap())
    }

    /// A server, once it has printed its first line, with that line. `None` if it ends without one.
    pub fn ready(command: impl BorrowMut<Command>) -> Option<(Self, String)> {
        let mut running = Self::start(command);
        let line = BufReader::new(running.0.stdout.take().unwrap()).lines().next()?.unwrap();
        Some((running, line))
    }

    pub fn succeeds(&mut self) -> bool {
        eventually("the process exits", || self.0.try_wait().unwrap()).success()
    }

    /// Its exit status and what it printed.
    pub fn finish(mut self) -> (Option<i32>, String) {
        let printed = std::io::read_to_string(self.0.stdout.take().unwrap()).unwrap();
        (self.0.wait().unwrap().code(), printed)
    }

    pub fn kill(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.kill();
    }
}
