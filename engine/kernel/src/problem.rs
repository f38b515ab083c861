//! An error as every interface reports it. Each crate maps its own errors to one, in one place.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::Hint;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    /// A stable name for programs, in snake case.
    pub code: Cow<'static, str>,
    /// What holds, as a sentence.
    pub message: String,
    /// What to do about it, as a sentence.
    pub hint: Hint,
    #[serde(skip)]
    pub class: Class,
}

/// What sort of problem it is. The value is the process's exit status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Class {
    #[default]
    Failed = 1,
    Usage = 2,
    Refused = 3,
    TimedOut = 4,
    Damaged = 5,
}

impl Problem {
    pub fn new(
        class: Class,
        code: &'static str,
        message: impl Into<String>,
        hint: impl Into<Hint>,
    ) -> Self {
        Self { code: code.into(), message: message.into(), hint: hint.into(), class }
    }

    pub fn failed(code: &'static str, message: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self::new(Class::Failed, code, message, hint)
    }

    pub fn usage(code: &'static str, message: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self::new(Class::Usage, code, message, hint)
    }
}
