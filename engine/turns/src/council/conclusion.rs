//! Finds an answer's `ANSWER: …` line, however Markdown dresses it.

use std::sync::LazyLock;

use regex::Regex;

/// A longer one is no conclusion, but more of the answer.
const MAX_CHARACTERS: usize = 1000;

/// In any letter case where it opens a line, and in capitals after a sentence.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    let opening =
        r#"^[\s#>+•-]*(?:(?:\*|\d+[.)])\s+)?([*_`"]*)(?i:(?:my )?(?:final |revised )?answer)"#;
    pattern(&format!(r"(?:{opening}|\s([*_`]*)ANSWER)([*_`]*)\s*[:：](.*)"))
});
/// The stars of `2**3` have no space before them.
static EMPHASIS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(^|[\s(])\*{2,3}([^\s*].*?)\*{2,3}($|[\s.,;:!)])"));
static FORMULA: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\\(?:boxed|text|textbf|mathbf)\{([^{}]*)\}"));

const WRAPPERS: [(&str, &str); 9] = [
    ("*", "*"),
    ("_", "_"),
    ("$", "$"),
    (r"\(", r"\)"),
    (r"\[", r"\]"),
    ("\"", "\""),
    ("'", "'"),
    ("“", "”"),
    ("«", "»"),
];

pub(super) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// The last such line, as plain text. One in a quotation or a code block counts only if it ends
/// the answer, since it may be someone else's.
pub fn conclusion_of(answer: &str) -> Option<String> {
    let mut in_code = false;
    let mut lines = Vec::new();
    for line in answer.lines().map(|line| line.trim().trim_start_matches('\u{feff}')) {
        let is_fence = ["```", "~~~"].iter().any(|it| line.starts_with(it) && !line.contains(':'));
        in_code ^= is_fence;
        if !is_fence && !line.is_empty() {
            lines.push((line, in_code || line.starts_with('>')));
        }
    }
    let conclusion = lines.iter().enumerate().rev().find_map(|(index, (line, is_quoted))| {
        let following = &lines[index + 1..];
        let stated = after_label(line).filter(|_| !is_quoted || following.is_empty())?;
        match (plain(stated), following) {
            (stated, [(below, _)]) if stated.is_empty() => Some(plain(below)),
            (stated, _) => Some(stated),
        }
    });
    conclusion.filter(|it| (1..=MAX_CHARACTERS).contains(&it.chars().count()))
}

/// Without the marks that close those before the label, wherever they stand.
fn after_label(line: &str) -> Option<&str> {
    let found = LABEL.captures(line)?;
    let opening = found.get(1).or(found.get(2)).map_or("", |it| it.as_str());
    let rest = found.get(4)?.as_str();
    if opening.is_empty() || !found[3].is_empty() {
        return Some(rest);
    }
    let closing: String = opening.chars().rev().collect();
    let at_end = || rest.trim_end_matches('.').strip_suffix(&closing);
    Some(rest.strip_prefix(&closing).or_else(at_end).unwrap_or(rest))
}

fn plain(stated: &str) -> String {
    let stated = stated.replace('`', "").replace(r"\$", "$").replace(r"\%", "%");
    let stated = EMPHASIS.replace_all(stated.trim(), "$1$2$3");
    let stated = FORMULA.replace_all(&stated, "$1");
    let mut text = stated.trim();
    loop {
        let bare = text.strip_suffix('.').filter(|it| !it.ends_with('.')).unwrap_or(text);
        // `__init__` is a name.
        let is_name = bare.starts_with("__") && bare.chars().all(|c| c == '_' || c.is_lowercase());
        let inner = WRAPPERS.iter().filter(|_| !is_name).find_map(|(open, close)| {
            let inner = bare.strip_prefix(open)?.strip_suffix(close)?;
            let is_one = !inner.trim_start_matches(open).trim_end_matches(close).contains(close);
            Some(inner.trim()).filter(|inner| is_one && !inner.is_empty())
        });
        match inner {
            Some(inner) => text = inner,
            None => return bare.trim_end().into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_line_is_read_however_it_is_dressed() {
        for line in [
            "ANSWER: 42",
            "answer:42.",
            "**ANSWER: 42**",
            "**ANSWER: 42**.",
            "**ANSWER:** 42",
            "**Answer**: **42**",
            "***ANSWER:*** _42_",
            "__ANSWER: 42__",
            "## Final Answer： `42`",
            "- ANSWER: \"42\"",
            "* `ANSWER: 42`",
            "> ANSWER: 42",
            "3. Answer: 42",
            "\"ANSWER: 42\"",
            "```\nANSWER: 42\n```",
            "ANSWER:\n\n**42**",
            "So it is even. ANSWER: 42",
            r"ANSWER: $\boxed{42}$",
            "ANSWER: 41\nNo, wait.\nANSWER: 42\r\n\r\n",
            "ANSWER: 42\n\nAsk if you want more.",
        ] {
            assert_eq!(conclusion_of(&format!("Why.\n\n{line}")).as_deref(), Some("42"), "{line}");
        }
    }

    #[test]
    fn marks_that_mean_something_stay() {
        for said in ["C#", "A*", "-5", "2**3**4", "__init__", "$5 or $6", "*.rs", "'a' or 'b'"] {
            for line in [format!("ANSWER: {said}"), format!("**ANSWER:** `{said}`")] {
                assert_eq!(conclusion_of(&line).as_deref(), Some(said), "{line}");
            }
        }
    }

    #[test]
    fn nothing_is_guessed() {
        for answer in [
            "The answer is 42.",
            "ANSWER:",
            "\"answer\": 42",
            "Answer:\nFirst, add them.\nThen halve it.",
            "The file says:\n```\nANSWER: yes\n```\nThat is a trick.",
            "> ANSWER: yes\n\nI doubt it.",
            &format!("ANSWER: {}", "x".repeat(MAX_CHARACTERS + 1)),
        ] {
            assert_eq!(conclusion_of(answer), None, "{answer}");
        }
    }

    proptest! {
        #[test]
        fn no_answer_panics(answer in "(ANSWER|answer|[:：*_`$\"“”é.> \n]|```){0,16}") {
            let conclusion = conclusion_of(&answer);
            prop_assert!(conclusion.is_none_or(|it| !it.is_empty() && !it.contains('\n')));
        }
    }
}
