//! The examples of the CommonMark specification, as messages.

use pulldown_cmark::Parser;
use pulldown_cmark::html::push_html;
use substrate_test_support::shared;
use substrate_themes::Theme;
use substrate_tui::{fit, markdown};
use substrate_turns::markdown::{Message, OPTIONS};

use crate::*;

fn examples() -> Vec<Value> {
    let all: Vec<Value> =
        serde_json::from_slice(&std::fs::read(shared("data/commonmark/spec.json")).unwrap())
            .unwrap();
    all.into_iter()
        .filter(|example| !example["markdown"].as_str().unwrap().trim().is_empty())
        .collect()
}

/// The ASCII letters and digits that a browser would show of this HTML.
fn letters_shown(html: &str) -> String {
    let outside = |text: &str, open, close| -> String {
        let mut parts = text.split(open);
        let first = parts.next().unwrap();
        std::iter::once(first)
            .chain(parts.map(|part: &str| part.split_once(close).map_or("", |(_, rest)| rest)))
            .collect()
    };
    outside(&outside(html, '<', '>'), '&', ';')
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .collect()
}

#[test]
#[ignore = "needs the CommonMark examples"]
fn needs_data_mending_diffs_formulas_and_tables_changes_no_example() {
    let mut changed = Vec::new();
    for example in examples() {
        let text = example["markdown"].as_str().unwrap();
        let (mut strict, mut ours) = (String::new(), String::new());
        push_html(&mut strict, Parser::new_ext(text, OPTIONS));
        push_html(&mut ours, Message::new(text).events(|_| None));
        changed.extend((ours != strict).then(|| text.to_owned()));
    }
    assert_eq!(changed, [""; 0]);
}

#[test]
#[ignore = "needs the CommonMark examples"]
fn needs_data_each_example_is_posted_and_keeps_its_words_within_three_widths() {
    let (project, theme) = (meeting(), Theme::default());
    let (reader, examples) = (seat(&project, "chair"), examples());
    assert!(examples.len() > 640);
    for (seq, example) in (2..).zip(&examples) {
        let sent = example["markdown"].as_str().unwrap();
        speak(&project, sent);
        let body = reader.entry(seq).unwrap().unwrap().body;
        assert_eq!(body, sent.trim_end());
        for width in [20, 80, 200] {
            let rows = markdown::render(&body, width, &theme);
            assert!(rows.iter().all(|row| fit::line_width(&row.spans) <= width), "{example}");
            let shown: String = rows.iter().map(ToString::to_string).collect();
            let mut letters = shown.chars();
            let wanted = letters_shown(example["html"].as_str().unwrap());
            assert!(!shown.trim().is_empty() && !shown.contains(char::is_control), "{example}");
            assert!(
                wanted.chars().all(|letter| letters.any(|shown| shown == letter)),
                "{example} gave {shown}"
            );
        }
    }

    for columns in [20, 80, 200] {
        let mut chair = join(&project, "chair", (columns, 300));
        let mut top = String::new();
        while !top.contains("opened the") {
            top = chair.text();
            let rows = top.lines().filter(|row| row.contains('▎'));
            assert!(
                rows.clone().count() > 0
                    && rows
                        .clone()
                        .all(|row| row.starts_with('│') && row.ends_with(['│', '┃', '╮', '╯'])),
                "{top}"
            );
            chair.press("pageup");
        }
    }
}
