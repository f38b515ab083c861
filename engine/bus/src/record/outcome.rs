//! Where a run stands, as its caller wants to know it.

use std::num::NonZeroU64;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;
use substrate_kernel::Usage;

use crate::{Failure, Question, Record, State, Status};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Outcome {
    pub run: String,
    /// The record's path.
    pub record: PathBuf,
    pub status: Status,
    pub reason: String,
    pub events: u64,
    pub result: Value,
    pub usage: Usage,
    /// The model or script that gave the answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub made_by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<Question>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused_messages: Option<NonZeroU64>,
}

impl State {
    pub fn outcome(&self, record: &Record) -> Outcome {
        let ended = self.ended.as_deref();
        Outcome {
            run: self.header.run.clone(),
            record: record.path().into(),
            status: self.status(),
            reason: self.reason().into(),
            events: self.events(),
            result: ended.and_then(|ended| ended.result.parse()).unwrap_or_default(),
            usage: self.usage,
            refused_messages: NonZeroU64::new(self.refused_messages),
            made_by: self.header.made_by.clone(),
            failure: ended.and_then(|ended| ended.failure.clone()),
            questions: self.questions().into_iter().cloned().collect(),
        }
    }
}
