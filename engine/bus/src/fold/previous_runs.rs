//! What one run on a persistent bus leaves to the next, and its views in a form that can be stored.

use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::Value;
use serde::{Deserialize, Serialize};

use super::ViewValue;
use crate::data::{Collected, Parsed};
use crate::plan::Plan;
use crate::{Fold, Seq};

#[derive(Clone, Default)]
pub(crate) struct PreviousRuns {
    /// How many runs there have been.
    pub runs: u64,
    pub views: BTreeMap<String, ViewValue>,
    /// The last run's, which saves compiling the same topology again.
    pub plan: Option<Arc<Plan>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredView {
    fold: Fold,
    count: u64,
    /// The events that make up the value: for a collection, one for each item.
    sources: Vec<Seq>,
    #[serde(deserialize_with = "parsed")]
    value: Value,
}

fn parsed<'de, D: serde::Deserializer<'de>>(json: D) -> Result<Value, D::Error> {
    Parsed::deserialize(json).map(|Parsed(value)| value)
}

impl ViewValue {
    /// `None` for a value that would come back from JSON changed, as a very large integer does.
    pub(crate) fn to_stored(&self) -> Option<StoredView> {
        let Parsed(back) = serde_json::from_slice(&serde_json::to_vec(&self.value).ok()?).ok()?;
        // Unlike `==`, this tells 1 from 1.0, and sees the order of a map's keys.
        let is_exact = format!("{back:?}") == format!("{:?}", self.value);
        let (fold, count, sources) = (self.fold, self.count, self.sources(usize::MAX));
        is_exact.then_some(StoredView { fold, count, sources, value: back })
    }
}

impl From<StoredView> for ViewValue {
    fn from(StoredView { fold, count, sources, value }: StoredView) -> Self {
        let changed = sources.last().copied();
        let value = match fold {
            Fold::Collect => {
                let items = sources.into_iter().zip(value.try_iter().into_iter().flatten());
                Value::from_object(Collected::from_iter(items))
            }
            _ => value,
        };
        Self { fold, count, changed, value, is_lean: false }
    }
}
