//! Whether a run is running, waiting, paused or over, and why.

use crate::{Question, State, Status};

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
}
