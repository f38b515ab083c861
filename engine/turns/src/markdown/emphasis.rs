//! Where CommonMark's rules for emphasis go against what the writer meant.

use std::ops::Range;

use pulldown_cmark::{Event, Tag, TagEnd};

use super::{Edit, Verbatim};

/// It shows as nothing, and is neither a space nor punctuation to the parser.
const WORD_JOINER: &str = "\u{2060}";

/// `**注意：**请` is not bold, as marks between punctuation and a letter can't close, and these
/// scripts put no space there. A joiner parts the marks from the punctuation.
pub(super) fn cjk_edits(text: &str) -> Vec<Edit> {
    if text.is_ascii() || !text.contains(['*', '~']) || !text.contains(is_cjk) {
        return Vec::new();
    }
    let (verbatim, mut edits, mut end) = (Verbatim::of(text), Vec::new(), 0);
    let is_punctuation = |c: char| !c.is_alphanumeric() && !c.is_whitespace() && c != '\\';
    while let Some(start) = text[end..].find(['*', '~']).map(|found| end + found) {
        end = text.len() - text[start..].trim_start_matches(&text[start..=start]).len();
        let around = text[..start].chars().next_back().zip(text[end..].chars().next());
        let place = match around.filter(|(before, after)| is_cjk(*before) || is_cjk(*after)) {
            Some((before, after)) if is_punctuation(before) && after.is_alphanumeric() => start,
            Some((before, after)) if before.is_alphanumeric() && is_punctuation(after) => end,
            _ => continue,
        };
        edits.extend((!verbatim.contains(start)).then(|| (place..place, WORD_JOINER.into())));
    }
    edits
}

/// The letters and the punctuation of Chinese, Japanese and Korean.
fn is_cjk(c: char) -> bool {
    matches!(c, '\u{1100}'..='\u{11ff}' | '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}'
        | '\u{f900}'..='\u{faff}' | '\u{fe30}'..='\u{fe4f}' | '\u{ff00}'..='\u{ffef}'
        | '\u{20000}'..='\u{3ffff}')
}

/// Takes the joiners out again, and shows as text the marks that are arithmetic.
pub(super) fn as_meant<'a>(event: Event<'a>, range: Range<usize>, text: &'a str) -> Event<'a> {
    let marks = match &event {
        Event::Text(it) if it.contains(WORD_JOINER) => {
            return Event::Text(it.replace(WORD_JOINER, "").into());
        }
        Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => "*",
        Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => "**",
        // One tilde means "about" or "to" far more often than that something is struck out.
        Event::Start(Tag::Strikethrough) | Event::End(TagEnd::Strikethrough)
            if !text[range.clone()].starts_with("~~") =>
        {
            return Event::Text("~".into());
        }
        _ => return event,
    };
    if are_operators(marks, range, text) { Event::Text(marks.into()) } else { event }
}

/// Whether the marks at both ends of `range` stand between operands, as in `is w*h*d` and
/// `x**2 + y**2`. CommonMark's own examples prescribe emphasis for such a word alone on its line.
fn are_operators(marks: &str, range: Range<usize>, text: &str) -> bool {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    let Some(inside) = text[range].strip_prefix(marks).and_then(|it| it.strip_suffix(marks)) else {
        return false;
    };
    let ends =
        |it: &str| it.ends_with(|c: char| c.is_ascii_alphanumeric() || matches!(c, ')' | ']'));
    let begins = |it: &str| it.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '(');
    let is_syllable = marks == "**" && inside.len() > 1 && inside.chars().all(char::is_alphabetic);
    let has_company = || {
        let (left, right) = (before.rfind([' ', '\n', '=']), after.find([' ', '\n', '=']));
        left.is_some_and(|at| !before[at..].starts_with('\n'))
            || right.is_some_and(|at| !after[at..].starts_with('\n'))
            || !inside.chars().all(char::is_alphanumeric)
    };
    ends(before) && begins(inside) && ends(inside) && begins(after) && !is_syllable && has_company()
}
