//! An event's payload. It is held as canonical JSON text, so a live run and its replay read the
//! very same value, and it is parsed, or loaded from beside the record, only when asked for.

mod canonical;
mod collected;
mod fields;

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

pub use canonical::DataError;
pub(crate) use canonical::{MAX_DEPTH, survives};
pub(crate) use collected::Collected;
pub(crate) use fields::{Fields, Parsed};
use minijinja::value::Serde;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use crate::{Error, Result};

pub const MAX_DATA_BYTES: usize = 64 << 20;

/// Cheap to clone. Reading fails only for a large payload whose file is missing or damaged.
#[derive(Clone)]
pub struct Data(Arc<Inner>);

#[derive(Default)]
struct Inner {
    json: OnceLock<String>,
    parsed: OnceLock<minijinja::Value>,
    stored: Option<Box<Stored>>,
}

struct Stored {
    path: PathBuf,
    blob: Blob,
    /// The data is only this member of the object in the file.
    member: Option<&'static str>,
}

/// How a frame names a payload that sits beside the record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Blob {
    pub bytes: usize,
    pub sha256: String,
}

impl Blob {
    pub fn of(json: &str) -> Self {
        Self { bytes: json.len(), sha256: hex::encode(Sha256::digest(json)) }
    }
}

impl Data {
    pub fn new(value: &impl Serialize) -> Result<Self, DataError> {
        Self::from_expression(&Serde(value).into(), MAX_DATA_BYTES)
    }

    pub fn from_json(json: &str) -> Result<Self, DataError> {
        let Parsed(value) =
            serde_json::from_str(json).map_err(|e| DataError::NotJson(e.to_string()))?;
        canonical::refuse_inexact(json)?;
        Self::from_expression(&value, MAX_DATA_BYTES)
    }

    pub(crate) fn from_expression(
        value: &minijinja::Value,
        limit: usize,
    ) -> Result<Self, DataError> {
        canonical::write(value, limit, MAX_DEPTH).map(Self::from_canonical)
    }

    /// For the scheduler's own events, which may wrap a payload that is just within the limits.
    pub(crate) fn wrapping(value: &impl Serialize) -> Result<Self, DataError> {
        let written = canonical::write(&Serde(value).into(), 2 * MAX_DATA_BYTES, MAX_DEPTH + 10);
        written.map(Self::from_canonical)
    }

    pub(crate) fn from_canonical(json: String) -> Self {
        Self(Arc::new(Inner { json: json.into(), ..Inner::default() }))
    }

    pub(crate) fn stored(path: PathBuf, blob: Blob, member: Option<&'static str>) -> Self {
        Self(Arc::new(Inner {
            stored: Some(Box::new(Stored { path, blob, member })),
            ..Inner::default()
        }))
    }

    /// The size of the JSON text, or of the file that holds it. It loads nothing.
    pub fn size(&self) -> usize {
        match &self.0.stored {
            Some(stored) => stored.blob.bytes,
            None => self.0.json.get().map_or(0, String::len),
        }
    }

    /// Whether it sits in a file beside the record, and so costs a read.
    pub fn is_stored(&self) -> bool {
        self.0.stored.is_some()
    }

    pub fn json(&self) -> Result<&str> {
        if let Some(json) = self.0.json.get() {
            return Ok(json);
        }
        let Stored { path, blob, member } =
            self.0.stored.as_deref().expect("data is in memory or stored");
        // One byte more than there should be is enough to fail the check.
        let most = blob.bytes.min(2 * MAX_DATA_BYTES) + 1;
        let mut json = String::with_capacity(most);
        let read =
            File::open(path).and_then(|file| file.take(most as u64).read_to_string(&mut json));
        read.map_err(|error| self.damaged(error))?;
        if Blob::of(&json) != *blob {
            return Err(self.damaged("its hash is not the one in the record"));
        }
        if let Some(name) = member {
            let members: HashMap<&str, &RawValue> =
                serde_json::from_str(&json).map_err(|error| self.damaged(error))?;
            let member =
                members.get(name).ok_or_else(|| self.damaged(format!("it has no `{name}`")))?.get();
            // Cut out in place, as it is nearly all of the text.
            let start = member.as_ptr().addr() - json.as_ptr().addr();
            json.truncate(start + member.len());
            json.drain(..start);
        }
        Ok(self.0.json.get_or_init(|| json))
    }

    pub fn value(&self) -> Result<Value> {
        serde_json::from_str(self.json()?).map_err(|error| self.damaged(error))
    }

    /// None when it has another shape, or can't be loaded.
    pub fn parse<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.json().ok()?).ok()
    }

    /// The `text` field, which `delta`, `answer`, `question` and `text` events have.
    pub fn text(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Text {
            text: String,
        }
        self.parse::<Text>().map(|found| found.text)
    }

    pub(crate) fn for_expressions(&self) -> Result<&minijinja::Value> {
        if let Some(parsed) = self.0.parsed.get() {
            return Ok(parsed);
        }
        let Parsed(parsed) =
            serde_json::from_str(self.json()?).map_err(|error| self.damaged(error))?;
        Ok(self.0.parsed.get_or_init(|| parsed))
    }

    fn damaged(&self, cause: impl ToString) -> Error {
        let path =
            self.0.stored.as_ref().map_or("in the record".into(), |stored| stored.path.clone());
        Error::DamagedPayload { path, cause: cause.to_string() }
    }
}

/// `null`.
impl Default for Data {
    fn default() -> Self {
        Self::from_canonical("null".into())
    }
}

impl PartialEq for Data {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.json().is_ok_and(|a| other.json().ok() == Some(a))
    }
}

impl fmt::Debug for Data {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.stored {
            Some(stored) => stored.blob.fmt(out),
            None => out.write_str(self.json().unwrap_or_default()),
        }
    }
}

impl Serialize for Data {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.for_expressions().map_err(serde::ser::Error::custom)?.serialize(serializer)
    }
}

/// For a field of a frame, whose text is canonical already.
impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: serde::Deserializer<'de>>(field: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(field).map(|raw| Self::from_canonical(raw.get().into()))
    }
}

/// Unlike `Option`'s own reading, it keeps a `null`.
pub(crate) fn from_frame<'de, D: serde::Deserializer<'de>>(
    field: D,
) -> Result<Option<Data>, D::Error> {
    Data::deserialize(field).map(Some)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn canonical(json: &str) -> Result<String, DataError> {
        Data::from_json(json).map(|data| data.json().unwrap().into())
    }

    #[test]
    fn a_number_is_kept_exactly_or_refused() {
        for kept in
            ["9007199254740992", "-0.1", "1e+30", "1152921504606847000", r#""9007199254740993""#]
        {
            assert_eq!(canonical(kept).unwrap(), kept);
        }
        let refused = [
            "9007199254740993",
            "[-9007199254740993.0]",
            "123456789012345678901234567890",
            "0.12345678901234567890123",
            "1e-400",
        ];
        for number in refused {
            assert!(matches!(canonical(number), Err(DataError::Inexact(_))), "{number}");
        }
        assert!(Data::new(&u64::MAX).is_err());
        assert!(Data::new(&f64::NAN).is_err());
    }

    #[test]
    fn deep_nesting_is_refused() {
        let deep = (0..=MAX_DEPTH).fold(json!(0), |inner, _| json!([inner]));
        assert_eq!(Data::new(&deep), Err(DataError::TooDeep));
    }

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            any::<i32>().prop_map(Value::from),
            any::<f64>().prop_map(Value::from),
            "(?s).{0,8}".prop_map(Value::from),
        ];
        leaf.prop_recursive(3, 24, 5, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
                prop::collection::vec((".{0,3}", inner), 0..5).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn it_agrees_with_another_implementation_and_with_itself(value in any_json()) {
            let written = Data::new(&value).unwrap();
            let expected = serde_json_canonicalizer::to_string(&value).unwrap();
            prop_assert_eq!(written.json().unwrap(), &expected);
            prop_assert_eq!(canonical(&expected).unwrap(), expected);
        }
    }
}
