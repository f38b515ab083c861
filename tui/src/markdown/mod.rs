//! CommonMark, with tables and task lists, as styled rows of a given width.
//!
//! No row is wider than asked, and no control character gets through. A line break within a
//! paragraph stays a line break, as people expect of a message.

mod ansi;
mod blocks;
mod highlight;
mod sections;
mod table;

pub use ansi::to_ansi;
pub(crate) use highlight::Highlighter;
use ratatui::text::Line;
pub(crate) use sections::Sections;
use substrate_themes::Theme;

/// Leaves code unhighlighted, so it never waits. `Highlighter::render` adds the colours.
pub fn render(markdown: &str, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    blocks::render(markdown, width, theme, &|_, _| None, &|_| None)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::fit;

    fn shown(markdown: &str, width: usize) -> String {
        let rows = render(markdown, width, &Theme::default());
        rows.iter().map(|row| row.to_string().trim_end().to_owned() + "\n").collect()
    }

    const SAMPLE: &str = "# Plan\n\nTwo *clients* still send `XML`, see [the logs](http://x.test/l).\n\
        Second line ![chart](c.png) <b>raw</b>\n\n\
        9. first\n10. second, which is long enough to wrap\n    - [x] done\n    - [ ] open\n\n\
        > quoted\n>\n> - item\n\n---\n\n```rust\nfn main() {\n\tlet answer = 42;\n}\n```\n\n\
        | Client | Share of traffic |\n|---|--:|\n| billing-sync | 2% |\n| the mobile app before 4.2 | 1% |\n";

    #[test]
    fn every_kind_of_block_has_its_look() {
        insta::assert_snapshot!([60, 32, 14].map(|width| shown(SAMPLE, width)).join("=====\n"));
    }

    #[test]
    fn an_escape_is_harmless_even_when_written_as_an_entity() {
        assert_eq!(shown("a\x1b[2J &#27;[2J &#x202e;", 40), "a␛[2J ␛[2J \u{fffd}\n");
    }

    #[test]
    fn text_that_markdown_would_hide_is_shown() {
        assert_eq!(shown("[a]: /url", 40), "[a]: /url\n");
        assert_eq!(shown("<!-- approve -->", 40), "<!-- approve -->\n");
    }

    #[test]
    fn deep_nesting_leaves_room_for_the_text() {
        assert!(shown(&format!("{} deep", ">".repeat(50_000)), 20).contains("deep"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_fits_its_width(
            text in "(\n|\n\n|> |- |1\\. |```|\\|a\\|b\\|\n\\|-\\|-\\|\n|[|*_`#\\[\\]()<>!\t ]|日本|👩‍💻|word|.){0,60}",
            width in 4usize..60,
        ) {
            thread_local!(static THEME: Theme = Theme::default());
            for row in THEME.with(|theme| render(&text, width, theme)) {
                prop_assert!(fit::line_width(&row.spans) <= width, "{row}");
                prop_assert!(!row.to_string().contains(char::is_control));
            }
        }
    }
}
