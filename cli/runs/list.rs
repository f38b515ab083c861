//! `substrate runs`.

use chrono::Local;
use substrate_text::shortened;

use super::setup;
use crate::context::Context;
use crate::output::{self, Outcome};
use crate::progress::Progress;
use crate::table::table;

pub fn runs(context: &Context) -> Outcome {
    let store = setup::store(context)?;
    let runs = Progress::during("Listing", || store.list())?;
    if context.json {
        return runs.iter().try_for_each(output::json);
    }
    if runs.is_empty() {
        return output::line("No runs yet. Try `substrate demo run code_review`.");
    }
    let rows = runs.into_iter().map(|it| {
        let started =
            it.started.map(|at| at.with_timezone(&Local).format("%Y-%m-%d %H:%M:%S").to_string());
        let (events, tokens) = (it.events.to_string(), it.usage.total().to_string());
        vec![
            it.run,
            shortened(&it.topology, 30),
            it.status.to_string(),
            started.unwrap_or_default(),
            events,
            tokens,
            it.usage.cost(),
        ]
    });
    table(&["RUN", "TOPOLOGY", "STATUS", "STARTED", "EVENTS", "TOKENS", "COST"], rows.collect())
}
