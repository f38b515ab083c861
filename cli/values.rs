//! Parsers for the values of options.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::de::DeserializeOwned;
use substrate_text::quantity;

/// A variant of a library's enum, by the name that it has in JSON. Libraries don't know clap.
pub fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names)
        .try_map(|name| serde_json::from_value(name.to_lowercase().into()))
}

pub fn count(typed: &str) -> Result<u64, &'static str> {
    quantity::count(typed).ok_or("write a count like 50000, 50k or 1.5m")
}

/// The number of an entry or event, bare or as a transcript shows it.
pub fn seq(typed: &str) -> Result<u64, &'static str> {
    typed.trim().trim_start_matches('#').parse().map_err(|_| "write a number like 12")
}
