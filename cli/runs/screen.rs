//! Opens the replay screen from the command line.

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use substrate_bus::{Record, Run, Seq};
use substrate_kernel::Problem;

use super::drive::drive;
use super::progress::RunProgress;
use crate::context::Context;
use crate::output::{Outcome, note};
use crate::tui;

const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

/// Whether a person is there to use a screen. If not, commands print.
pub fn is_wanted(context: &Context) -> bool {
    let is_terminal = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
    is_terminal && !context.json && !tui::is_dumb()
}

/// For what has no printed form.
pub fn require(context: &Context, what: &str, hint: &str) -> Outcome {
    let message = format!("{what} needs a terminal, and has no JSON form.");
    if is_wanted(context) { Ok(()) } else { Err(Problem::usage("no_terminal", message, hint)) }
}

pub fn open(context: &Context, record: Record, at: Option<Seq>) -> Outcome {
    substrate_tui::show_run(tui::host(context), record, at)
}

pub fn browse(context: &Context) -> Outcome {
    require(context, "Choosing a run", "Name one: `substrate runs` lists them.")?;
    let space = context.space().ok().inspect(substrate_agents::release_runs);
    substrate_tui::show_runs(tui::host(context), space.as_ref())
}

pub fn diff(context: &Context, [left, right]: [Record; 2]) -> Outcome {
    substrate_tui::show_diff(tui::host(context), left, right)
}

/// Sees a run through with the screen on it. If the user leaves first, the run goes on until it
/// ends or needs an answer.
pub fn watch(context: &Context, run: Run) -> Result<substrate_bus::Outcome, Problem> {
    let is_waiting = Arc::new(AtomicBool::new(false));
    let observed = is_waiting.clone();
    let run =
        run.stay().observe(move |_, state| observed.store(state.is_waiting(), Ordering::Relaxed));
    std::thread::scope(|scope| {
        drive(run, RunProgress::hidden(), |run| {
            let (record, control) = (run.record().clone(), run.control());
            scope.spawn(move || {
                if let Err(problem) = open(context, record.clone(), Some(Seq::MAX)) {
                    note(&problem.message);
                }
                if record.is_live() && !is_waiting.load(Ordering::Relaxed) {
                    note("The run goes on. Ctrl+C pauses it.");
                }
                while record.is_live() {
                    if is_waiting.load(Ordering::Relaxed) {
                        control.pause("it waits for an answer");
                    }
                    std::thread::sleep(BETWEEN_LOOKS);
                }
            });
        })
    })
}
