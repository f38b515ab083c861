//! Keeps a formula as it was written. As Markdown, `$2*3*4$` would lose its asterisks, and
//! `\(\{x\}\)` its backslashes.

use super::{Edit, Verbatim};

/// The end of a formula is looked for within so many bytes.
const LONGEST_INLINE: usize = 500;
const LONGEST_DISPLAY: usize = 4_000;

pub(super) fn edits(text: &str) -> Vec<Edit> {
    if !["$", "\\(", "\\[", "\\begin{"].iter().any(|opening| text.contains(opening)) {
        return Vec::new();
    }
    let (verbatim, mut edits, mut at) = (Verbatim::of(text), Vec::new(), 0);
    while let Some(start) = text[at..].find(['$', '\\']).map(|found| at + found) {
        let length = (!verbatim.contains(start)).then(|| length_of(&text[start..])).flatten();
        match length.map(|length| start + length).filter(|end| !verbatim.contains(end - 1)) {
            Some(end) => {
                edits.push((start..end, escaped(&text[start..end])));
                at = end;
            }
            // What a backslash escapes opens nothing.
            None if ["\\\\", "\\$"].iter().any(|it| text[start..].starts_with(it)) => {
                at = start + 2
            }
            None => at = start + 1,
        }
    }
    edits
}

/// Of the formula that `text` begins with, if it does.
fn length_of(text: &str) -> Option<usize> {
    let between = |opening: &str, closing: &str, longest| {
        let rest = text.strip_prefix(opening)?;
        let inside = &rest[..rest[..rest.floor_char_boundary(longest)].find(closing)?];
        let leaves_paragraph = inside.contains("\n\n") || inside.contains("\n\r\n");
        let is_whole = !inside.contains('`') && !leaves_paragraph;
        (is_whole && inside.contains(char::is_alphanumeric))
            .then_some((inside, opening.len() + inside.len() + closing.len()))
    };
    // Otherwise the brackets were escaped to keep them from making a link.
    let has_sign = |(inside, _): &(&str, _)| inside.contains(|c| "\\^_=*+{<>/".contains(c));
    let found = between("$$", "$$", LONGEST_DISPLAY)
        .or_else(|| between("\\(", "\\)", LONGEST_INLINE))
        .or_else(|| between("\\[", "\\]", LONGEST_DISPLAY).filter(has_sign))
        .or_else(|| {
            let name = text.strip_prefix("\\begin{")?;
            let name = &name[..name[..name.floor_char_boundary(32)].find('}')?];
            between("\\begin{", &format!("\\end{{{name}}}"), LONGEST_DISPLAY)
        })
        .or_else(|| {
            let found = between("$", "$", LONGEST_INLINE);
            found.filter(|(inside, length)| is_between_dollars(inside, &text[*length..]))
        });
    found.map(|(_, length)| length)
}

/// Tells `$x$` from two prices, as in `$5 or $6`, and from two variables of a shell.
fn is_between_dollars(inside: &str, after: &str) -> bool {
    let is_tight = inside.trim() == inside;
    let is_padded = inside.starts_with(' ') && inside.ends_with(' ') && inside.contains('\\');
    (is_tight || is_padded)
        && !inside.contains('\n')
        && !after.starts_with(|c: char| c.is_ascii_alphanumeric() || matches!(c, '{' | '('))
}

/// The marks of a quotation that the formula stands in are left alone.
fn escaped(formula: &str) -> String {
    let (mut escaped, mut is_margin) = (String::new(), false);
    for c in formula.chars() {
        is_margin = c == '\n' || is_margin && matches!(c, '>' | ' ');
        if c.is_ascii_punctuation() && !is_margin {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
