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

    use substrate_themes::Role;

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
    fn a_pasted_diff_keeps_its_signs_its_indentation_and_its_colours() {
        let hunk = "@@ -1,5 +1,5 @@ def f():\n ```\n\n-    x = *a*\n+    x = __b__\n # end\n y\n";
        let git = "diff --git a/f b/f\nindex 1..2 100644\n--- a/f\n+++ b/f\n";
        for diff in [&format!("{git}{hunk}{git}{hunk}"), hunk, "-    old()\n+    new()\n"] {
            let code: String =
                diff.lines().map(|it| format!(" {it}").trim_end().to_owned() + "\n").collect();
            let text = format!("*See*:\n{diff}\n- safe?");
            assert_eq!(shown(&text, 60), format!("See:\n\n{code}\n• safe?\n"));
            assert_eq!(shown(&text.replace('\n', "\r\n"), 60), shown(&text, 60));
            assert_eq!(shown(&format!("````\n{diff}````"), 60), code);
        }
        let theme = Theme::default();
        let added = render("@@ -0,0 +1 @@\n+a", 20, &theme).remove(1).spans.remove(1);
        assert_eq!(added.style.fg, theme.style(Role::DiffAdded).fg);
        assert_eq!(shown("- con\n+ pro", 20), "• con\n\n• pro\n");
    }

    #[test]
    fn a_formula_loses_no_character() {
        for text in [
            "$2*3*4$",
            r"so $a_{i}*b_{j}* \{c\}$, or $ \{x\} $.",
            r"\(a*b*c\) and \[x_1 \, y^{*} <z> \\ _w_\]",
            "$$\na *b* c\n- d\n=\n$$",
            "\\begin{align*}\na &= b \\\\\n+ c\n\\end{align*}",
            "2*3*4 = 24",
            "V=w*h*d",
            "(a+b)*(c+d)*(e+f)",
            "x**2 + y**2",
            "about ~5~ or so",
        ] {
            assert_eq!(shown(text, 60), format!("{text}\n"));
        }
        let prose = r"**$5** or **$6**, *$HOME* and *$PATH*, `$a*b*$`, \[1\], un**believ**able";
        assert_eq!(shown(prose, 80), "$5 or $6, $HOME and $PATH, $a*b*$, [1], unbelievable\n");
    }

    #[test]
    fn a_row_with_too_many_cells_loses_no_text() {
        for (row, wanted) in [
            ("| `int | None` | do not merge |", "int | None │ do not merge"),
            ("| a | b | c | d |", "a │ b | c | d"),
            ("`a|b` | `c||d` | e", "a|b │ c||d | e"),
            (r"| `a \| b` | $|x|$ |", "a | b │ $|x|$"),
        ] {
            for margin in ["", "> "] {
                let table = shown(&format!("{margin}| T | N |\n{margin}|-|-|\n{margin}{row}"), 60);
                assert!(table.ends_with(&format!("{wanted}\n")), "{table}");
            }
        }
    }

    #[test]
    fn bold_needs_no_spaces_in_chinese_japanese_or_korean() {
        let theme = Theme::default();
        let bold = theme.style(Role::Text).patch(theme.style(Role::Bold));
        for (text, wanted) in [
            ("**注意：**请先备份。", "注意："),
            ("**注意：**请先**备份**，**再**说", "注意：备份再"),
            ("これは**「重要」**です", "「重要」"),
            ("**백업(backup)**을 하세요", "백업(backup)"),
            ("**注意：**Redis", "注意："),
        ] {
            let row = render(text, 60, &theme).remove(0);
            let spans = row.spans.iter().filter(|span| span.style == bold);
            assert_eq!(spans.map(|span| &*span.content).collect::<String>(), wanted);
            assert_eq!(row.to_string(), text.replace('*', ""));
        }
    }

    #[test]
    fn deep_nesting_leaves_room_for_the_text() {
        assert!(shown(&format!("{} deep", ">".repeat(50_000)), 20).contains("deep"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_fits_its_width(
            text in "(\n|\n\n|> |- |1\\. |```|\\|a\\|b\\|\n\\|-\\|-\\|\n|@@ -1,2 \\+1 @@|[-+$~：\\\\|*_`#\\[\\]()<>!\t ]|日本|👩‍💻|word|.){0,60}",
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
