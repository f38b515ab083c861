//! Applies an attempt's patch to the project, and records that.

use std::path::PathBuf;

use substrate_kernel::Problem;
use substrate_text::OrLog;
use substrate_turns::{
    Act, Details, Entry, Kind, Query, Refusal, Request, Seat, Space, Work, transcript,
};
use substrate_workspace::{Applied, History, Preview};

use super::finisher::Finisher;
use crate::{Error, changes};

pub struct Adoption {
    project: PathBuf,
    history: History,
    seq: u64,
    run: String,
}

impl Adoption {
    /// Fails unless entry `seq` has a patch, and `moderator` may adopt it now.
    pub fn of(space: &Space, moderator: &dyn Seat, seq: u64) -> Result<Self, Problem> {
        let status = moderator.status()?;
        let name = moderator.name().ok_or_else(substrate_turns::nameless)?;
        status.may(name, Kind::Adopt).map_err(|refusal| status.refusal(&refusal))?;
        let entry =
            moderator.entry(seq)?.ok_or_else(|| status.refusal(&Refusal::NoSuchEntry(seq)))?;
        let run =
            entry.work.run.filter(|_| entry.work.patch.is_some()).ok_or(Error::NoPatch(seq))?;
        Ok(Self { project: space.project().into(), history: changes::history(space)?, seq, run })
    }

    /// It fails as `apply` would, as on a conflict.
    pub fn preview(&self) -> Result<Preview, Problem> {
        Ok(self.history.preview_adoption(changes::first_run(&self.run))?)
    }

    /// One that was cut short is completed, and recorded once. If the files have the patch from an
    /// earlier adoption, that one's entry is given again.
    pub fn apply(&self, moderator: &dyn Seat) -> Result<Applied<Entry>, Problem> {
        let (status, name) = (moderator.status()?, changes::first_run(&self.run));
        let start = || Finisher::start(&self.project, &status, self.seq).or_log("start a finisher");
        let _finisher = (!Finisher::is_this_process()).then(start);
        match self.history.adopt(name, status.head, |since| self.record(moderator, since)) {
            Err(problem) if problem.code == "nothing_to_do" => {
                let recorded = self.last_after(moderator, self.seq)?.ok_or(problem)?;
                Ok(Applied { files: Vec::new(), left: Vec::new(), kept: None, recorded })
            }
            adopted => adopted,
        }
    }

    fn last_after(&self, moderator: &dyn Seat, since: u64) -> Result<Option<Entry>, Problem> {
        let mut last = None;
        for later in transcript(moderator, Query::range(since + 1, moderator.status()?.head)) {
            last = Some(later?)
                .filter(|it| it.details == Details::Adopt { adopts: self.seq })
                .or(last);
        }
        Ok(last)
    }

    /// `since` is the room's last entry when this adoption was first tried.
    fn record(&self, moderator: &dyn Seat, since: u64) -> Result<Entry, Problem> {
        if let Some(recorded) = self.last_after(moderator, since)? {
            return Ok(recorded);
        }
        let listed = changes::listed(&self.history.summary(changes::first_run(&self.run))?);
        let work = Work { run: Some(self.run.clone()), ..listed };
        moderator.act(Request { work, ..Act::Adopt { seq: self.seq }.into() })
    }
}
