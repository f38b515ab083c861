//! What each of this process's seats is doing with its turn, for whoever shows the progress.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use substrate_turns::{Act, Name};

/// A turn from its start until it is posted. In a blind round that may be long after its answer.
#[derive(Clone, Debug)]
pub struct TurnUnderWay {
    pub started: Instant,
    /// The run of its latest try.
    pub run: Option<String>,
    /// How long it took, and what it will post.
    pub done: Option<(Duration, Act)>,
}

#[derive(Default)]
pub(in crate::driver) struct TurnsUnderWay(Mutex<HashMap<Name, TurnUnderWay>>);

impl TurnsUnderWay {
    pub fn all(&self) -> HashMap<Name, TurnUnderWay> {
        self.0.lock().clone()
    }

    pub fn begin(&self, seat: &Name) {
        let turn = TurnUnderWay { started: Instant::now(), run: None, done: None };
        self.0.lock().insert(seat.clone(), turn);
    }

    pub fn note_run(&self, seat: &Name, run: String) {
        self.0.lock().entry(seat.clone()).and_modify(|turn| turn.run = Some(run));
    }

    pub fn note_done(&self, seat: &Name, act: &Act) {
        let note =
            |turn: &mut TurnUnderWay| turn.done = Some((turn.started.elapsed(), act.clone()));
        self.0.lock().entry(seat.clone()).and_modify(note);
    }

    pub fn end(&self, seat: &Name) {
        self.0.lock().remove(seat);
    }
}
