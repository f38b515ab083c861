//! A unified diff as styled rows.

use ratatui::text::Line;
use substrate_text::harmless_line;
use substrate_themes::{Role, Theme};

use crate::fit;

const FILE_START: &str = "diff --git ";

pub fn render(diff: &str, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let lines: Vec<&str> = diff.split_terminator('\n').collect();
    let files = lines.chunk_by(|_, next| !next.starts_with(FILE_START));
    let rows = files.flat_map(|lines| [vec![Line::default()], file(lines, width, theme)]);
    rows.flatten().skip(1).collect()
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
        vec![theme.span(Role::Strong, harmless_line(path)), theme.span(Role::Muted, fate)],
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
    let text = theme.span(role, harmless_line(&text.replace('\t', "    ")));
    fit::hang(theme.span(role, sign), vec![text], width)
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
        assert_eq!(shown(diff), wanted);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_is_shown_harmlessly(diff in "(diff --git |--- |\\+\\+\\+ |@@|\n|[-+ ]|.){0,30}") {
            prop_assert!(!shown(&diff).concat().contains(char::is_control));
        }
    }
}
