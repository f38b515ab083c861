//! Comments on the lines of a diff, and the one message that they make.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use substrate_text::cut;

use super::DiffLines;

/// The lines are quoted so that the reader can find them, and no more than that takes.
const MOST_LINES_QUOTED: usize = 12;
const LONGEST_LINE_QUOTED: usize = 200;

pub(super) struct Comment {
    pub first: usize,
    pub text: String,
}

/// By the last line that each is about.
pub(super) type Comments = BTreeMap<usize, Comment>;

/// Such as `calc.py:12-14`. The numbers are those of the new file, where the lines are in it.
pub(super) fn place(diff: &DiffLines, lines: RangeInclusive<usize>) -> String {
    let path = diff.path(*lines.end()).unwrap_or_default();
    let numbered = lines.filter_map(|at| Some((diff.number(at)?, diff.line(at).starts_with('-'))));
    let (removed, kept): (Vec<_>, Vec<_>) = numbered.partition(|(_, is_removed)| *is_removed);
    let (lines, note) = if kept.is_empty() { (removed, " (removed)") } else { (kept, "") };
    match lines[..] {
        [] => path.into(),
        [(only, _)] => format!("{path}:{only}{note}"),
        [(first, _), .., (last, _)] => format!("{path}:{first}-{last}{note}"),
    }
}

/// `subject` completes "Comments on …".
pub(super) fn message(subject: &str, diff: &DiffLines, comments: &Comments) -> String {
    let mut message = format!("Comments on {subject}:");
    for (&last, Comment { first, text }) in comments {
        let lines = (*first..=last).filter(|at| diff.heading(*at) != Some(*at));
        let mut quoted: Vec<_> = (lines.take(MOST_LINES_QUOTED + 1))
            .map(|at| cut(diff.line(at).trim_end_matches('\r'), LONGEST_LINE_QUOTED))
            .collect();
        quoted.iter_mut().skip(MOST_LINES_QUOTED).for_each(|more| *more = "…".into());
        let place = place(diff, *first..=last);
        let (ticks, gap) = (more_ticks_than(&place, 1), if place.contains('`') { " " } else { "" });
        message += &format!("\n\n{ticks}{gap}{place}{gap}{ticks}");
        if !quoted.is_empty() {
            let quoted = quoted.join("\n");
            let fence = more_ticks_than(&quoted, 3);
            message += &format!("\n{fence}diff\n{quoted}\n{fence}");
        }
        message += &format!("\n{text}");
    }
    message
}

/// Enough backticks that nothing in `code` can end it.
fn more_ticks_than(code: &str, least: usize) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_comment_names_its_file_and_lines_and_quotes_them() {
        let diff = "diff --git a/a b/c.md b/a b/c.md\n--- a/a b/c.md\n+++ b/a b/c.md\n\
            @@ -7,2 +9,3 @@\n one\n-two\n+```\n+three\n";
        let comment = |first, text: &str| Comment { first, text: text.into() };
        let comments =
            [(0, comment(0, "Rename it.")), (3, comment(3, "Why?")), (5, comment(4, "Good."))];
        assert_eq!(
            message("#3", &DiffLines::new(diff.into()), &comments.into()),
            "Comments on #3:\n\n`a b/c.md`\nRename it.\n\n\
             `a b/c.md:8 (removed)`\n```diff\n-two\n```\nWhy?\n\n\
             `a b/c.md:10-11`\n````diff\n+```\n+three\n````\nGood."
        );
    }
}
