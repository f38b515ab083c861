//! Keeps the text of a row that has more cells than its table's heading, which Markdown would drop.

use pulldown_cmark::{Event, Parser, Tag};

use super::{Edit, OPTIONS};

pub(super) fn edits(text: &str) -> Vec<Edit> {
    let (mut edits, mut columns) = (Vec::new(), 0);
    let parser = Parser::new_ext(if text.contains('|') { text } else { "" }, OPTIONS);
    for (event, range) in parser.into_offset_iter() {
        match event {
            Event::Start(Tag::Table(alignments)) => columns = alignments.len(),
            Event::Start(Tag::TableRow) => {
                let row = text[range.start..].split(['\r', '\n']).next().unwrap_or_default();
                let bars = bars_to_escape(row, columns).into_iter().map(|at| range.start + at);
                edits.extend(bars.map(|at| (at..at, "\\".into())));
            }
            _ => {}
        }
    }
    edits
}

/// Those within code, as in `int | None`, and then as many from the end as are still too many.
fn bars_to_escape(row: &str, columns: usize) -> Vec<usize> {
    let (first, last) =
        (row.len() - row.trim_start().len(), row.trim_end().len().saturating_sub(1));
    let is_inner = |at: &usize| first < *at && *at < last && !row[..*at].ends_with('\\');
    let bars: Vec<_> = row.match_indices('|').map(|(at, _)| at).filter(is_inner).collect();
    if bars.len() < columns {
        return Vec::new();
    }
    let code = super::Verbatim::of(row);
    let (mut within, between): (Vec<_>, Vec<_>) = bars.iter().partition(|at| code.contains(**at));
    within.extend(between.into_iter().skip(columns.saturating_sub(1)));
    within.sort_unstable();
    within
}
