//! Suggests the name that someone probably meant.

pub fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    names
        .into_iter()
        .map(|name| (likeness(&typed, &name.to_lowercase()), name))
        .filter(|(likeness, _)| *likeness > 0.7)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// Stricter than `nearest`, for names that are ordinary words: only one that a slip of the fingers
/// would turn into `typed`. In a short word, a changed letter more often makes another word.
pub fn mistyped<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let is_slip = |name: &&str| match strsim::osa_distance(typed, name) {
        _ if name.chars().next() != typed.chars().next() => false,
        1 => name.len() > 5 || strsim::hamming(typed, name).ok() != Some(1),
        2 => name.len() > 7,
        _ => false,
    };
    nearest(typed, names.into_iter().filter(is_slip))
}

/// From 0 to 1. In a word of three letters, Jaro's measure does not see that two were swapped.
fn likeness(typed: &str, name: &str) -> f64 {
    let is_slip = name.len() == 3 && typed.len() == 3 && strsim::osa_distance(typed, name) == 1;
    strsim::jaro_winkler(typed, name).max(if is_slip { 0.75 } else { 0.0 })
}

/// A sentence to open a hint with, ending in a space; empty when no name is near.
pub fn did_you_mean<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    nearest(typed, names).map(|name| format!("Did you mean `{name}`? ")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_near_name_is_suggested() {
        assert_eq!(nearest("critc", ["builder", "critic"]), Some("critic"));
        assert_eq!(nearest("zzz", ["builder", "critic"]), None);
    }
}
