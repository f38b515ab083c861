//! `substrate diff` for runs: where two of them part.

use serde_json::{Map, Value, json};
use substrate_bus::Event;
use substrate_bus::explain::{self, Diff};
use substrate_text::escape_line;

use super::{screen, setup};
use crate::context::Context;
use crate::output::{self, Outcome};
use crate::progress::Progress;

/// After the first few, further differences follow from the first.
const PARTINGS_SHOWN: usize = 5;

pub fn diff(context: &Context, left: &str, right: &str) -> Outcome {
    let records = [setup::find(context, left)?, setup::find(context, right)?];
    if screen::is_wanted(context) {
        return screen::diff(context, records);
    }
    let diff = Progress::during("Comparing", || explain::diff(&records[0], &records[1]))?;
    if context.json {
        return output::json(&as_json(&diff));
    }
    show(&diff, &records[0].header()?.run, &records[1].header()?.run)
}

pub fn as_json(diff: &Diff) -> Map<String, Value> {
    let mut fields = Map::from_iter([("same".into(), diff.partings.is_empty().into())]);
    fields.extend(json!(diff).as_object().cloned().unwrap_or_default());
    fields
}

pub fn show(diff: &Diff, left: &str, right: &str) -> Outcome {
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
    lines.iter().try_for_each(|line| output::line(escape_line(line)))
}
