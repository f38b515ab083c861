//! What a briefing says of files: small diffs, verdicts that are out of date, and the cues of an
//! attempt.

use substrate_kernel::Problem;
use substrate_turns::markup::{escape, fenced};
use substrate_turns::{Attempting, Entry, Kind, MAX_BODY_BYTES, Seat, Space, Status, cited};

use super::wording::one_line;
use crate::Changes;

/// For all the diffs in one briefing.
const MOST_DIFF_BYTES: usize = 6000;
/// A turn that changed more has no small diff, so it is not worked out.
const MOST_FILES: usize = 20;
const MOST_DIFFS: usize = 5;
/// Between a seat's own words and the check's report on its patch.
const RULE: &str = "\n\n---\n\n";
const REPORT: &str = "The check ";

/// Of the entries after `seen`, the latest diffs that fit. A patch is in nobody's files, so it comes
/// only when one of those entries cites it, as comments on it do.
pub(crate) fn small_diffs(space: &Space, entries: &[&Entry], seen: u64, capacity: usize) -> String {
    let missed = entries.iter().filter(|entry| entry.seq > seen);
    let cites: Vec<_> =
        missed.filter(|it| it.derived.ranking.is_none()).flat_map(|it| cited(&it.body)).collect();
    let is_wanted = |entry: &&&Entry| match entry.work.patch {
        _ if entry.work.changed.is_empty() || entry.kind() == Kind::Revert => false,
        Some(_) => cites.contains(&entry.seq),
        None => entry.seq > seen,
    };
    let (mut room, mut told) = (MOST_DIFF_BYTES.min(capacity / 8), String::new());
    for entry in entries.iter().rev().filter(is_wanted).take(MOST_DIFFS) {
        let diff = (entry.work.changed.len() <= MOST_FILES)
            .then(|| Changes::of(space, entry).and_then(|changes| changes.diff()).ok());
        let diff = diff.flatten().map(|diff| diff.without_ignored_files());
        if let Some(diff) = diff.filter(|diff| !diff.is_empty() && diff.len() <= room) {
            room -= diff.len();
            let diff = fenced("diff", &escape(&diff));
            let what = match entry.work.patch {
                Some(_) => {
                    format!("The patch of entry {}, in the files only if adopted", entry.seq)
                }
                None => format!("The diff of entry {}", entry.seq),
            };
            told.insert_str(0, &format!("{what}:\n{diff}\n"));
        }
    }
    told
}

pub(crate) fn outdated_verdicts(seat: &dyn Seat, status: &Status) -> Result<String, Problem> {
    let told =
        |seq| format!("The verdict in entry {seq} is out of date: files have changed since.\n");
    Ok(seat.outdated_verdicts(status)?.into_iter().map(told).collect())
}

/// The body of a seat's entry in an attempt.
pub(crate) fn with_report(words: &str, report: &str) -> String {
    let room = MAX_BODY_BYTES.saturating_sub(RULE.len() + report.len());
    format!("{}{RULE}{report}", words[..words.floor_char_boundary(room)].trim_end())
}

/// `task` is the attempt's entry, and `failed` the seat's first try if this is its second.
pub(crate) fn attempt_cue(attempt: &Attempting, task: u64, failed: Option<&Entry>) -> String {
    let mut lines = vec![format!(
        "That was the transcript. Now do the task in entry {task}, by changing the project's files. \
         You work in a private copy of them, and what you change there becomes your patch. Keep it \
         small, leave the tests as they are unless the task is about them, and do not commit."
    )];
    let checked = |check: &String| format!("Your patch will be checked by: {}", one_line(check));
    lines.extend(attempt.checked_by.as_ref().map(checked));
    if let Some(Entry { body, .. }) = failed {
        let start = body.rfind(&format!("{RULE}{REPORT}")).map_or(0, |at| at + RULE.len());
        lines.push(format!(
            "This is your second and last try. The files have your first patch, unless the project \
             has since changed in the same lines.\n{}",
            escape(&body[start..])
        ));
    }
    lines.push("When you are done, say in a few lines what you changed.".into());
    lines.join("\n")
}
