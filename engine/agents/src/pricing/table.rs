//! The list prices of current models, from `table.txt`.

use super::Price;

const TABLE: &str = include_str!("table.txt");

/// For a call with `prompt` tokens of input. Only the model's own name finds it, with or without
/// a date, since a longer name is often a dearer model.
pub(super) fn price(provider: &str, model: &str, prompt: u64) -> Option<Price> {
    let name = format!("{provider}/{}", undated(model)).to_lowercase();
    let row = TABLE.lines().find(|line| line.split(' ').next() == Some(&name))?;
    let row: Vec<_> = row.split_whitespace().collect();
    match row[1..] {
        [_, size, long] if prompt > size.parse().ok()? => long.parse().ok(),
        _ => row[1].parse().ok(),
    }
}

/// Without an ending such as `-20251001` or `-2026-04-23`.
fn undated(model: &str) -> &str {
    let is_date = |end: &str| end.replace('-', "").len() == 6 && !end.contains(char::is_alphabetic);
    model.split_once("-20").filter(|(_, end)| is_date(end)).map_or(model, |(name, _)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_has_a_price_for_any_prompt() {
        for line in TABLE.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let row: Vec<_> = line.split_whitespace().collect();
            let (provider, model) = row[0].split_once('/').unwrap();
            let [short, long] = [0, u64::MAX].map(|size| price(provider, model, size).unwrap());
            assert_eq!(short == long, row.len() == 2, "{row:?}");
        }
    }

    #[test]
    fn a_date_makes_no_other_model_but_a_word_does() {
        let listed = |model| price("openai", model, 0);
        assert_eq!(listed("GPT-5.5-2026-04-23"), "5,30,0.5,5".parse().ok());
        assert_eq!(listed("gpt-5.5-20260423"), listed("gpt-5.5"));
        assert_eq!((listed("gpt-5.5-pro"), listed("claude-opus-5")), (None, None));
    }
}
