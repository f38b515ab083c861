//! Printing, and how a command's failure reaches the user.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use serde::Serialize;
use serde_json::json;
use substrate_kernel::{Class, Problem};
use substrate_text::escape_controls;

pub type Outcome = Result<(), Problem>;

const CLOSED_PIPE: &str = "closed_pipe";

/// Prints one line as it is. Pass other people's words through `escape_controls` first.
pub fn line(text: impl Display) -> Outcome {
    let text = format!("{text}\n");
    io::stdout().write_all(text.as_bytes()).map_err(unwritable)
}

/// For a person who watches, apart from what a script takes.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", escape_controls(&text.to_string()));
}

pub fn json(value: &impl Serialize) -> Outcome {
    line(serde_json::to_string(value).expect("printed values have string keys"))
}

/// For an error from writing to standard output.
pub fn unwritable(error: io::Error) -> Problem {
    let code = if error.kind() == io::ErrorKind::BrokenPipe { CLOSED_PIPE } else { "output" };
    Problem::failed(code, format!("Could not print: {error}."), "Check where the output goes.")
}

pub fn report(outcome: Outcome, as_json: bool) -> ExitCode {
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(problem) if problem.code == CLOSED_PIPE => ExitCode::SUCCESS,
        Err(problem) => print_problem(&problem, as_json),
    }
}

/// Help and the version also arrive here, as clap reports them as errors.
pub fn report_usage(error: &clap::Error) -> ExitCode {
    let wants_json =
        std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json");
    if error.use_stderr() && wants_json {
        let text = error.to_string();
        let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let problem =
            Problem::usage("usage", cause, "Add `--help` to see how the command is used.");
        return print_problem(&problem, true);
    }
    let _ = error.print();
    if error.use_stderr() { ExitCode::from(Class::Usage as u8) } else { ExitCode::SUCCESS }
}

fn print_problem(problem: &Problem, as_json: bool) -> ExitCode {
    tracing::debug!(code = %problem.code, "command failed");
    let text = if as_json {
        format!("{}\n", json!({ "error": problem }))
    } else {
        format!(
            "error: {}\nhint: {}\n",
            escape_controls(&problem.message),
            escape_controls(&problem.hint.to_string())
        )
    };
    // Nothing is left to tell when standard error is gone too.
    let _ = io::stderr().write_all(text.as_bytes());
    ExitCode::from(problem.class as u8)
}
