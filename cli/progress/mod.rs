//! A spinner on standard error for a command that turns out to be long, at a terminal only.

mod terminal;

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
pub use terminal::draw_target;

const QUIET_START: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);

/// Spins until it is dropped, and leaves nothing on the screen.
pub struct Progress(Option<(Sender<()>, JoinHandle<()>)>);

impl Progress {
    pub fn start(doing: &'static str) -> Self {
        Self(io::stderr().is_terminal().then(|| {
            let (alive, ended) = mpsc::channel();
            let goes_on = move |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            (alive, std::thread::spawn(move || spin(doing, goes_on)))
        }))
    }

    pub fn during<T>(doing: &'static str, work: impl FnOnce() -> T) -> T {
        let _progress = Self::start(doing);
        work()
    }
}

fn spin(doing: &'static str, goes_on: impl Fn(Duration) -> bool) {
    if !goes_on(QUIET_START) {
        return;
    }
    let style =
        ProgressStyle::with_template("{spinner} {msg}… {elapsed}").expect("it is a template");
    let spinner =
        ProgressBar::with_draw_target(None, draw_target()).with_style(style).with_message(doing);
    while goes_on(TICK) {
        spinner.tick();
    }
    spinner.finish_and_clear();
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((alive, spinner)) = self.0.take() {
            drop(alive);
            let _ = spinner.join();
        }
    }
}
