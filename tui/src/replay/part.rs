//! What the inspector is made of.

use serde_json::Value;
use substrate_themes::Role;

use super::index::Seq;

/// A piece of the inspector. Its words are not escaped yet.
#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(Role, String),
    /// Indented, under what comes before it.
    Detail(Role, String),
    Markdown(String),
    /// What has arrived, and what is still to come.
    Stream(String, String),
    /// A name and its value.
    Field(String, Value),
    /// A sentence about another event, which leads there.
    Link(Seq, String),
    Gap,
}
