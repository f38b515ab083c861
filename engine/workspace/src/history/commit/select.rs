//! Picks out of one file what is to be committed: the turns' changes, and nobody else's.
//!
//! The turns' edits are played on the file as HEAD has it. Nothing records which of them HEAD has
//! already, since people commit, amend and rebase by hand, so that is told from the contents.

use std::ops::Range;

use similar::{DiffTag, TextDiff};

use crate::history::merge::{self, File};

/// What a file was before an edit, and after it.
pub type Change = (Option<File>, Option<File>);

/// `None` if a change is to lines that are themselves not committed.
pub fn select(
    head: &Option<File>,
    changes: &[Change],
    working: &Option<File>,
) -> Option<Option<File>> {
    if head == working {
        return Some(head.clone());
    }
    // When the file was just what HEAD has, nothing from before was left to commit.
    let start = |(at, (before, after)): (usize, &Change)| match () {
        () if after == head => Some(at + 1),
        () => (before == head).then_some(at),
    };
    let changes = &changes[changes.iter().enumerate().rev().find_map(start).unwrap_or(0)..];
    // A change that a later one takes back depends on nothing.
    let joined = changes.chunk_by(|earlier, later| earlier.1 == later.0);
    let joined: Vec<_> =
        joined.map(|run| (run[0].0.clone(), run[run.len() - 1].1.clone())).collect();
    play(head, changes, working).or_else(|| play(head, &joined, working))
}

fn play(head: &Option<File>, changes: &[Change], working: &Option<File>) -> Option<Option<File>> {
    let (mut file, mut conflicting) = (head.clone(), Vec::new());
    for change in changes {
        let merged = merge::files(&change.0, &file, &change.1);
        match merged.is_conflicted {
            true => conflicting.push(change),
            false => file = merged.result,
        }
    }
    let file = without_undone(head, file, working);
    conflicting.iter().all(|change| is_settled(change, &file, working)).then_some(file)
}

/// What someone has since taken out of the working file is not committed.
fn without_undone(head: &Option<File>, file: Option<File>, working: &Option<File>) -> Option<File> {
    if file.is_none() && working.is_some() {
        return head.clone();
    }
    let redone = merge::files(head, working, &file).result;
    merge::files(&redone, &file, working).result
}

/// Whether none of a change that conflicts with `file` is waiting to be committed, as when it was
/// committed and its lines were changed again.
fn is_settled((before, after): &Change, file: &Option<File>, working: &Option<File>) -> bool {
    let (Some(ours), Some(theirs), Some(now)) = (file, after, working) else {
        return file == working;
    };
    if ![ours, theirs, now].iter().all(|it| it.has_lines()) {
        return ours.bytes == now.bytes;
    }
    if before.is_none() {
        return !merge::lines(&ours.bytes, &now.bytes, &theirs.bytes).has_common_change;
    }
    let diff = TextDiff::from_lines(&ours.bytes[..], &now.bytes[..]);
    let mut uncommitted = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
    let wanted = merge::files(before, file, after).wanted;
    let meets = |a: &Range<usize>, b: Range<usize>| a.start <= b.end && b.start <= a.end;
    !uncommitted.any(|op| wanted.iter().any(|lines| meets(lines, op.old_range())))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A line for each letter, and `-` for no file.
    fn file(letters: &str) -> Option<File> {
        let bytes: Vec<_> = letters.bytes().flat_map(|letter| [letter, b'\n']).collect();
        (letters != "-").then(|| File { mode: 0o100_644, bytes: bytes.into() })
    }

    #[test]
    fn only_the_turns_own_uncommitted_lines_are_picked() {
        let mut wrong = Vec::new();
        for (case, head, changes, working, expected) in [
            ("edits before and after", "abcdefg", "Abcdefg>AbcDefg", "AbcDefG", Some("abcDefg")),
            ("the next line", "abc", "Abc>ABc", "ABc", Some("aBc")),
            ("its line is tweaked", "abc", "abc>aBc", "aXc", Some("aBc")),
            ("half is undone by hand", "abcde", "abcde>AbcdE", "abcdE", Some("abcdE")),
            ("all is stashed", "abc", "abc>aBc", "abc", Some("abc")),
            ("on an uncommitted line", "abc", "aXc>aYc", "aYc", None),
            ("within uncommitted lines", "ab", "aXYb>aXZYb", "aXZYb", None),
            ("it removes a changed line", "abc", "aXc>ac", "ac", None),
            ("in an untracked file", "-", "ab>abc", "abc", None),
            ("it removes a changed file", "ab", "aX>-", "-", None),
            ("it removes an untracked file", "-", "ab>-", "-", Some("-")),
            ("its new file is removed", "-", "->ab", "-", Some("-")),
            ("its new file is added to", "-", "->ab", "abc", Some("ab")),
            ("it rewrites a removed file", "ab", "->xy", "xy", None),
            ("taken back", "abcde", "aXcde>aYcde aYcde>aXcdE", "aXcdE", Some("abcdE")),
            (
                "a second commit",
                "aCcde",
                "abcdX>aBcdX aBcdX>aCcdX aCcdX>aDcdX",
                "aDcdX",
                Some("aDcde"),
            ),
            ("committed, then changed", "aPcde", "abcdX>aBcdX aPcdX>aQcdX", "aQcdX", Some("aQcde")),
            (
                "committed, then removed",
                "abcde",
                "abcdX>aNbcdX abcdX>abCdX",
                "abCdX",
                Some("abCde"),
            ),
            ("created, then changed", "aPcde", "->abcde aPcdX>QPcdX", "QPcdX", Some("QPcde")),
            ("a line comes and goes", "abcd", "abcX>aNbcXZ aNbcXZ>aNbcX", "aNbcX", Some("aNbcd")),
        ] {
            let changes = changes.split(' ').flat_map(|it| it.split_once('>'));
            let changes: Vec<_> =
                changes.map(|(before, after)| (file(before), file(after))).collect();
            let picked = select(&file(head), &changes, &file(working));
            wrong.extend((picked != expected.map(file)).then_some((case, picked)));
        }
        assert_eq!(wrong, []);
    }
}
