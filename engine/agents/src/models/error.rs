//! The ways in which a model call fails, sorted by what can be done about each.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::Value;
use substrate_kernel::Problem;

use super::items;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{message}")]
    Setting { message: String, hint: String },
    #[error("The variable {variable} holds no API key")]
    NoKey { variable: String },
    #[error("The model server denied access: {0}")]
    Denied(String),
    /// Credit, a quota or a plan's limit.
    #[error("The account's quota is spent: {0}")]
    QuotaSpent(String),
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
    #[error("{0}")]
    EffortRefused(String),
    #[error("The model used up its output limit while thinking or calling a tool")]
    LimitSpent,
    #[error("The model server's answer can't be used: {0}")]
    Unusable(String),
}

/// The code of an overflow, on which a seat's briefing shrinks.
pub const OVERFLOW: &str = "context_overflow";
/// The code of a missing or refused key or login, or a spent quota, which only the user can mend.
pub const NO_ACCESS: &str = "no_access";
pub const NO_MODEL: &str = "model_not_found";
pub const EFFORT_REFUSED: &str = "effort_refused";

/// How servers say that the context is full. None has a status of its own for it.
const OVERFLOW_WORDS: [&str; 10] = [
    "context_length_exceeded",
    "exceed_context_size",
    "context size",
    "context length",
    "context window",
    "prompt is too long",
    "input is too long",
    "maximum prompt length",
    "exceeds the maximum number of tokens",
    "request_too_large",
];
/// These may arrive as a 400, or inside a stream.
const DENIAL_WORDS: [&str; 6] = [
    "api_key_invalid",
    "api key not valid",
    "invalid_api_key",
    "incorrect api key",
    "authentication_error",
    "permission_error",
];
/// These arrive as a 400, a 403 or a 429, but no retry helps.
const QUOTA_WORDS: [&str; 15] = [
    "insufficient_quota",
    "insufficient balance",
    "insufficient credits",
    "credit balance",
    "available credits",
    "spending limit",
    "spend limit",
    "usage limit",
    "usage_limit",
    "billing_error",
    "hard_limit",
    "perday",
    "per day",
    "per-day",
    "daily quota",
];
/// How servers that don't answer 404 say that they have no such model.
static UNKNOWN_MODEL: LazyLock<Regex> = LazyLock::new(|| {
    let codes = r"model_not_found|model_decommissioned|not_found_error|deploymentnotfound";
    let before = r"(invalid|unknown|no such|not a valid)[ _]model\b|supported api model names";
    let after = r"\bmodel:? (\S+ )?(is |was |does )?not (found|exist)";
    Regex::new(&format!("{codes}|{before}|{after}")).expect("the pattern is valid")
});
/// How servers say that a model takes no such field, or no such value in it.
const REFUSAL_WORDS: [&str; 9] = [
    "unsupported",
    "not support",
    "deprecated",
    "not permitted",
    "not allowed",
    "unrecognized",
    "unknown",
    "only be set",
    "extra_forbidden",
];
const LONGEST_REASON: usize = 600;
/// A server that asks for a longer wait is out of quota rather than busy.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

impl Error {
    pub(crate) fn setting(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Setting { message: message.into(), hint: hint.into() }
    }

    /// Sorts an error body. `status` is `None` for one that came inside a stream.
    pub fn from_server(status: Option<u16>, body: &str, retry_after: Option<Duration>) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        // Gemini may put its error in a list.
        let json = json.get(0).unwrap_or(&json);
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
        let retry_after = retry_after.max(retry_delay(&json["error"]));
        match status.or(json["error"]["code"].as_u64().and_then(|code| code.try_into().ok())) {
            Some(402) => Self::QuotaSpent(reason),
            None | Some(..500) if has(&QUOTA_WORDS) => Self::QuotaSpent(reason),
            // Gemini says this of a limit for each minute too, but then names a delay.
            _ if has(&["exceeded your current quota"]) && retry_after.is_none() => {
                Self::QuotaSpent(reason)
            }
            Some(401 | 403) => Self::Denied(reason),
            _ if has(&DENIAL_WORDS) => Self::Denied(reason),
            Some(429) => match retry_after.filter(|wait| *wait > LONGEST_WAIT) {
                Some(wait) => {
                    let minutes = wait.as_secs().div_ceil(60);
                    Self::QuotaSpent(format!("{reason}. It asks for a wait of {minutes} minutes"))
                }
                None => Self::Busy { reason, retry_after },
            },
            Some(413) => Self::Overflow(reason),
            _ if has(&OVERFLOW_WORDS) => Self::Overflow(reason),
            Some(404) => Self::NotFound(reason),
            _ if UNKNOWN_MODEL.is_match(&body) => Self::NotFound(reason),
            None if has(&["invalid_", "_policy", "image_", "_image"]) => Self::Rejected(reason),
            None | Some(408 | 409 | 500..) => Self::Busy { reason, retry_after },
            Some(_) => Self::Rejected(reason),
        }
    }

    pub fn is_worth_retrying(&self) -> bool {
        match self {
            Self::Busy { retry_after, .. } => retry_after.is_none_or(|wait| wait <= LONGEST_WAIT),
            other => matches!(other, Self::Unreachable(_) | Self::Cut(_)),
        }
    }

    /// Whether the server said that this model does not take what `word` names.
    pub(super) fn refuses(&self, word: &str) -> bool {
        let Self::Rejected(reason) = self else { return false };
        let reason = reason.to_lowercase();
        reason.contains(word) && REFUSAL_WORDS.iter().any(|word| reason.contains(word))
    }

    pub(super) fn refuses_effort(&self) -> bool {
        ["effort", "think", "reasoning"].iter().any(|word| self.refuses(word))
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
            Self::QuotaSpent(_) => "Add credit, wait until it is renewed, or use another model.",
            Self::EffortRefused(_) => "Give this model another `--effort`, or none.",
            Self::LimitSpent => "Raise `max_tokens`, or lower the effort.",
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

/// Gemini sends no `Retry-After`, but a delay such as `"7.5s"` among an error's details.
fn retry_delay(error: &Value) -> Option<Duration> {
    let delay = items(&error["details"]).iter().find_map(|it| it["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let message = format!("{}.", error.to_string().trim_end_matches('.'));
        let code = match error {
            Error::Setting { .. } | Error::LimitSpent => {
                return Self::usage("model_setting", message, error.hint());
            }
            Error::NoKey { .. } | Error::Denied(_) | Error::QuotaSpent(_) => NO_ACCESS,
            Error::EffortRefused(_) => EFFORT_REFUSED,
            Error::NotFound(_) => NO_MODEL,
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
