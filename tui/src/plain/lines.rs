//! Reads standard input by lines, and tells a paste at a terminal from typing.

use std::io::{self, BufRead, BufReader, IsTerminal, Read};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use substrate_turns::MAX_BODY_BYTES;

/// No hand types two lines within this time.
const GAP: Timespec = Timespec { tv_sec: 0, tv_nsec: 10_000_000 };
/// A terminal that edits lines itself drops, without a word, what goes beyond this.
const FULL_LINE_BYTES: usize = 4095;

pub(super) enum Line {
    Typed(String),
    /// Several lines at once, or one that may have been cut.
    Pasted(String),
    NotText,
    End,
}

/// `deliver` returns whether lines are still wanted.
pub(super) fn listen(deliver: impl Fn(Line) -> bool + Send + 'static) {
    std::thread::spawn(move || {
        let mut input = BufReader::new(io::stdin());
        loop {
            let line = read(&mut input);
            let is_last = matches!(line, Line::End);
            if !deliver(line) || is_last {
                return;
            }
        }
    });
}

fn read(input: &mut BufReader<io::Stdin>) -> Line {
    let (mut bytes, mut count) = (Vec::new(), 0);
    let at_terminal = input.get_ref().is_terminal();
    // A longer line is refused as a message; its rest must not then be taken for another.
    while let Ok(1..) = input.take(2 * MAX_BODY_BYTES as u64).read_until(b'\n', &mut bytes) {
        if bytes.len() > MAX_BODY_BYTES && !bytes.ends_with(b"\n") {
            let _ = input.skip_until(b'\n');
        }
        count += 1;
        let is_waiting =
            || poll(&mut [PollFd::new(input.get_ref(), PollFlags::IN)], Some(&GAP)) == Ok(1);
        if !at_terminal || !is_waiting() {
            break;
        }
    }
    let may_be_cut = at_terminal && bytes.len() > FULL_LINE_BYTES;
    match substrate_text::decode(&bytes).map(|text| text.trim_end_matches('\n').to_owned()) {
        _ if count == 0 => Line::End,
        Ok(text) if count > 1 || may_be_cut => Line::Pasted(text),
        Ok(text) => Line::Typed(text),
        Err(_) => Line::NotText,
    }
}
