//! Sorts a coding agent's complaint, which is free text, by what can be done about it.

use std::sync::LazyLock;

use regex::Regex;
use substrate_bus::Failure;

use crate::models::{Error, NO_ACCESS, NO_MODEL, OVERFLOW};

/// How Claude Code, Codex and Gemini CLI say that a plan or a quota is spent.
const QUOTA_WORDS: [&str; 15] = [
    "you've hit your",
    "you've reached your",
    "out of usage",
    "out of extra usage",
    "out of credits",
    "seat type doesn't include",
    "usage allocation has been disabled",
    "requires usage credits",
    "quota exceeded",
    "exhausted your",
    "terminalquotaerror",
    "spend cap",
    "usage_not_included",
    // They wait out a short rate limit themselves.
    "status 429",
    "status: 429",
];
const NO_MODEL_WORDS: [&str; 6] = [
    "issue with the selected model",
    "model is not supported",
    "modelnotfounderror",
    "requested entity was not found",
    "is not found for api version",
    "status 404",
];
/// Gemini CLI passes on its server's words without the status.
static MISSING_MODEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\bmodels?[/ ]\S+ ((is|was) )?(not found|no longer available|does not exist)")
        .expect("the pattern is valid")
});
const LOGIN_WORDS: [&str; 8] = [
    "not logged in",
    "/login",
    "authenticat",
    "auth method",
    "unauthorized",
    "api key",
    "api_key",
    "sandbox required",
];

/// `None` for a failure that the next turn may escape. `program` is what the user would run.
pub(crate) fn sort(message: &str, program: &str) -> Option<Failure> {
    let lower = message.to_lowercase().replace('’', "'");
    let has = |words: &[&str]| words.iter().any(|word| lower.contains(word));
    // Agents pass on what their model's server said.
    let passed_on = Error::from_server(None, message, None);
    let (code, hint) = match passed_on {
        Error::Overflow(_) => (OVERFLOW, "Give the agent a smaller `--context`.".into()),
        _ if has(&QUOTA_WORDS) || matches!(passed_on, Error::QuotaSpent(_)) => {
            (NO_ACCESS, "Its quota is spent. Wait until it is renewed, or add credit.".into())
        }
        _ if has(&NO_MODEL_WORDS)
            || MISSING_MODEL.is_match(&lower)
            || matches!(passed_on, Error::NotFound(_)) =>
        {
            (NO_MODEL, "Check the name of its model.".into())
        }
        _ if has(&LOGIN_WORDS) => (NO_ACCESS, format!("Run `{program}` to sign in or mend it.")),
        _ => return None,
    };
    Some(Failure::new(code, message).hint(hint))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_model_is_known_without_its_status() {
        for message in [
            "[API Error: models/nope is not found]",
            "[API Error: This model models/gemini-2.0-flash is no longer available.]",
            "[API Error: Publisher Model `projects/p/models/nope` was not found.]",
        ] {
            assert_eq!(sort(message, "gemini").unwrap().code.to_string(), NO_MODEL, "{message}");
        }
        assert!(sort("The file a.txt was not found.", "gemini").is_none());
    }
}
