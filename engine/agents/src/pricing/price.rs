//! A model's price, as people write it, and what some tokens cost at it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use substrate_kernel::{Usage, Usd};

const MILLION: f64 = 1e6;
/// Against the input's price, as Anthropic and OpenAI charge.
const READ: f64 = 0.1;
const WRITE: f64 = 1.25;
const WRITE_FOR_AN_HOUR: f64 = 2.0;
/// A figure outside these, other than zero, is for another number of tokens than a million.
const LOWEST: f64 = 0.001;
const HIGHEST: f64 = 100_000.0;

/// In dollars for a million tokens. It is written `IN,OUT` or `IN,OUT,READ,WRITE`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "String")]
pub struct Price {
    input: f64,
    output: f64,
    /// For reading from the cache, and for writing to it.
    cache: Option<(f64, f64)>,
}

impl Price {
    pub const FREE: Self = Self { input: 0.0, output: 0.0, cache: None };

    pub(crate) fn of(&self, usage: &Usage) -> Usd {
        let (read, write) = self.cache.unwrap_or((self.input * READ, self.input * WRITE));
        // The counts come from other people's servers, so a part may exceed its whole.
        let cached = usage.cached.min(usage.input);
        let written = usage.cache_write.min(usage.input - cached);
        let for_an_hour = usage.cache_write_1h.min(written);
        let parts = [
            (usage.input - cached - written, self.input),
            (cached, read),
            (written - for_an_hour, write),
            (for_an_hour, write.max(self.input * WRITE_FOR_AN_HOUR)),
            (usage.output, self.output),
        ];
        let dollars: f64 = parts.iter().map(|(tokens, price)| *tokens as f64 * price).sum();
        Usd::from_dollars(dollars / MILLION).expect("no price is negative")
    }

    fn from_figures(figures: &[f64]) -> Option<Self> {
        let (input, output, cache) = match *figures {
            [input, output] => (input, output, None),
            // The second test also stops `2,50,10,00`, which has decimal commas.
            [input, output, read, write] if read <= input => (input, output, Some((read, write))),
            _ => return None,
        };
        let is_likely = |price: &f64| *price == 0.0 || (LOWEST..=HIGHEST).contains(price);
        figures.iter().all(is_likely).then_some(Self { input, output, cache })
    }

    /// What someone probably meant, who wrote the figures in another way or for single tokens.
    fn nearest(typed: &str) -> Option<Self> {
        if ["free", "none"].contains(&&*typed.trim().to_lowercase()) {
            return Some(Self::FREE);
        }
        let words = typed.split(|c: char| !c.is_ascii_digit() && c != '.');
        let mut figures: Vec<f64> = words.filter_map(|word| word.parse().ok()).collect();
        if let Some(exact) = exact_figures(typed) {
            figures = exact.into_iter().map(f64::abs).collect();
        }
        if let [only] = figures[..] {
            figures.push(only);
        }
        let for_a_million = figures.iter().map(|price| (price * MILLION * 1e6).round() / 1e6);
        Self::from_figures(&figures).or(Self::from_figures(&for_a_million.collect::<Vec<_>>()))
    }
}

fn exact_figures(typed: &str) -> Option<Vec<f64>> {
    typed.split(',').map(|figure| figure.trim().trim_start_matches('$').parse().ok()).collect()
}

impl FromStr for Price {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        exact_figures(typed).and_then(|figures| Self::from_figures(&figures)).ok_or_else(|| {
            let near = Self::nearest(typed).map(|price| format!(" Did you mean `{price}`?"));
            format!(
                "`{typed}` is not a price.{} Write IN,OUT in dollars for a million tokens, such as \
                 `3,15`, or IN,OUT,READ,WRITE to price the cache too",
                near.unwrap_or_default()
            )
        })
    }
}

impl fmt::Display for Price {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{},{}", self.input, self.output)?;
        self.cache.iter().try_for_each(|(read, write)| write!(out, ",{read},{write}"))
    }
}

/// YAML may have it as a list.
impl TryFrom<Value> for Price {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        match written {
            Value::String(text) => text.parse(),
            other => other.to_string().trim_matches(['[', ']']).parse(),
        }
    }
}

impl From<Price> for String {
    fn from(price: Price) -> Self {
        price.to_string()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_kind_of_token_has_its_own_price() {
        let usage = Usage {
            cache_write: 3_000_000,
            cache_write_1h: 1_000_000,
            ..Usage::new(10_000_000, 6_000_000, 1_000_000, 500_000)
        };
        let cost = |price: &str| price.parse::<Price>().unwrap().of(&usage).dollars();
        assert_eq!(cost("4,20"), 4.0 + 2.4 + 10.0 + 8.0 + 20.0);
        assert_eq!(cost(" $4, $20, 1, 4 "), 4.0 + 6.0 + 8.0 + 8.0 + 20.0);
        assert_eq!(cost("0,0"), 0.0);
        assert_eq!(Price::try_from(json!([4, 20.5])), "4,20.5".parse());
    }

    #[test]
    fn a_wrong_price_is_told_the_nearest_right_one() {
        for (typed, meant) in [
            ("3/15", Some("3,15")),
            ("$2.50 in; $10 out", Some("2.5,10")),
            ("-3,15", Some("3,15")),
            ("3,15,", Some("3,15")),
            ("3", Some("3,3")),
            ("3e-6,0.000015", Some("3,15")),
            ("Free", Some("0,0")),
            ("2,50,10,00", None),
            ("1,2,3", None),
            ("nan,inf", None),
            ("1e400,1", None),
            ("", None),
        ] {
            let error = typed.parse::<Price>().unwrap_err();
            let near = error.split_once("mean `").and_then(|(_, rest)| rest.split('`').next());
            assert_eq!(near, meant, "{error}");
        }
    }
}
