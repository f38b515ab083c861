//! Applies an attempt's patch to the project, and records that.

use substrate_kernel::Problem;
use substrate_turns::{
    Act, Details, Entry, Kind, Query, Refusal, Request, Seat, Space, Work, transcript,
};
use substrate_workspace::{Applied, History, Preview};

use crate::{Error, changes};

pub struct Adoption {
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
        Ok(Self { history: changes::history(space)?, seq, run })
    }

    /// It fails as `apply` would, as on a conflict.
    pub fn preview(&self) -> Result<Preview, Problem> {
        Ok(self.history.preview_adoption(changes::first_run(&self.run))?)
    }

    /// One that was cut short is completed, and recorded once.
    pub fn apply(&self, moderator: &dyn Seat) -> Result<Applied<Entry>, Problem> {
        let head = moderator.status()?.head;
        self.history
            .adopt(changes::first_run(&self.run), head, |since| self.record(moderator, since))
    }

    /// `since` is the room's last entry when this adoption was first tried.
    fn record(&self, moderator: &dyn Seat, since: u64) -> Result<Entry, Problem> {
        for later in transcript(moderator, Query::range(since + 1, moderator.status()?.head)) {
            let later = later?;
            if later.details == (Details::Adopt { adopts: self.seq }) {
                return Ok(later);
            }
        }
        let listed = changes::listed(&self.history.summary(changes::first_run(&self.run))?);
        let work = Work { run: Some(self.run.clone()), ..listed };
        moderator.act(Request { work, ..Act::Adopt { seq: self.seq }.into() })
    }
}
