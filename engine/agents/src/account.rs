//! The run behind an entry, as an export tells it.

use serde_json::json;
use substrate_bus::explain::narrate;
use substrate_bus::kind::DELTA;
use substrate_kernel::Problem;
use substrate_turns::export::RunAccount;
use substrate_turns::{Entry, Space};

use crate::driver::record_anywhere;
use crate::prompt::prompt_of;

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
    let prompt = prompt_of(space.project(), &record);
    account.briefing = prompt.unwrap_or_else(|problem| Some(problem.message));
    Ok(Some(account))
}
