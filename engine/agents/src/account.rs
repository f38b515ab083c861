//! The run behind an entry, as an export tells it.

use serde_json::{Value, json};
use substrate_bus::explain::narrate;
use substrate_bus::kind::DELTA;
use substrate_kernel::Problem;
use substrate_turns::export::RunAccount;
use substrate_turns::{Entry, Space};

use crate::briefing;
use crate::driver::{MISSED, record_anywhere};
use crate::producers::AFRESH;

/// `None` for an entry that was not driven. Runs are not committed, so a clone says that it lacks them.
pub fn run_account(space: &Space, entry: &Entry) -> Result<Option<RunAccount>, Problem> {
    let Some(run) = &entry.work.run else { return Ok(None) };
    // Whoever was given the entry may see what ran behind it, even in a blind round.
    let record = record_anywhere(space, run);
    let mut account = RunAccount::default();
    if !record.exists() {
        account.narration.push("Its record is not on this machine.".into());
        return Ok(Some(account));
    }
    for event in record.events()? {
        let event = event?;
        if event.kind() != DELTA {
            account.narration.push(format!("{:>4}  {}", event.seq, narrate(&event)));
        }
        let mut framed = json!(event);
        // A large payload sits beside the record, which an export must do without.
        framed["data"] = event.data().value()?;
        account.events.push(framed);
    }
    // A session was told only what it had missed, unless it turned out to be lost.
    let header = record.header()?;
    let is_afresh = account.events.iter().any(|event| event["kind"] == AFRESH);
    let missed = header.references.get(MISSED).filter(|_| !is_afresh);
    account.briefing = missed.or(header.references.values().next()).map(|named| {
        match briefing::resolve(space.project(), &named.reference) {
            Ok(briefing) => as_text(briefing),
            Err(cause) => format!("It cannot be written again: {cause}"),
        }
    });
    Ok(Some(account))
}

fn as_text(briefing: Value) -> String {
    let Some(messages) = briefing.as_array() else {
        return briefing.as_str().unwrap_or_default().into();
    };
    let show = |message: &Value| {
        let role = message["role"].as_str().unwrap_or_default();
        let file = || format!("[The file {}]", message["content"][0]["name"]);
        format!("[{role}]\n{}", message["content"].as_str().map_or_else(file, String::from))
    };
    messages.iter().map(show).collect::<Vec<_>>().join("\n\n")
}
