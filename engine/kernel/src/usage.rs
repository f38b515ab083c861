//! What a model call cost, in tokens.

use std::iter::Sum;
use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input: u64,
    /// The part of `input` that the provider had cached.
    pub cached: u64,
    pub output: u64,
    /// The part of `output` spent on reasoning.
    pub reasoning: u64,
    /// The part of the total that no server counted, and that was judged from the length of the text.
    #[serde(skip_serializing_if = "is_zero")]
    pub estimated: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Usage {
    pub const ZERO: Self = Self::new(0, 0, 0, 0);

    pub const fn new(input: u64, cached: u64, output: u64, reasoning: u64) -> Self {
        Self { input, cached, output, reasoning, estimated: 0 }
    }

    pub fn total(&self) -> u64 {
        self.input.saturating_add(self.output)
    }

    /// What to put before the total when it is shown.
    pub fn about(&self) -> &'static str {
        if self.estimated > 0 { "about " } else { "" }
    }
}

/// Saturates, since the counts come from other people's servers.
impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            cached: self.cached.saturating_add(other.cached),
            output: self.output.saturating_add(other.output),
            reasoning: self.reasoning.saturating_add(other.reasoning),
            estimated: self.estimated.saturating_add(other.estimated),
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
}
