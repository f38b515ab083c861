//! The entries that a text cites, as in `#12`.

use crate::Entry;

impl Entry {
    /// A reply starts with the number of an earlier entry.
    pub fn replies_to(&self) -> Option<u64> {
        let first = self.body.split_whitespace().take(2).find(|word| !word.starts_with('@'))?;
        cited(first).pop().filter(|seq| first.starts_with('#') && *seq < self.seq)
    }
}

/// In order, each once. `issue#11`, `#11th`, `page/#11` and `&#11;` cite nothing.
pub fn cited(text: &str) -> Vec<u64> {
    let is_joined = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let number = |(at, _): (usize, &str)| {
        let (before, after) = (&text[..at], &text[at + 1..]);
        let word = after.split(|c| !is_joined(c)).next()?;
        let is_apart = !before.ends_with(|c| is_joined(c) || matches!(c, '&' | '#'))
            && !before.strip_suffix('/').is_some_and(|it| it.ends_with(char::is_alphabetic));
        word.parse().ok().filter(|_| is_apart && !word.starts_with('0'))
    };
    let mut cites: Vec<u64> = text.match_indices('#').filter_map(number).collect();
    cites.sort_unstable();
    cites.dedup();
    cites
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_number_that_stands_apart_is_a_citation() {
        assert_eq!(cited("#12, (#3)\r\n见#7的话 **#3** #8/#9."), [3, 7, 8, 9, 12]);
        assert!(cited("issue#11 #11th page/#11 &#11; #007 # 5 #99999999999999999999 #").is_empty());
    }
}
