//! The Markdown renderer, on parts of this manual.

use std::collections::BTreeMap;

use pulldown_cmark::{Event, Options, Parser};
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use substrate_themes::Theme;
use substrate_tui::{fit, markdown};
use substrate_turns::markdown::{diff_as_code, find_diffs};

use super::{fuzz, mutate, read, samples};

const EVERY_BLOCK: &str = "# Plan\n\nTwo *clients* ~~still~~ **send** `XML`, [logs][l] <b>raw</b> ![c](c.png)\n\n\
    9. first 日本語\n10. second\n    - [x] done\n    - [ ] open\n\n> quoted\n>\n> - item\n>   ```\n>   code\n\n---\n\n\
    ```rust\nfn main() {\n\tlet answer = 42;\n}\n```\n\n| 客 | Share |\n|:-:|--:|\n| 👩‍💻 sync | 2% |\n| | `x` |\n\n\
    [l]: http://x.test/l\n\n<div>\n&#27; &amp;\n</div>\n\n\
    $a*b*c$ \\(x_1\\) **注意：**请\n\n| a |\n|-|\n| `b|c` | d |\n\n--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n-a\n+b\n\n";

fn letters(text: &str) -> BTreeMap<char, usize> {
    let mut counts = BTreeMap::new();
    text.chars().filter(|c| c.is_alphanumeric()).for_each(|c| *counts.entry(c).or_default() += 1);
    counts
}

#[test]
fn any_text_fits_its_width_and_loses_no_letter() {
    let (theme, pages) = (Theme::default(), samples("docs", ".md"));
    let pages: Vec<_> = pages.iter().map(read).collect();
    let make = |random: &mut StdRng| {
        let blocks: Vec<_> = pages.choose(random).unwrap().split_inclusive("\n\n").collect();
        let part = blocks.choose(random).unwrap().split_inclusive('\n').take(8).collect::<String>();
        let source = if random.random() { &part } else { EVERY_BLOCK };
        let once = mutate::text(random, source);
        let most = 8 << random.random_range(0..5);
        (mutate::text(random, &once), random.random_range(4..most))
    };
    fuzz("Markdown renderer", (500, 100.0), make, |(text, width)| {
        let rows = markdown::render(text, *width, &theme);
        let mut shown = String::new();
        for row in &rows {
            assert!(fit::line_width(&row.spans) <= *width, "too wide: {row}");
            shown += &row.to_string();
        }
        assert!(!shown.contains(char::is_control));
        assert!(rows.len() <= 2 * text.len() + 8, "{} rows", rows.len());

        let options =
            Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH;
        // A pasted diff ends its paragraph, so the line after it can be a list or a link's definition.
        let (mut fenced, mut said) = (text.clone(), String::new());
        for diff in find_diffs(text).into_iter().rev() {
            fenced.replace_range(diff.clone(), &diff_as_code(&text[diff]));
        }
        for event in Parser::new_ext(&fenced, options) {
            match event {
                Event::Text(it) | Event::Code(it) | Event::Html(it) => said += &it,
                _ => {}
            }
        }
        let shown = letters(&shown);
        let lost = letters(&said).into_iter().find(|(c, count)| shown.get(c) < Some(count));
        assert_eq!(lost, None);
        true
    });
}
