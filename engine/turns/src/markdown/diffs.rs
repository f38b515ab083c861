//! Finds a diff that was pasted without a code fence. As Markdown, its signs would become bullets.

use std::ops::Range;

use super::Edit;
use super::fences::{closes_fence, fence};

/// How the lines between `diff --git` and the first hunk begin.
const HEADERS: [&str; 14] = [
    "diff -",
    "index ",
    "--- ",
    "+++ ",
    "new file mode ",
    "deleted file mode ",
    "old mode ",
    "new mode ",
    "similarity index ",
    "rename from ",
    "rename to ",
    "copy from ",
    "copy to ",
    "Binary files ",
];

pub(super) fn edits(text: &str) -> Vec<Edit> {
    find(text).into_iter().map(|range| (range.clone(), as_code(&text[range]))).collect()
}

/// In a fence that no line of it can close.
pub fn as_code(diff: &str) -> String {
    let longest = diff.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let marks = "`".repeat(longest.max(2) + 1);
    format!("{marks}diff\n{}\n{marks}\n", diff.strip_suffix('\n').unwrap_or(diff))
}

/// Whole lines, outside any code fence.
pub fn find(text: &str) -> Vec<Range<usize>> {
    if !text.contains('+') && !text.contains("diff -") {
        return Vec::new();
    }
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let (mut rest, mut at, mut found, mut open_fence) = (&lines[..], 0, Vec::new(), None);
    while let Some(line) = rest.first() {
        let (count, is_diff) = match open_fence {
            Some(opening) => {
                open_fence.take_if(|_| closes_fence(opening, line.trim_start()));
                (1, false)
            }
            None if begins_diff(rest) => (length_of_diff(rest), true),
            // A fence may be indented, or follow a list's marker.
            None if let Some(opening) = opening_fence(line) => {
                open_fence = Some(opening);
                (1, false)
            }
            None => signed_lines(rest),
        };
        let length: usize = rest[..count].iter().map(|line| line.len()).sum();
        found.extend(is_diff.then_some(at..at + length));
        (rest, at) = (&rest[count..], at + length);
    }
    found
}

fn opening_fence(line: &str) -> Option<&str> {
    let bare = line.trim_start_matches(|c: char| c.is_ascii_digit() || " -*+.)".contains(c));
    fence(bare).map(|_| bare)
}

fn begins_diff(lines: &[&str]) -> bool {
    let is_header = |line: &str| HEADERS.iter().any(|header| line.starts_with(header));
    match lines {
        [first, second, ..] if first.starts_with("diff -") => is_header(second),
        [old, new, third, ..] if old.starts_with("--- ") && new.starts_with("+++ ") => {
            third.starts_with(['@', '+', '-', ' '])
        }
        [first, ..] => hunk_length(first).is_some(),
        [] => false,
    }
}

/// How many old and new lines follow `@@ -1,3 +1,4 @@`. None are known to, if it has no numbers.
fn hunk_length(line: &str) -> Option<(usize, usize)> {
    let (ranges, _) = line.strip_prefix("@@")?.split_once("@@")?;
    let count = |sign| {
        let range = ranges.split(' ').find_map(|word| word.strip_prefix(sign))?;
        range.split_once(',').map_or(Some(1), |(_, count)| count.parse().ok())
    };
    Some((count('-').unwrap_or(0), count('+').unwrap_or(0)))
}

/// In lines. People cut hunks short, and models miscount them, so the counts only tell whether an
/// empty line is an unchanged one that has lost its space.
fn length_of_diff(lines: &[&str]) -> usize {
    let (mut length, mut old, mut new) = (1, 0_usize, 0_usize);
    for (index, line) in lines.iter().enumerate() {
        let is_empty = line.trim_end_matches(['\r', '\n']).is_empty();
        match line.as_bytes()[0] {
            _ if let Some(counts) = hunk_length(line) => (old, new) = counts,
            _ if is_empty && (old == 0 || new == 0) => break,
            b'-' => old = old.saturating_sub(1),
            b'+' => new = new.saturating_sub(1),
            b' ' | b'\r' | b'\n' => (old, new) = (old.saturating_sub(1), new.saturating_sub(1)),
            b'\\' => {}
            _ if HEADERS.iter().any(|header| line.starts_with(header)) => (old, new) = (0, 0),
            _ => break,
        }
        if !is_empty {
            length = index + 1;
        }
    }
    length
}

/// How many lines to go on by, and whether they are a hunk without its heading: they have both
/// signs, and are not spaced as the items of a list are.
fn signed_lines(lines: &[&str]) -> (usize, bool) {
    let is_part = |line: &&&str| {
        line.starts_with(['+', '-', ' '])
            && !line.trim().is_empty()
            && opening_fence(line).is_none()
    };
    let run = &lines[..lines.iter().take_while(is_part).count()];
    let has = |sign| run.iter().any(|line| line.starts_with(sign));
    let is_unlike_an_item = |line: &&str| {
        let text = line.strip_prefix(['+', '-']).unwrap_or_default().trim_end();
        text.starts_with("  ") || text.starts_with(|c: char| c != ' ' && c != '-')
    };
    (run.len().max(1), has('-') && has('+') && run.iter().any(is_unlike_an_item))
}
