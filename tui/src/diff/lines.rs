//! Splits a unified diff into its lines, each with its file and number, and styles them.

use std::ops::Range;

use ratatui::text::Line;
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};

use crate::fit;

const FILE_START: &str = "diff --git ";

/// All the lines that head a file count as one.
pub struct DiffLines {
    text: String,
    lines: Vec<DiffLine>,
}

struct DiffLine {
    range: Range<usize>,
    /// The line that heads its file.
    heading: Option<u32>,
    /// In the new file, or in the old one if it was removed. 0 if it has none, or that is unknown.
    number: u32,
}

impl DiffLines {
    pub fn new(text: String) -> Self {
        let (mut lines, mut at) = (Vec::<DiffLine>::new(), 0);
        let (mut heading, mut is_in_heading, mut next) = (None, false, None);
        for whole in text.split_inclusive('\n') {
            let range = at..at + whole.strip_suffix('\n').unwrap_or(whole).len();
            at += whole.len();
            if whole.starts_with(FILE_START) {
                (heading, is_in_heading, next) = (Some(lines.len() as u32), true, None);
            } else if whole.starts_with("@@") {
                (is_in_heading, next) = (false, first_numbers(whole));
            } else if let Some(last) = lines.last_mut().filter(|_| is_in_heading) {
                last.range.end = range.end;
                continue;
            }
            let take = |number: &mut u32| std::mem::replace(number, number.saturating_add(1));
            let number = match (&mut next, whole.as_bytes()[0]) {
                (Some((old, _)), b'-') => take(old),
                (Some((_, new)), b'+') => take(new),
                (Some((old, new)), b' ') => {
                    take(old);
                    take(new)
                }
                _ => 0,
            };
            lines.push(DiffLine { range, heading, number });
        }
        Self { text, lines }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn count(&self) -> usize {
        self.lines.len()
    }

    pub(super) fn line(&self, index: usize) -> &str {
        &self.text[self.lines[index].range.clone()]
    }

    pub(super) fn number(&self, index: usize) -> Option<u32> {
        Some(self.lines[index].number).filter(|number| *number > 0)
    }

    /// The line that heads the file of this one.
    pub(super) fn heading(&self, index: usize) -> Option<usize> {
        Some(self.lines.get(index)?.heading? as usize)
    }

    pub(super) fn path(&self, index: usize) -> Option<&str> {
        Some(path(self.line(self.heading(index)?)))
    }

    /// Every file but one at the very start comes after a blank row.
    pub fn rows(&self, index: usize, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let line = self.line(index);
        if self.heading(index) != Some(index) {
            return row(line, width, theme);
        }
        let has = |mark| line.split('\n').any(|it| it.starts_with(mark));
        let fate = match () {
            () if has("new file mode") => "  created",
            () if has("deleted file mode") => "  deleted",
            () => "",
        };
        let name = theme.span(Role::Strong, escape_line(path(line)));
        let mut rows = Vec::from_iter((index > 0).then(Line::default));
        rows.extend(fit::wrap(vec![name, theme.span(Role::Muted, fate)], width));
        let is_said = |note: &&str| {
            note.starts_with("--- ")
                || note.starts_with("+++ ")
                || note.ends_with("file mode 100644")
        };
        let notes = line.split('\n').skip(1).filter(|note| !is_said(note));
        rows.extend(notes.flat_map(|note| row(note, width, theme)));
        rows
    }
}

/// From `@@ -3,2 +4,2 @@`.
fn first_numbers(hunk: &str) -> Option<(u32, u32)> {
    let mut words = hunk.split(' ').skip(1);
    let mut number = |sign| words.next()?.strip_prefix(sign)?.split(',').next()?.parse().ok();
    number('-').zip(number('+'))
}

/// From `diff --git a/PATH b/PATH`, where the path may hold anything.
fn path(heading: &str) -> &str {
    let both = &heading.split('\n').next().unwrap_or(heading)[FILE_START.len()..];
    both.get(both.len() / 2..).and_then(|second| second.strip_prefix(" b/")).unwrap_or(both)
}

/// A long line goes on under its text, so that the first column holds only true signs.
fn row(line: &str, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let (role, sign, text) = match line.split_at_checked(1) {
        Some(("+", text)) => (Role::DiffAdded, "+ ", text),
        Some(("-", text)) => (Role::DiffRemoved, "- ", text),
        Some((" ", text)) => (Role::Muted, "  ", text),
        Some(("@", _)) => (Role::DiffHunk, "", line),
        _ => (Role::Text, "", line),
    };
    let text = theme.span(role, escape_line(&text.replace('\t', "    ")));
    fit::hanging_indent(theme.span(role, sign), vec![text], width)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn shown(diff: &str) -> Vec<String> {
        thread_local!(static THEME: Theme = Theme::default());
        let diff = DiffLines::new(diff.into());
        let rows = (0..diff.count()).flat_map(|at| THEME.with(|theme| diff.rows(at, 20, theme)));
        rows.map(|row| row.to_string()).collect()
    }

    #[test]
    fn each_file_gets_a_heading_and_a_changed_line_end_shows() {
        let diff = "diff --git a/new b/new\nnew file mode 100644\n--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+a\n\
            diff --git a/old b/old\n--- a/old\n+++ b/old\n@@ -1 +1 @@\n--- b\n+-- b\r\n";
        let wanted =
            ["new  created", "@@ -0,0 +1 @@", "+ a", "", "old", "@@ -1 +1 @@", "- -- b", "+ -- b␍"];
        assert_eq!(shown(diff), wanted);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_is_shown_harmlessly(diff in "(diff --git |--- |\\+\\+\\+ |@@| -1 \\+4294967295|\n|[-+ ]|.){0,30}") {
            prop_assert!(!shown(&diff).concat().contains(char::is_control));
        }
    }
}
