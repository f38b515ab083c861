//! Asking before something that is hard to take back.

use std::io::{self, BufRead, IsTerminal, Write};

use substrate_kernel::Problem;

use crate::output::{self, Outcome};

pub fn can_ask() -> bool {
    io::stdin().is_terminal()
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
    if matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
        return Ok(());
    }
    Err(Problem::failed("declined", "Nothing was changed.", "Answer `y` to go ahead."))
}
