//! Finds the names of a poll's options, or of seats, in text that a model has dressed up.

use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

/// What a model may put before a name, and after it, without meaning anything by it.
const OPENERS: &str = " *_`\"'“‘«「[(<@#✅";
const CLOSERS: &str = " *_`\"'”’»」])>.!。✅";
/// How much longer than a name its dressed form can be, apart from escapes.
const MOST_DRESSING: usize = 64;

pub(super) struct Choices<'a> {
    names: Vec<&'a str>,
    folded: Vec<String>,
    /// The most bytes that a dressed name can take.
    pub reach: usize,
}

/// A name within a folded text.
pub(super) struct Mention<'t> {
    pub choice: usize,
    pub before: &'t str,
    pub after: &'t str,
}

impl<'a> Choices<'a> {
    pub fn new(names: impl IntoIterator<Item = &'a str>) -> Self {
        let names: Vec<_> = names.into_iter().collect();
        let reach = names.iter().map(|name| name.len()).max().unwrap_or(0) * 3 + MOST_DRESSING;
        Self { folded: names.iter().map(|name| fold(name)).collect(), names, reach }
    }

    pub fn name(&self, choice: usize) -> &'a str {
        self.names[choice]
    }

    /// The one that this text is, with nothing but dressing around it.
    pub fn named(&self, text: &str) -> Option<usize> {
        let text = Some(text.trim()).filter(|text| text.len() <= self.reach)?;
        if let Some(exact) = self.names.iter().position(|name| *name == text) {
            return Some(exact);
        }
        let text = fold(text);
        // A name may itself hold such marks: `**A***` is `A*`, and `_id_` is `id` and not `_id`.
        let fit = |name: &String| {
            let fits = text.match_indices(name.as_str()).filter_map(|(at, _)| {
                let (before, after) = (&text[..at], &text[at + name.len()..]);
                let is_dressing = before.chars().all(|c| OPENERS.contains(c))
                    && after.chars().all(|c| CLOSERS.contains(c));
                let is_paired = |mark| before.matches(mark).count() == after.matches(mark).count();
                is_dressing.then(|| (['*', '_', '`'].into_iter().all(is_paired), name.len()))
            });
            fits.max()
        };
        let fits: Vec<_> = self.folded.iter().map(fit).collect();
        let best = fits.iter().flatten().max()?;
        let mut winners = (0..fits.len()).filter(|choice| fits[*choice].as_ref() == Some(best));
        winners.next().filter(|_| winners.next().is_none())
    }

    /// Wherever a name stands as a word of its own in a folded text, and not within a longer name.
    pub fn mentions<'t>(&self, text: &'t str) -> Vec<Mention<'t>> {
        let mut longest_first: Vec<_> = self.folded.iter().enumerate().collect();
        longest_first.sort_by_key(|(_, name)| std::cmp::Reverse(name.len()));
        let (mut mentions, mut is_taken) = (Vec::new(), vec![false; text.len()]);
        for (choice, name) in longest_first {
            for (at, _) in text.match_indices(name.as_str()) {
                let (before, after) = (&text[..at], &text[at + name.len()..]);
                let is_joined = before.ends_with(is_letter) && name.starts_with(is_letter)
                    || name.ends_with(is_letter) && after.starts_with(is_letter);
                if !is_joined && !is_taken[at] {
                    is_taken[at..at + name.len()].fill(true);
                    mentions.push(Mention { choice, before, after });
                }
            }
        }
        mentions
    }
}

/// Of a script that puts spaces between its words.
fn is_letter(c: char) -> bool {
    c.is_alphanumeric() && c < '\u{2E80}'
}

/// Without Markdown's escapes, case, full-width forms, or the typesetter's marks and spaces.
pub(super) fn fold(text: &str) -> String {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\+([[:punct:]])").expect("the pattern is valid"));
    let plain = |c| match c {
        '‐' | '‑' => '-',
        '’' => '\'',
        '\t' | '\u{a0}' | '\u{202f}' => ' ',
        '♯' => '#',
        '！'..='～' => char::from((c as u32 - 0xFEE0) as u8),
        other => other,
    };
    ESCAPE.replace_all(text, "$1").to_lowercase().nfc().map(plain).collect()
}
