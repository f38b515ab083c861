//! Asking before something that is hard to take back.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};

use substrate_kernel::Problem;

use crate::output::{self, Outcome};

pub fn can_ask() -> bool {
    io::stdin().is_terminal()
}

pub fn is_yes(answer: &str) -> bool {
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

/// A line from the person who watches standard error, even while standard input is a pipe. `None`
/// if nobody is there, or they end the input.
pub fn line_from_terminal(question: &str) -> Option<String> {
    let mut keyboard: Box<dyn BufRead> = match io::stderr().is_terminal() {
        false => return None,
        true if can_ask() => Box::new(io::stdin().lock()),
        true => Box::new(BufReader::new(File::open("/dev/tty").ok()?)),
    };
    write!(io::stderr(), "{question} ").ok()?;
    let mut answer = String::new();
    (keyboard.read_line(&mut answer).ok()? > 0).then(|| answer.trim().into())
}

/// For a command that would have to ask, and cannot.
pub fn not_confirmed(message: impl Into<String>) -> Problem {
    Problem::usage("not_confirmed", message, "To go ahead, add `--yes`.")
}

/// Fails unless a person at the terminal agrees.
pub fn confirm(question: &str) -> Outcome {
    if !can_ask() {
        return Err(not_confirmed("Nothing was changed, as there is no terminal to ask at."));
    }
    let mut answer = String::new();
    write!(io::stderr(), "{question} [y/N] ")
        .and_then(|()| io::stdin().lock().read_line(&mut answer))
        .map_err(output::unwritable)?;
    if is_yes(&answer) {
        return Ok(());
    }
    Err(Problem::failed("declined", "Nothing was changed.", "Answer `y` to go ahead."))
}
