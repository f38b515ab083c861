//! `substrate runs` and `substrate diff`: runs beside each other.

use chrono::Local;
use serde_json::{Map, Value, json};
use substrate_bus::Event;
use substrate_bus::explain::{self, Diff};
use substrate_text::harmless_line;
use substrate_text::shortened;

use super::setup;
use crate::context::Context;
use crate::output::{self, Outcome};
use crate::table::table;

/// After the first few, further differences follow from the first.
const PARTINGS_SHOWN: usize = 5;

pub fn runs(context: &Context) -> Outcome {
    let runs = setup::store(context)?.list()?;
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
        ]
    });
    table(&["RUN", "TOPOLOGY", "STATUS", "STARTED", "EVENTS", "TOKENS"], rows.collect())
}

pub fn diff(context: &Context, left: &str, right: &str) -> Outcome {
    let records = [setup::find(context, left)?, setup::find(context, right)?];
    if super::screen::is_wanted(context) {
        return super::screen::diff(context, records);
    }
    let diff = explain::diff(&records[0], &records[1])?;
    if context.json {
        return output::json(&diff_as_json(&diff));
    }
    show_diff(&diff, &records[0].header()?.run, &records[1].header()?.run)
}

pub fn diff_as_json(diff: &Diff) -> Map<String, Value> {
    let mut fields = Map::from_iter([("same".into(), diff.partings.is_empty().into())]);
    fields.extend(json!(diff).as_object().cloned().unwrap_or_default());
    fields
}

pub fn show_diff(diff: &Diff, left: &str, right: &str) -> Outcome {
    let mut lines = Vec::new();
    if !diff.premises.is_empty() {
        lines.push(format!("They differ from the outset in {}.", diff.premises.join(", ")));
    }
    if diff.partings.is_empty() {
        lines.push(format!(
            "The runs do not part: every producer did the same ({} events compared).",
            diff.matched
        ));
    }
    let width = left.len().max(right.len());
    let side = |run: &str, event: &Option<Event>| match event {
        Some(event) => format!("  {run:width$} {:>5}  {}", event.seq, explain::narrate(event)),
        None => format!("  {run:width$}        (nothing)"),
    };
    for (index, parting) in diff.partings.iter().take(PARTINGS_SHOWN).enumerate() {
        lines.push(format!(
            "{} at {}:",
            if index == 0 { "The runs part" } else { "And" },
            parting.subject
        ));
        lines.extend([side(left, &parting.left), side(right, &parting.right)]);
        lines.extend(parting.first_difference().into_iter().flat_map(|[one, other]| {
            [format!("  {:width$}      - {one}", ""), format!("  {:width$}      + {other}", "")]
        }));
    }
    if let Some(more @ 1..) = diff.partings.len().checked_sub(PARTINGS_SHOWN) {
        lines.push(format!(
            "{}{more} more differ; `--json` lists them.",
            if diff.more { "Over " } else { "" }
        ));
    }
    lines.iter().try_for_each(|line| output::line(harmless_line(line)))
}
