//! What follows from a finished run: an act to post, or another try.

use serde_json::Value;
use substrate_bus::{Outcome, Status};
use substrate_kernel::Problem;
use substrate_turns::{Act, Name};

use super::reply;
use crate::briefing::{Ask, own_words};
use crate::models::{NO_ACCESS, OVERFLOW, items};

/// The failures that no later turn would escape, until a person has mended them.
const FOR_A_PERSON: [&str; 4] = [NO_ACCESS, "no_program", "no_such_program", "model_not_found"];

pub(super) enum Verdict {
    Answer {
        act: Act,
        was_cut: bool,
    },
    /// It named no option of the poll.
    NoVote,
    /// The briefing was too long. The act is for when it can't shrink.
    Overflow(Act),
    Failed(Act),
}

/// `head` is the last entry that the agent can have seen.
pub(super) fn judge(outcome: &Outcome, ask: &Ask, me: &Name, head: u64) -> Verdict {
    let give_up = |reason: String| Verdict::Failed(Act::GiveUp { reason });
    let text = match (&outcome.failure, outcome.status) {
        (_, Status::Completed) => match answer_text(outcome) {
            Ok(text) => text,
            Err(reason) => return give_up(reason),
        },
        (Some(failure), _) => {
            let act = failed(&failure.code, &failure.message, &failure.hint);
            return if failure.code == OVERFLOW {
                Verdict::Overflow(act)
            } else {
                Verdict::Failed(act)
            };
        }
        (None, status) => return give_up(format!("Its run was {status}: {}", outcome.reason)),
    };
    let (text, spoke_for_another) = own_words(&text, me, head);
    if spoke_for_another && text.is_empty() {
        return give_up("Its answer was nothing but another seat's turn.".into());
    }
    let was_cut = spoke_for_another || outcome.result["truncated"] == true;
    reply::act(&text, ask).map_or(Verdict::NoVote, |act| Verdict::Answer { act, was_cut })
}

pub(super) fn answer_text(outcome: &Outcome) -> Result<String, String> {
    let result = &outcome.result;
    if !items(&result["tool_calls"]).is_empty() {
        return Err("It reached its limit of tool calls for one turn without answering.".into());
    }
    match result.get("text").unwrap_or(result) {
        Value::String(text) => Ok(text.clone()),
        Value::Null => Err("Its run ended without a result.".into()),
        data => Ok(format!("```json\n{data:#}\n```")),
    }
}

pub(super) fn could_not_start(problem: &Problem) -> Act {
    failed(&problem.code, &problem.message, &problem.hint)
}

fn failed(code: &str, message: &str, hint: &str) -> Act {
    let message = message.trim().trim_end_matches('.');
    let reason = format!("{message}. {hint}");
    if FOR_A_PERSON.contains(&code) { Act::Halt { reason } } else { Act::GiveUp { reason } }
}
