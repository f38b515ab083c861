//! Cuts a long text into sections that can be rendered one by one, so that showing its end, or any
//! other part, costs no more than a short text does.
//!
//! Cuts are found by looking at lines, without parsing. They fall between blocks where they can. A
//! section that begins inside a code fence, a table or a diff opens it again, and a link finds its address in
//! any section.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Range;

use pulldown_cmark::Parser;
use substrate_turns::markdown::{OPTIONS, closes_fence, diff_as_code, fence, find_diffs};

/// A text of up to this many bytes is one section.
const WHOLE_BYTES: usize = 64 << 10;
/// A section ends at the first gap between blocks after this many bytes. Failing that, it ends at a
/// line's end after twice as many, and a longer line is broken.
const SECTION_BYTES: usize = 8 << 10;
const LONGEST_OPENING: usize = 4 << 10;

pub struct Sections {
    /// At least one. Together they hold all of the text.
    pub all: Vec<Section>,
    /// The addresses that the text defines, by their labels in lower case.
    addresses: OnceCell<HashMap<String, String>>,
}

impl Sections {
    pub fn of(text: &str) -> Self {
        Self { all: sections(text), addresses: OnceCell::new() }
    }

    /// For a label that its own section does not define. The first such label parses all of `text`.
    pub(super) fn address(&self, label: &str, text: &str) -> Option<String> {
        let addresses = self.addresses.get_or_init(|| {
            let may_define = self.all.len() > 1 && text.contains("]:");
            let parser = Parser::new_ext(if may_define { text } else { "" }, OPTIONS);
            let defined = parser.reference_definitions().iter();
            defined.map(|(label, link)| (label.to_lowercase(), link.dest.to_string())).collect()
        });
        addresses.get(&label.to_lowercase()).cloned()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Section {
    /// The line that opened its code fence, or the two that head its table.
    opening: Range<usize>,
    range: Range<usize>,
    /// Where the pasted diff ends, if it begins in the middle of one.
    diff_end: Option<usize>,
    /// A blank row belongs between it and the section before.
    pub follows_gap: bool,
}

impl Section {
    /// `text` is the one that was cut.
    pub fn markdown<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if let Some(end) = self.diff_end.map(|end| end.min(self.range.end)) {
            return (diff_as_code(&text[self.range.start..end]) + &text[end..self.range.end])
                .into();
        }
        match &text[self.opening.clone()] {
            "" => text[self.range.clone()].into(),
            opening => [opening, &text[self.range.clone()]].concat().into(),
        }
    }
}

/// The block that a line is in, with the lines that opened it.
enum Inside {
    Prose,
    Fence(Range<usize>),
    Table(Range<usize>),
}

fn sections(text: &str) -> Vec<Section> {
    let mut sections = vec![Section { range: 0..text.len(), ..Section::default() }];
    if text.len() <= WHOLE_BYTES {
        return sections;
    }
    let (mut inside, mut before) = (Inside::Prose, 0..0);
    let diffs = find_diffs(text);
    for line in lines(text) {
        let (words, last) = (&text[line.clone()], sections.last_mut().expect("there is a first"));
        let (opening, follows_gap) = match &inside {
            Inside::Prose => (0..0, text[before.clone()].trim_ascii().is_empty()),
            Inside::Fence(opening) | Inside::Table(opening) => (opening.clone(), false),
        };
        let begins_block = follows_gap && !words.starts_with(char::is_whitespace);
        let enough = if begins_block { SECTION_BYTES } else { 2 * SECTION_BYTES };
        if line.start - last.range.start >= enough && text.len() - line.start >= SECTION_BYTES {
            last.range.end = line.start;
            let opening = if opening.len() <= LONGEST_OPENING { opening } else { 0..0 };
            let diff = diffs.iter().find(|diff| diff.start < line.start && line.start < diff.end);
            let (diff_end, follows_gap) = (diff.map(|it| it.end), follows_gap && diff.is_none());
            sections.push(Section {
                opening,
                range: line.start..text.len(),
                diff_end,
                follows_gap,
            });
        }
        inside = match inside {
            Inside::Fence(opening) if closes_fence(&text[opening.clone()], words) => Inside::Prose,
            Inside::Fence(_) => inside,
            _ if fence(words).is_some() => Inside::Fence(line.clone()),
            Inside::Table(_) if words.trim_ascii().is_empty() => Inside::Prose,
            Inside::Prose if is_table_rule(words) && text[before.clone()].contains('|') => {
                Inside::Table(before.start..line.end)
            }
            _ => inside,
        };
        before = line;
    }
    sections
}

/// Each line with its end. A very long one comes in pieces, broken after a space where it has one.
fn lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = &text[start..];
        let near = &rest[..rest.floor_char_boundary(2 * SECTION_BYTES)];
        let space = || near.rfind(' ').filter(|_| near.len() < rest.len());
        let length = near.find('\n').or_else(space).map_or(near.len(), |at| at + 1);
        start += length;
        (length > 0).then(|| start - length..start)
    })
}

fn is_table_rule(line: &str) -> bool {
    line.bytes().all(|byte| b"|-: \r\n".contains(&byte)) && line.contains('-') && line.contains('|')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use ratatui::text::Line;
    use substrate_themes::Theme;

    use super::*;
    use crate::markdown::{Highlighter, render};

    fn plain(rows: Vec<Line>) -> Vec<String> {
        rows.iter().map(|row| row.to_string().trim_end().to_owned()).collect()
    }

    fn rows_by_section(text: &str) -> Vec<String> {
        let (sections, highlighter, theme) =
            (Sections::of(text), Highlighter::new(|| {}), Theme::default());
        assert!(sections.all.len() > 3);
        let shown = |(index, section): (usize, &Section)| {
            let rows = plain(highlighter.render(text, (&sections, index), 60, &theme));
            section.follows_gap.then(String::new).into_iter().chain(rows)
        };
        sections.all.iter().enumerate().flat_map(shown).collect()
    }

    #[test]
    fn sections_look_as_the_whole_does() {
        let numbered: String = (1..9_000).map(|number| format!("{number}. item\n")).collect();
        for text in [
            "## Part\n\nSome *words*.\n\n```sh\n# no heading\n\nls\n```\n\n- a\n\n  b\n\n"
                .repeat(2_000),
            format!("````md\n{}````\n*after*", "# no heading\n```\n\n".repeat(6_000)),
            "*one* line\r\n".repeat(9_000),
            "> quoted\n".repeat(9_000),
            format!("@@ -0,0 +1,9000 @@\n{}\n*after*", "+ *added*\n".repeat(9_000)),
            numbered,
            format!(
                "[a]: /first\n\n{}[The  LOGS]: /last\n",
                "See [the logs], [it][A], [x].\n\n".repeat(3_000)
            ),
        ] {
            assert!(
                rows_by_section(&text) == plain(render(&text, 60, &Theme::default())),
                "{}",
                &text[..40]
            );
        }
    }

    #[test]
    fn each_section_of_a_table_has_its_heading() {
        let text = format!("| Who | Share |\n|---|--:|\n{}", "| app | 2% |\n".repeat(9_000));
        let rows = rows_by_section(&text);
        let count = |wanted: &str| rows.iter().filter(|row| *row == wanted).count();
        assert_eq!((count("app │    2%"), count("Who │ Share")), (9_000, sections(&text).len()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

        #[test]
        fn sections_are_short_and_hold_all_of_any_text(
            piece in "(\n|\n\n|```|~~~|\\|a\\|\n\\|-\\|\n|[|` -]|日本|.){1,12}",
        ) {
            let text = piece.repeat(2 * WHOLE_BYTES / piece.len());
            let sections = sections(&text);
            prop_assert!(sections.iter().all(|it| it.markdown(&text).len() < WHOLE_BYTES));
            prop_assert!(sections.iter().map(|it| &text[it.range.clone()]).collect::<String>() == text);
        }
    }
}
