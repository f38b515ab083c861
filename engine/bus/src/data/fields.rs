//! A JSON object as expressions see it. A view may hold a million small ones, and this takes a fifth
//! of the room of minijinja's own map.

use std::fmt;
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object};
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

/// Sorted by key, and each key is a string.
#[derive(Debug)]
pub(crate) struct Fields(pub Box<[(Value, Value)]>);

pub(super) fn name(key: &Value) -> &str {
    key.as_str().unwrap_or_default()
}

impl Fields {
    /// Of two members with one key, the later counts.
    pub fn value(mut members: Vec<(Value, Value)>) -> Value {
        for (key, _) in members.iter_mut().filter(|(key, _)| key.as_str().is_none()) {
            *key = key.to_string().into();
        }
        if !members.is_sorted_by(|a, b| name(&a.0) < name(&b.0)) {
            members.reverse();
            members.sort_by(|a, b| name(&a.0).cmp(name(&b.0)));
            members.dedup_by(|a, b| a.0 == b.0);
        }
        Value::from_object(Self(members.into()))
    }
}

impl Object for Fields {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, wanted: &str) -> Option<Value> {
        let found = self.0.binary_search_by(|(key, _)| name(key).cmp(wanted)).ok()?;
        Some(self.0[found].1.clone())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let fields = self.clone();
        Enumerator::RevKeyValueIter(Box::new((0..self.0.len()).map(move |at| fields.0[at].clone())))
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        Some(self.0.len())
    }
}

/// JSON, read with `Fields` for its objects.
pub(crate) struct Parsed(pub Value);

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(Reader).map(Self)
    }
}

struct Reader;

macro_rules! as_they_are {
    ($($visit:ident: $type:ty),*) => {$(
        fn $visit<E>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Reader {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("JSON")
    }

    as_they_are!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(().into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .map(|item| item.map(|Parsed(it)| it))
            .collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut members = Vec::with_capacity(1);
        while let Some((Parsed(key), Parsed(member))) = map.next_entry()? {
            members.push((key, member));
        }
        Ok(Fields::value(members))
    }
}
