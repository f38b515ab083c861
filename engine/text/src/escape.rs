//! Replaces the characters that would command a terminal, or reorder its text, with visible ones.

use std::borrow::Cow;

/// Keeps line breaks and tabs.
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    replace(text, |c| if matches!(c, '\n' | '\t') { None } else { stand_in(c) })
}

/// For titles and table cells: line breaks and tabs become spaces.
pub fn escape_line(text: &str) -> Cow<'_, str> {
    replace(text, |c| if matches!(c, '\n' | '\t') { Some(' ') } else { stand_in(c) })
}

fn replace(text: &str, with: impl Fn(char) -> Option<char>) -> Cow<'_, str> {
    // Without an early exit, this looks at many bytes at once.
    let is_printable_ascii = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    if is_printable_ascii || text.chars().all(|c| with(c).is_none()) {
        return text.into();
    }
    text.chars().map(|c| with(c).unwrap_or(c)).collect()
}

#[inline]
fn stand_in(c: char) -> Option<char> {
    match c {
        // Unicode's Control Pictures block mirrors the C0 range.
        '\0'..='\x1f' => char::from_u32(0x2400 + c as u32),
        '\x7f' => Some('␡'),
        '\u{80}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => Some('\u{fffd}'),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_bidi_overrides_become_visible() {
        assert_eq!(escape_controls("a\x1b[2J\u{9b}\u{202e}\n\tb"), "a␛[2J\u{fffd}\u{fffd}\n\tb");
        assert_eq!(escape_line("a\nb 👩‍💻"), "a b 👩‍💻");
    }
}
