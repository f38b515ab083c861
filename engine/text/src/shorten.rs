//! Text of a bounded length, for messages and rows. An ellipsis marks what was left out.

/// On one line, and at most `limit` characters long.
pub fn shortened(text: &str, limit: usize) -> String {
    let spaced =
        text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    cut(&spaced.take(limit + 1).collect::<String>(), limit)
}

/// At most `limit` characters long, with its line breaks.
pub fn cut(text: &str, limit: usize) -> String {
    match text.chars().nth(limit) {
        Some(_) => text.chars().take(limit.saturating_sub(1)).chain(['…']).collect(),
        None => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ellipsis_counts_toward_the_limit() {
        assert_eq!(shortened(" é\n\n b ", 3), "é b");
        assert_eq!(shortened("é b c", 3), "é …");
        assert_eq!(cut("a\nb c", 4), "a\nb…");
    }
}
