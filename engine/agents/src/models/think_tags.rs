//! Finds the reasoning that a model writes into its answer, between tags such as `<think>`.
//!
//! Only reasoning that comes first counts. An answer that talks about such tags is left whole.

use serde::de::IgnoredAny;

use super::Step;

/// Some chat templates write the first of these openings themselves, so that only its end shows.
const TAGS: [(&str, &str); 8] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
];
const QUOTES: [char; 6] = ['`', '"', '\'', '“', '‘', '('];

/// The answer that follows any reasoning.
pub(crate) fn without_reasoning(text: &str) -> &str {
    split(text).map_or(text, |(_, answer)| answer)
}

/// The reasoning and the answer, if the text has both parts.
pub(super) fn split(text: &str) -> Option<(&str, &str)> {
    let (reasoning, mut answer) = split_opened(text).or_else(|| split_unopened(text))?;
    let mut reasoning = reasoning.trim();
    // A model may think twice, or follow an empty pair of tags with its real thoughts.
    while let Some((_, rest)) = split_opened(answer) {
        (reasoning, answer) = (text[..text.len() - rest.len()].trim(), rest);
    }
    Some((reasoning, answer.trim_start_matches(' ').trim_start_matches(['\r', '\n'])))
}

/// As [`split`], where the server has already sent reasoning apart, and so has read the template.
pub(super) fn split_opened(text: &str) -> Option<(&str, &str)> {
    let (inner, close) = opening(text)?;
    let (at, _) = inner.match_indices(close).find(|(at, _)| {
        let (before, after) = (&inner[..*at], &inner[at + close.len()..]);
        let is_quoted = before.ends_with(QUOTES) && after.starts_with(['`', '"', '\'', '”', ')']);
        let is_in_a_sentence = before.ends_with(' ') && before.contains('\n') && goes_on(after);
        !is_quoted && !is_in_a_sentence
    })?;
    let (reasoning, answer) = (&inner[..at], &inner[at + close.len()..]);
    let names_the_tags =
        reasoning.starts_with([' ', ',']) || !reasoning.contains(char::is_alphabetic);
    (!(names_the_tags && !reasoning.contains('\n') && goes_on(answer)))
        .then_some((reasoning, answer))
}

/// Whether it opens a tag, and is not a sentence about one. If it never closes, it is all reasoning.
pub(super) fn is_thinking(text: &str) -> bool {
    opening(text).is_some_and(|(inner, _)| !goes_on(inner))
}

/// What follows the opening tag, and the tag that would close it.
fn opening(text: &str) -> Option<(&str, &'static str)> {
    TAGS.iter().find_map(|(open, close)| Some((text.trim_start().strip_prefix(open)?, *close)))
}

fn split_unopened(text: &str) -> Option<(&str, &str)> {
    let (open, close) = TAGS[0];
    if !text.contains(close) || serde_json::from_str::<IgnoredAny>(text).is_ok() {
        return None;
    }
    // Only the first few are looked at, since each look reads all that is before it.
    text.match_indices(close).take(16).find_map(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + close.len()..]);
        let line = before.rsplit('\n').next().unwrap_or_default();
        let fences = before.lines().map(str::trim_start);
        let fences = fences.filter(|line| line.starts_with("```") || line.starts_with("~~~"));
        let is_code = fences.count() % 2 == 1 || line.matches('`').count() % 2 == 1;
        let is_paired = before.matches(open).count() > before.matches(close).count();
        let is_a_word = line.ends_with([' ', '\t']) && !line.trim_end().ends_with(['.', '!', '?']);
        let is_shown =
            before.ends_with(['`', '“', '(', '*', '>']) || before.trim_end().ends_with(':');
        let is_quoted = before.ends_with(QUOTES) && after.starts_with(QUOTES);
        let is_talk = is_code || is_paired || is_a_word || is_shown || is_quoted || goes_on(after);
        (!is_talk).then_some((before, after))
    })
}

/// Whether this is the rest of a sentence that has a tag as one of its words.
fn goes_on(after: &str) -> bool {
    let line = after.lines().next().unwrap_or_default();
    let is_lower_case = line.strip_prefix(' ').is_some_and(|it| it.starts_with(char::is_lowercase));
    line.starts_with(['.', ',', ';', ':', ')']) && !line.starts_with("...")
        || is_lower_case && line.split_whitespace().nth(1).is_some()
}

/// Sorts a text into reasoning and answer while it streams. [`split`] has the last word.
#[derive(Default)]
pub(super) enum Live {
    #[default]
    Start,
    /// This may yet become an opening tag.
    Held(String),
    /// The closing tag, and the last of the reasoning, where that tag may have begun.
    Thinking(&'static str, String),
    /// The blank lines after the closing tag.
    Closed,
    Answer,
}

impl Live {
    pub fn sort(&mut self, piece: &str) -> Vec<Step> {
        match std::mem::replace(self, Self::Answer) {
            Self::Answer => vec![Step::Text(piece.into())],
            Self::Start => self.begin(piece.into()),
            Self::Held(held) => self.begin(held + piece),
            Self::Thinking(close, tail) => {
                let (tail, mut steps) = (tail + piece, vec![Step::Reasoning(piece.into())]);
                if let Some((_, answer)) = tail.split_once(close) {
                    *self = Self::Closed;
                    steps.extend(self.sort(answer));
                } else {
                    let kept = tail.floor_char_boundary(tail.len().saturating_sub(close.len()));
                    *self = Self::Thinking(close, tail[kept..].into());
                }
                steps
            }
            Self::Closed if piece.trim().is_empty() => {
                *self = Self::Closed;
                vec![]
            }
            Self::Closed => vec![Step::Text(piece.trim_start().into())],
        }
    }

    fn begin(&mut self, text: String) -> Vec<Step> {
        if let Some((inner, close)) = opening(&text) {
            *self = Self::Thinking(close, String::new());
            self.sort(inner)
        } else if text.len() < 64 && TAGS.iter().any(|tag| tag.0.starts_with(text.trim_start())) {
            *self = Self::Held(text);
            vec![]
        } else {
            vec![Step::Text(text)]
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasoning_is_told_from_the_answer() {
        for text in [
            "<think>Nothing to add.</think>PASS",
            "<think>…</think> PASS",
            "<think> hmm </think> PASS",
            "\n<think>\r\nNothing to add.\r\n</think>\r\n\r\nPASS",
            "<think>\n\n</think>\n\n<think>Twice.</think>\nPASS",
            "<think>\nI end with `</think>`, or </think> as they say.\n</think>\nPASS",
            "<think>An odd ``` and a \"quote\"</think>PASS",
            "<thinking>Nothing.</thinking>\n\nPASS",
            "[THINK]Nothing.[/THINK]PASS",
            "Nothing to add.\n</think>\n\nPASS",
            "Nothing to add.</think>PASS",
            "Nothing to add. </think> PASS",
            "They ask about `</think>`.\n```\ncode\n```\n</think>\nPASS",
            "</think>\n\nPASS",
        ] {
            assert_eq!(without_reasoning(text), "PASS", "{text}");
        }
        let both = "<think>Hmm.</think>Strip `<think>` and `</think>`.";
        assert_eq!(split(both), Some(("Hmm.", "Strip `<think>` and `</think>`.")));
    }

    #[test]
    fn an_answer_about_the_tags_is_whole() {
        for text in [
            "Strip all between <think> and </think> first.",
            "It wraps it as <think>this</think>\nand goes on.",
            "It ends with </think>\nThen comes the answer.",
            "The tag `</think>` ends it.",
            "The tag \"</think>\" Ends it.",
            "It prints:\n</think>\nAnd no more.",
            "See\n```\nreasoning\n</think>\nanswer\n```",
            "See\n\n<think>\nreasoning\n</think>\n\nThat is the form.",
            "See\n\n    </think>\n\nThat is the end.",
            "<think> and </think> are its tags.",
            "<think>…</think> is how it marks reasoning.",
            "<think> tags hold its reasoning.",
            "</think> is the closing tag.",
            r#"{"tag": "a</think>b"}"#,
        ] {
            assert_eq!(without_reasoning(text), text);
        }
    }

    #[test]
    fn reasoning_is_not_streamed_as_text_wherever_the_pieces_end() {
        let text: Vec<_> = "\n<think>Früh < spät</think>\n\n<b>Yes</b>".chars().collect();
        for size in 1..text.len() {
            let mut live = Live::default();
            let steps = text.chunks(size).flat_map(|it| live.sort(&String::from_iter(it)));
            let shown =
                steps.filter_map(|it| if let Step::Text(it) = it { Some(it) } else { None });
            assert_eq!(shown.collect::<String>(), "<b>Yes</b>");
        }
    }
}
