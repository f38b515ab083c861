//! How long a prompt is to stay cached.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Writing a prompt to the cache costs more for a longer time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum CacheLifetime {
    #[serde(rename = "off")]
    Off,
    #[default]
    #[serde(rename = "5m")]
    FiveMinutes,
    #[serde(rename = "1h")]
    Hour,
}

impl CacheLifetime {
    /// As Anthropic's `cache_control`.
    pub(super) fn control(self) -> Option<Value> {
        match self {
            Self::Off => None,
            Self::FiveMinutes => Some(json!({"type": "ephemeral"})),
            Self::Hour => Some(json!({"type": "ephemeral", "ttl": "1h"})),
        }
    }
}
