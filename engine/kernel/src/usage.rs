//! What a model call cost, in tokens and in dollars.

use std::iter::Sum;
use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};

use crate::Usd;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input: u64,
    /// The part of `input` that the provider had cached.
    pub cached: u64,
    /// The part of `input` that the provider wrote to its cache.
    #[serde(skip_serializing_if = "is_default")]
    pub cache_write: u64,
    /// The part of `cache_write` that is kept for an hour, which costs more.
    #[serde(skip_serializing_if = "is_default")]
    pub cache_write_1h: u64,
    pub output: u64,
    /// The part of `output` spent on reasoning.
    pub reasoning: u64,
    /// The part of the total that no server counted, and that was judged from the length of the text.
    #[serde(skip_serializing_if = "is_default")]
    pub estimated: u64,
    /// `None` when the price of any of the tokens is unknown.
    #[serde(skip_serializing_if = "is_default")]
    pub cost_usd: Option<Usd>,
    /// In a sum whose cost is unknown, what the parts with a known price came to.
    #[serde(skip_serializing_if = "is_default")]
    pub partial_cost_usd: Usd,
    /// Some of the cost is what an API would have charged for work that a subscription covers.
    #[serde(skip_serializing_if = "is_default")]
    pub notional: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Usage {
    pub const ZERO: Self = Self::new(0, 0, 0, 0);

    pub const fn new(input: u64, cached: u64, output: u64, reasoning: u64) -> Self {
        Self {
            input,
            cached,
            cache_write: 0,
            cache_write_1h: 0,
            output,
            reasoning,
            estimated: 0,
            cost_usd: None,
            partial_cost_usd: Usd::ZERO,
            notional: false,
        }
    }

    pub fn total(&self) -> u64 {
        self.input.saturating_add(self.output)
    }

    /// What to put before the total when it is shown.
    pub fn about(&self) -> &'static str {
        if self.estimated > 0 { "about " } else { "" }
    }

    /// Whether it holds tokens whose price is unknown.
    pub fn is_unpriced(&self) -> bool {
        self.cost_usd.is_none() && self.total() > 0
    }

    /// The least that it cost.
    pub fn known_cost(&self) -> Usd {
        self.cost_usd.unwrap_or(self.partial_cost_usd)
    }

    /// Such as `$0.42`, `$0.42 notional`, `at least $0.42` or `cost unknown`.
    pub fn cost(&self) -> String {
        let notional = if self.notional { " notional" } else { "" };
        match self.known_cost() {
            known if !self.is_unpriced() => format!("{known}{notional}"),
            Usd::ZERO => "cost unknown".into(),
            known => format!("at least {known}{notional}"),
        }
    }

    /// Such as `about 1200 tokens, $0.42`.
    pub fn tokens_and_cost(&self) -> String {
        format!("{}{} tokens, {}", self.about(), self.total(), self.cost())
    }

    /// With no count above `limit`.
    pub fn capped(self, limit: u64) -> Self {
        self.with_counts(self, |count, _| count.min(limit))
    }

    fn with_counts(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            input: combine(self.input, other.input),
            cached: combine(self.cached, other.cached),
            cache_write: combine(self.cache_write, other.cache_write),
            cache_write_1h: combine(self.cache_write_1h, other.cache_write_1h),
            output: combine(self.output, other.output),
            reasoning: combine(self.reasoning, other.reasoning),
            estimated: combine(self.estimated, other.estimated),
            ..self
        }
    }
}

/// Saturates, since the counts come from other people's servers.
impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let known = self.known_cost() + other.known_cost();
        let is_whole = self.cost_usd.or(other.cost_usd).is_some()
            && !(self.is_unpriced() || other.is_unpriced());
        Self {
            cost_usd: is_whole.then_some(known),
            partial_cost_usd: if is_whole { Usd::ZERO } else { known },
            notional: self.notional || other.notional,
            ..self.with_counts(other, u64::saturating_add)
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::ZERO, Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cached_and_reasoning_tokens_are_not_counted_twice() {
        let sum: Usage =
            [Usage::new(100, 40, 50, 20), Usage::new(80, 60, 40, 10)].into_iter().sum();
        assert_eq!(sum, Usage::new(180, 100, 90, 30));
        assert_eq!(sum.total(), 270);
        assert_eq!(sum + Usage::ZERO, sum);
    }

    #[test]
    fn one_unknown_price_makes_a_sum_unknown_in_any_order() {
        let unpriced = Usage::new(10, 0, 1, 0);
        let priced = Usage { cost_usd: Usd::from_dollars(0.1), ..unpriced };
        assert_eq!((Usage::ZERO + priced + priced + priced).cost_usd, Usd::from_dollars(0.3));
        for sum in [unpriced + priced + priced, priced + (priced + unpriced)] {
            assert_eq!((sum.cost_usd, &*sum.cost()), (None, "at least $0.20"));
        }
        assert_eq!(unpriced.cost(), "cost unknown");
        assert_eq!((priced + Usage { notional: true, ..priced }).cost(), "$0.20 notional");
    }
}
