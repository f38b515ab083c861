//! An amount of US dollars that adds up exactly.

use std::fmt;
use std::ops::Add;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const NANOS: f64 = 1e9;
/// Just under a million dollars, so that an amount has at most the 15 digits that JSON keeps.
const MOST: u64 = 999_999_999_999_999;

/// In billionths of a dollar. JSON has it as a number of dollars.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Usd(u64);

impl Usd {
    pub const ZERO: Self = Self(0);
    pub const MAX: Self = Self(MOST);

    /// `None` unless it is a number of zero or more. A huge one becomes [`Self::MAX`].
    pub fn from_dollars(dollars: f64) -> Option<Self> {
        (dollars >= 0.0).then(|| Self(((dollars * NANOS).round() as u64).min(MOST)))
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / NANOS
    }

    pub fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Add for Usd {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self((self.0 + other.0).min(MOST))
    }
}

/// As people type it: `5`, `0.50` or `$5`.
impl FromStr for Usd {
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let dollars = typed.trim().trim_start_matches('$').parse().ok();
        let amount = dollars.and_then(Self::from_dollars).filter(|amount| *amount < Self::MAX);
        amount.ok_or("write an amount below a million dollars, like 5 or 0.50")
    }
}

/// To the cent, or to two figures below ten cents, so that only nothing shows as `$0`.
impl fmt::Display for Usd {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Some(magnitude) = self.0.checked_ilog10() else { return out.pad("$0") };
        let decimals = 10_usize.saturating_sub(magnitude as usize).clamp(2, 9);
        let figure = format!("{:.decimals$}", self.dollars());
        let (cents, finer) = figure.split_at(figure.len() + 2 - decimals);
        out.pad(&format!("${cents}{}", finer.trim_end_matches('0')))
    }
}

impl Serialize for Usd {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.dollars())
    }
}

impl<'de> Deserialize<'de> for Usd {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_dollars(f64::deserialize(deserializer)?)
            .ok_or_else(|| serde::de::Error::custom("an amount of dollars can't be negative"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_nothing_shows_as_zero() {
        for (dollars, shown) in [
            (0.0, "$0"),
            (0.000_000_001, "$0.000000001"),
            (0.004_26, "$0.0043"),
            (0.05, "$0.05"),
            (0.099_9, "$0.10"),
            (0.126, "$0.13"),
            (5.0, "$5.00"),
            (1234.5, "$1234.50"),
        ] {
            assert_eq!(Usd::from_dollars(dollars).unwrap().to_string(), shown);
        }
    }

    #[test]
    fn every_amount_comes_back_from_json() {
        for amount in [0, 1, 300_000_000, 123_456_789_012_345, MOST].map(Usd) {
            let json = serde_json::to_string(&amount).unwrap();
            assert_eq!(serde_json::from_str::<Usd>(&json).unwrap(), amount);
        }
        assert_eq!(Usd::MAX + Usd::MAX, Usd::MAX);
        assert_eq!((Usd::from_dollars(-0.1), Usd::from_dollars(f64::NAN)), (None, None));
    }
}
