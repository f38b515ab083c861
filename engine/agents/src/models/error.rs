//! The ways in which a model call fails, sorted by what can be done about each.

use std::time::Duration;

use serde_json::Value;
use substrate_kernel::Problem;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{message}")]
    Setting { message: String, hint: String },
    #[error("The variable {variable} holds no API key")]
    NoKey { variable: String },
    /// A wrong key, or an account without credit.
    #[error("The model server denied access: {0}")]
    Denied(String),
    #[error("The model server does not know that model or route: {0}")]
    NotFound(String),
    #[error("The model server could not be reached: {0}")]
    Unreachable(String),
    #[error("The model server is busy or failing: {reason}")]
    Busy { reason: String, retry_after: Option<Duration> },
    #[error("The model's answer broke off: {0}")]
    Cut(String),
    #[error("The conversation does not fit the model's context: {0}")]
    Overflow(String),
    #[error("The model server refused the request: {0}")]
    Rejected(String),
    #[error("The model server's answer can't be used: {0}")]
    Unusable(String),
}

/// The code of an overflow, on which a seat's briefing shrinks.
pub const OVERFLOW: &str = "context_overflow";
/// The code of a missing or refused key or login, which only the user can mend.
pub const NO_ACCESS: &str = "no_access";

/// How servers say that the context is full. None has a status of its own for it.
const OVERFLOW_WORDS: [&str; 9] = [
    "context_length_exceeded",
    "exceed_context_size",
    "context size",
    "context length",
    "context window",
    "prompt is too long",
    "input is too long",
    "exceeds the maximum number of tokens",
    "request_too_large",
];
/// These arrive as a 400 or a 429, but no retry helps.
const DENIAL_WORDS: [&str; 6] = [
    "insufficient_quota",
    "credit balance",
    "api_key_invalid",
    "api key not valid",
    "authentication_error",
    "permission_error",
];
const LONGEST_REASON: usize = 600;

impl Error {
    /// Sorts an error body. `status` is `None` for one that came inside a stream.
    pub fn from_server(status: Option<u16>, body: &str, retry_after: Option<Duration>) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let said = [&json["error"]["message"], &json["error"], &json["message"], &json["detail"]];
        let said = said.into_iter().find_map(Value::as_str).unwrap_or(body).trim();
        let said = substrate_text::cut(said, LONGEST_REASON);
        let reason = match status {
            Some(status) if said.is_empty() => format!("HTTP {status}"),
            Some(status) => format!("{} (HTTP {status})", said.trim_end_matches('.')),
            None => said,
        };
        let body = body.to_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| body.contains(word));
        match status.or(json["error"]["code"].as_u64().and_then(|code| code.try_into().ok())) {
            Some(401..=403) => Self::Denied(reason),
            _ if has(&DENIAL_WORDS) => Self::Denied(reason),
            Some(429) => Self::Busy { reason, retry_after },
            Some(413) => Self::Overflow(reason),
            _ if has(&OVERFLOW_WORDS) => Self::Overflow(reason),
            Some(404) => Self::NotFound(reason),
            None if has(&["invalid_request_error"]) => Self::Rejected(reason),
            None | Some(408 | 409 | 500..) => Self::Busy { reason, retry_after },
            Some(_) => Self::Rejected(reason),
        }
    }

    pub fn is_worth_retrying(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Busy { .. } | Self::Cut(_))
    }

    pub fn hint(&self) -> String {
        match self {
            Self::Setting { hint, .. } => return hint.clone(),
            Self::NoKey { variable } => {
                return format!("Run `export {variable}=…`, then start Substrate again.");
            }
            Self::Denied(_) => {
                "Check the key and the account's credit. With `--base-url`, a key is sent only \
                 when `--key-env` names its variable."
            }
            Self::NotFound(_) => "Check the model's name and the base URL.",
            Self::Unreachable(_) => "Check that the server is running, and the base URL.",
            Self::Busy { .. } | Self::Cut(_) => "Try again later, or look at the server's log.",
            Self::Overflow(_) => {
                "Send less, use a larger context, or set `max_tokens` to take a cut answer."
            }
            Self::Rejected(_) => "Check the model's settings against what the server supports.",
            Self::Unusable(_) => "Check that the provider matches the API that the server speaks.",
        }
        .into()
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let message = format!("{}.", error.to_string().trim_end_matches('.'));
        let code = match error {
            Error::Setting { .. } => return Self::usage("model_setting", message, error.hint()),
            Error::NoKey { .. } | Error::Denied(_) => NO_ACCESS,
            Error::NotFound(_) => "model_not_found",
            Error::Unreachable(_) => "model_unreachable",
            Error::Busy { .. } => "model_busy",
            Error::Cut(_) => "stream_cut",
            Error::Overflow(_) => OVERFLOW,
            Error::Rejected(_) => "model_rejected",
            Error::Unusable(_) => "model_unusable",
        };
        Self::failed(code, message, error.hint())
    }
}
