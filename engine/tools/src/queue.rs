//! Runs jobs one at a time, in the order in which they came, on their callers' own threads.
//!
//! A caller whose turn comes may also do the jobs right behind its own. That is how waiting
//! writes come to share their syncs.

use std::collections::VecDeque;
use std::sync::mpsc::{Sender, channel};

use parking_lot::Mutex;

const MAX_BATCH: usize = 64;

pub struct Queue<Job, Output>(Mutex<Line<Job, Output>>);

struct Line<Job, Output> {
    is_busy: bool,
    waiting: VecDeque<(Job, Sender<Wake<Job, Output>>)>,
}

enum Wake<Job, Output> {
    YourTurn(Job),
    Done(Output),
}

/// Hands the turn on when dropped, after a panic too.
pub struct Turn<'a, Job, Output>(&'a Queue<Job, Output>);

impl<Job, Output> Queue<Job, Output> {
    pub fn new() -> Self {
        Self(Mutex::new(Line { is_busy: false, waiting: VecDeque::new() }))
    }

    /// The turn, if nothing is running or waiting.
    pub fn try_turn(&self) -> Option<Turn<'_, Job, Output>> {
        let was_busy = std::mem::replace(&mut self.0.lock().is_busy, true);
        (!was_busy).then(|| Turn(self))
    }

    /// `work` returns one output for each job, in order. `None` when another thread took this job
    /// along and panicked.
    pub fn run(
        &self,
        job: Job,
        can_share: impl Fn(&Job) -> bool,
        work: impl FnOnce(Vec<Job>) -> Vec<Output>,
    ) -> Option<Output> {
        let mut line = self.0.lock();
        let job = if std::mem::replace(&mut line.is_busy, true) {
            let (wake, woken) = channel();
            line.waiting.push_back((job, wake));
            drop(line);
            let job = match woken.recv().ok()? {
                Wake::Done(output) => return Some(output),
                Wake::YourTurn(job) => job,
            };
            line = self.0.lock();
            job
        } else {
            job
        };
        let behind = line.waiting.iter().take(MAX_BATCH - 1);
        let shared = behind.take_while(|(next, _)| can_share(&job) && can_share(next)).count();
        let (others, wakes): (Vec<_>, Vec<_>) = line.waiting.drain(..shared).unzip();
        drop(line);

        let _turn = Turn(self);
        let mut outputs = work([job].into_iter().chain(others).collect()).into_iter();
        let own = outputs.next();
        for (wake, output) in wakes.into_iter().zip(outputs) {
            let _ = wake.send(Wake::Done(output));
        }
        own
    }
}

impl<Job, Output> Drop for Turn<'_, Job, Output> {
    fn drop(&mut self) {
        let mut line = self.0.0.lock();
        match line.waiting.pop_front() {
            Some((job, wake)) => drop(wake.send(Wake::YourTurn(job))),
            None => line.is_busy = false,
        }
    }
}
