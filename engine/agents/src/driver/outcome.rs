//! What follows from a finished run: an act to post, or another try.

use serde_json::Value;
use substrate_bus::{Outcome, Status};
use substrate_kernel::Problem;
use substrate_text::quantity;
use substrate_turns::{Act, Entry, Space};

use super::reply;
use super::turn::Turn;
use super::withheld::record_of;
use crate::briefing::own_words;
use crate::models::{EFFORT_REFUSED, NO_ACCESS, NO_MODEL, OVERFLOW, items, without_reasoning};
use crate::producers::NO_SERVER;
use crate::{Agent, Kind};

/// The failures that no later turn would escape, until a person has mended them.
const FOR_A_PERSON: [&str; 11] = [
    NO_ACCESS,
    NO_SERVER,
    NO_MODEL,
    EFFORT_REFUSED,
    "no_program",
    "no_such_program",
    "no_sandbox",
    "not_approved",
    "set_up_failed",
    "check_cannot_start",
    "io",
];

const WITHHELD: &str = "After the reveal";

pub(super) enum Conclusion {
    Answer {
        act: Act,
        was_cut: bool,
    },
    /// It named no option of the poll, and has yet to be asked again.
    NoVote,
    /// The briefing was too long. The act is for when it can't shrink.
    Overflow(Act),
    Failed(Act),
}

pub(super) fn conclude(outcome: &Outcome, turn: &Turn) -> Conclusion {
    let give_up = |reason: &str| Conclusion::Failed(Act::GiveUp { reason: reason.into() });
    let text = match answer(outcome, turn.agent, turn.time_left.is_zero()) {
        Ok(text) => text,
        Err(problem) if problem.code == OVERFLOW => return Conclusion::Overflow(failed(&problem)),
        // Everyone reads a skip's reason at once, and a program's last words may hold its answer.
        Err(problem)
            if turn.status.blind_since.is_some()
                && outcome.failure.is_some()
                && !FOR_A_PERSON.contains(&&*problem.code) =>
        {
            let (code, run) = (&problem.code, &outcome.run);
            let tried_to_write = problem.message.contains("Read-only file system");
            let rule = if tried_to_write { " A blind turn can't change the project." } else { "" };
            return give_up(&format!(
                "It failed ({code}).{rule} {WITHHELD}, `substrate replay {run}` shows why."
            ));
        }
        Err(problem) => return Conclusion::Failed(failed(&problem)),
    };
    // A command or a coding agent may pass on a model's reasoning. The run keeps it.
    let is_sorted = matches!(turn.agent.kind, Kind::Model(_));
    let text = if is_sorted { &text } else { without_reasoning(&text) };
    let (text, spoke_for_another) = own_words(text, &turn.agent.name, turn.status.head);
    if spoke_for_another && text.is_empty() {
        return give_up("Its answer was nothing but another seat's turn.");
    }
    let was_cut = spoke_for_another || outcome.result["truncated"] == true;
    match reply::act(&text, &turn.ask(), was_cut) {
        Some(act) => Conclusion::Answer { act: reply::handing_back(act, &turn.status), was_cut },
        None if turn.progress.asks_again => {
            give_up("Asked twice, it did not clearly choose one of the poll's options.")
        }
        None => Conclusion::NoVote,
    }
}

/// The text that a run ended with, or why it has none.
pub(super) fn answer(outcome: &Outcome, agent: &Agent, is_late: bool) -> Result<String, Problem> {
    let none = |message: String, hint: &str| Problem::failed("no_answer", message, hint);
    let result = &outcome.result;
    match (&outcome.failure, outcome.status) {
        (_, Status::Completed) => {}
        _ if is_late => {
            let limit = quantity::spell(agent.time_limit);
            return Err(none(
                format!("It gave no answer within its time limit of {limit}."),
                "Give it a longer `--timeout`.",
            ));
        }
        (Some(failure), _) => {
            // Which producer failed is news only in a topology of the user's own.
            let is_own = matches!(agent.kind, Kind::Topology(..));
            let message = if is_own { &failure.message } else { cause(&failure.message) };
            let problem = none(sentence(message), &failure.hint);
            return Err(Problem { code: failure.code.to_string().into(), ..problem });
        }
        (None, status) => {
            return Err(none(format!("Its run is {status}: {}.", outcome.reason), ""));
        }
    }
    if !items(&result["tool_calls"]).is_empty() {
        let message = match agent.rights() {
            Some(_) => "It reached its limit of tool calls for one turn without answering.",
            None => "It asked for a tool, but has none.",
        };
        return Err(none(message.into(), "See `--tools` and `--max-calls`."));
    }
    match result.get("text").unwrap_or(result) {
        Value::String(text) => Ok(text.clone()),
        Value::Null => Err(none("Its run ended without a result.".into(), "")),
        data => Ok(format!("```json\n{data:#}\n```")),
    }
}

pub(super) fn failed(problem: &Problem) -> Act {
    let reason = format!("{} {}", problem.message, problem.hint);
    if FOR_A_PERSON.contains(&&*problem.code) {
        Act::Halt { reason }
    } else {
        Act::GiveUp { reason }
    }
}

/// Why the turn that `entry` ended has no answer, with what a blind round kept back until its reveal.
pub fn why_failed(space: &Space, entry: &Entry) -> String {
    let Some(reason) = entry.details.reason() else {
        return format!("{}.", entry.headline().unwrap_or_default());
    };
    let kept_back = || {
        let record = record_of(space, entry.work.run.as_ref()?, false);
        let failure = record.state().ok()?.outcome(&record).failure?;
        Some(format!("{} {}", sentence(cause(&failure.message)), failure.hint).trim().into())
    };
    reason.contains(WITHHELD).then(kept_back).flatten().unwrap_or_else(|| reason.into())
}

/// Without the name of the producer that failed.
fn cause(message: &str) -> &str {
    message.split_once(" failed: ").map_or(message, |(_, cause)| cause)
}

fn sentence(text: &str) -> String {
    let text = text.trim();
    if text.ends_with(['.', '!', '?']) { text.into() } else { format!("{text}.") }
}
