//! What tokens cost: what the provider or program reports, else the price that the user gave, else
//! the list price. A cost is worked out once, when it is spent, and then stored.

mod presets;
mod price;
mod seats;
mod table;

pub use price::Price;
pub use seats::check_prices;
use substrate_kernel::Usage;

use crate::models::ModelName;

/// How one producer's tokens are priced where no cost is reported.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pricing {
    pub given: Option<Price>,
    /// The provider and the model to look up in the table.
    pub model: Option<(&'static str, String)>,
    /// The counts are of many calls, so their size says nothing about any one prompt.
    pub is_summed: bool,
    /// A subscription covers the work.
    pub is_notional: bool,
}

impl Pricing {
    pub fn of_model(name: &ModelName, given: Option<Price>) -> Self {
        Self { given, model: Some((name.provider.name, name.model.clone())), ..Self::default() }
    }

    pub fn price(&self, prompt: u64) -> Option<Price> {
        self.given.or_else(|| match self.model.as_ref()? {
            ("ollama", _) => Some(Price::FREE),
            (provider, model) => table::price(provider, model, prompt),
        })
    }

    /// With its cost, if that can be known.
    pub fn apply(&self, usage: Usage) -> Usage {
        if !usage.is_unpriced() {
            return Usage { notional: self.is_notional && usage.cost_usd.is_some(), ..usage };
        }
        match self.price(if self.is_summed { 0 } else { usage.input }) {
            Some(price) => Usage {
                cost_usd: Some(price.of(&usage)),
                partial_cost_usd: Default::default(),
                notional: self.is_notional,
                ..usage
            },
            None => usage,
        }
    }
}
