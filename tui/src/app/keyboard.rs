//! The thread that reads the terminal. It sends a batch of input and then waits until the app has
//! dealt with it, so it never reads keys that are meant for an editor which that input started.

use std::io;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use crossterm::event;

use super::Message;
use super::burst::{Burst, GAP, Incoming};

/// With a time of zero, crossterm does not look at all.
const GLANCE: Duration = Duration::from_micros(50);

/// Send on the result after each batch.
pub(super) fn listen(messages: mpsc::Sender<Message>) -> mpsc::Sender<()> {
    let (go_on, permission) = mpsc::channel();
    std::thread::spawn(move || {
        let mut burst = Burst::default();
        while let Ok(batch) = read_batch(&mut burst) {
            if messages.send(Message::Batch(batch)).is_err() || permission.recv().is_err() {
                return;
            }
        }
        let _ = messages.send(Message::Quit);
    });
    go_on
}

/// A resize gives an empty batch, which is enough for a redraw.
fn read_batch(burst: &mut Burst) -> io::Result<Vec<Incoming>> {
    loop {
        burst.push(event::read()?, Instant::now());
        if !event::poll(if burst.is_undecided() { GAP } else { GLANCE })? {
            return Ok(burst.take());
        }
    }
}
