//! The items of a `collect` view. Every state of a run holds them, and none copies them.

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object, ObjectRepr};
use parking_lot::RwLock;

/// The first `len` items of a list that only grows, and that every state of one record shares.
#[derive(Debug, Default)]
pub(crate) struct Collected {
    /// Each with the number of its event.
    shared: Arc<RwLock<Vec<(u64, Value)>>>,
    len: usize,
}

impl Collected {
    /// Up to `limit` of the last items, oldest first.
    pub fn last<T>(&self, limit: usize, each: impl FnMut(&(u64, Value)) -> T) -> Vec<T> {
        self.shared.read()[self.len.saturating_sub(limit)..self.len].iter().map(each).collect()
    }

    /// A fold that goes over old ground finds its item already there.
    pub fn with(&self, seq: u64, item: Value) -> Self {
        let mut items = self.shared.write();
        if items.len() == self.len {
            items.push((seq, item));
        }
        Self { shared: self.shared.clone(), len: self.len + 1 }
    }
}

impl FromIterator<(u64, Value)> for Collected {
    fn from_iter<I: IntoIterator<Item = (u64, Value)>>(items: I) -> Self {
        let items = Vec::from_iter(items);
        Self { len: items.len(), shared: Arc::new(items.into()) }
    }
}

impl Object for Collected {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        key.as_usize()
            .filter(|index| *index < self.len)
            .map(|index| self.shared.read()[index].1.clone())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.len)
    }
}
