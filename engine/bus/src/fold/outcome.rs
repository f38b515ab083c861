//! Where a run stands, as its caller wants to know it.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;
use substrate_kernel::{Actor, Usage};

use crate::{Failure, Record, Seq, State, Status};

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
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Question {
    pub instance: Actor,
    /// Its `question` event.
    pub seq: Seq,
    pub text: String,
}

impl State {
    /// The open questions, in the order in which answers go to them.
    pub fn questions(&self) -> Vec<&Question> {
        let mut open: Vec<&Question> =
            self.running().filter_map(|it| it.question.as_deref()).collect();
        open.sort_by_key(|question| question.seq);
        open
    }

    /// Whether nothing can happen until a person answers.
    pub fn is_waiting(&self) -> bool {
        self.running().len() > 0 && self.running().all(|running| running.question.is_some())
    }

    /// `Running` also for a run whose process has died; `status_if` tells them apart.
    pub fn status(&self) -> Status {
        match (&self.ended, &self.paused) {
            (Some(ended), _) => ended.status,
            _ if self.is_waiting() => Status::Waiting,
            (_, Some(_)) => Status::Paused,
            _ => Status::Running,
        }
    }

    /// `live` is whether a process held the record before this state was read from it.
    pub fn status_if(&self, live: bool) -> Status {
        match self.status() {
            Status::Running if !live => Status::Crashed,
            status => status,
        }
    }

    /// Why it ended or paused, if it has.
    pub(crate) fn reason(&self) -> &str {
        let ended = self.ended.as_ref().map(|it| &it.reason);
        ended.or(self.paused.as_ref().map(|it| &it.reason)).map_or("", String::as_str)
    }

    /// How many events this run has had.
    pub(crate) fn events(&self) -> u64 {
        self.seq - self.first + 1
    }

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
            made_by: self.header.made_by.clone(),
            failure: ended.and_then(|ended| ended.failure.clone()),
            questions: self.questions().into_iter().cloned().collect(),
        }
    }
}
