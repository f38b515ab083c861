//! A unified diff as styled rows, in a pager.

use std::ops::Range;
use std::rc::Rc;

use ratatui::text::Line;
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};

use crate::dialogs::Pager;
use crate::fit;

const FILE_START: &str = "diff --git ";

const PART_BYTES: usize = 16 << 10;

/// `warning` stands above the diff.
pub fn pager(title: String, warning: Option<&'static str>, diff: String) -> Pager {
    let diff: Rc<str> = diff.into();
    let (parts, shown) = (parts(&diff), diff.clone());
    let pager = Pager::in_parts(title, parts.len(), move |index, width, theme| {
        let warning = warning.filter(|_| index == 0);
        let mut rows =
            warning.map_or(Vec::new(), |it| fit::paragraph(Role::Warning, it, width, theme));
        rows.extend(render(&shown[parts[index].clone()], width, theme));
        if index == 0 && rows.first() == Some(&Line::default()) {
            rows.remove(0);
        }
        rows
    });
    pager.widened_to(124).copying(move || diff.to_string())
}

/// At least one. None begins within the lines that head a file.
fn parts(diff: &str) -> Vec<Range<usize>> {
    let (mut parts, mut start, mut at, mut is_in_hunk) = (Vec::new(), 0, 0, false);
    for line in diff.split_inclusive('\n') {
        let begins_file = line.starts_with(FILE_START);
        if (is_in_hunk || begins_file) && at - start >= PART_BYTES {
            parts.push(std::mem::replace(&mut start, at)..at);
        }
        is_in_hunk = !begins_file && (is_in_hunk || line.starts_with("@@"));
        at += line.len();
    }
    parts.push(start..at);
    parts
}

/// Each file comes after a blank row.
fn render(diff: &str, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let lines: Vec<&str> = diff.split_terminator('\n').collect();
    let files = lines.chunk_by(|_, next| !next.starts_with(FILE_START));
    let rows = |lines: &[&str]| match lines[0].starts_with(FILE_START) {
        true => [vec![Line::default()], file(lines, width, theme)].concat(),
        false => lines.iter().flat_map(|line| row(line, width, theme)).collect(),
    };
    files.flat_map(rows).collect()
}

fn file(lines: &[&str], width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let (preamble, hunks) =
        lines.split_at(lines.iter().position(|line| line.starts_with("@@")).unwrap_or(lines.len()));
    let (mut rows, notes) = match preamble {
        [_, notes @ .., old, new]
            if let (Some(old), Some(new)) =
                (old.strip_prefix("--- "), new.strip_prefix("+++ ")) =>
        {
            (heading(old, new, width, theme), notes)
        }
        // A file with no lines to show, such as a binary one.
        _ => (Vec::new(), preamble),
    };
    let notes = notes.iter().filter(|note| hunks.is_empty() || !note.ends_with("file mode 100644"));
    rows.extend(notes.chain(hunks).flat_map(|line| row(line, width, theme)));
    rows
}

fn heading(old: &str, new: &str, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let (path, fate) = match (old, new) {
        ("/dev/null", new) => (new.strip_prefix("b/").unwrap_or(new), "  created"),
        (old, "/dev/null") => (old.strip_prefix("a/").unwrap_or(old), "  deleted"),
        (_, new) => (new.strip_prefix("b/").unwrap_or(new), ""),
    };
    fit::wrap(
        vec![theme.span(Role::Strong, escape_line(path)), theme.span(Role::Muted, fate)],
        width,
    )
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
        THEME.with(|theme| render(diff, 20, theme)).iter().map(Line::to_string).collect()
    }

    #[test]
    fn each_file_gets_a_heading_and_a_changed_line_end_shows() {
        let diff = "diff --git a/new b/new\nnew file mode 100644\n--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+a\n\
            diff --git a/old b/old\n--- a/old\n+++ b/old\n@@ -1 +1 @@\n--- b\n+-- b\r\n";
        let wanted =
            ["new  created", "@@ -0,0 +1 @@", "+ a", "", "old", "@@ -1 +1 @@", "- -- b", "+ -- b␍"];
        assert_eq!(shown(diff)[1..], wanted);
    }

    #[test]
    fn the_parts_of_a_long_diff_look_as_the_whole_does() {
        let file = |lines| {
            format!(
                "diff --git a/f b/f\n--- a/f\n+++ b/f\n{}",
                "@@ -1 +1 @@\n--- a\n+++ b\n".repeat(lines)
            )
        };
        let diff = file(3_000) + &file(1).repeat(2_000);
        let rows: Vec<_> = parts(&diff).into_iter().flat_map(|part| shown(&diff[part])).collect();
        assert!(parts(&diff).len() > 9 && rows == shown(&diff));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_is_shown_harmlessly(diff in "(diff --git |--- |\\+\\+\\+ |@@|\n|[-+ ]|.){0,30}") {
            prop_assert!(!shown(&diff).concat().contains(char::is_control));
        }
    }
}
