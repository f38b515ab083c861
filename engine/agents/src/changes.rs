//! What a turn changed in the workspace: its diff, and the moderator's revert.
//!
//! A revert is an entry that lists the same files, so reverting that entry undoes it.

use substrate_bus::Store;
use substrate_kernel::Problem;
use substrate_tools::{Direction, History};
pub use substrate_tools::{FileChange, Preview};
use substrate_turns::{
    Act, Entry, Kind, Phase, Query, Refusal, Request, Seat, Space, Status, Work, transcript,
};

use crate::Error;
use crate::driver::put_back_folder;

pub(crate) fn history(space: &Space) -> History {
    History::new(space.project(), space.local("snapshots"))
}

/// The changes of one turn.
pub struct Changes {
    history: History,
    /// The turn's first run, after which its snapshot is named.
    run: String,
    /// `None` for a turn that was stopped before it had an entry.
    entry: Option<Entry>,
}

impl Changes {
    pub fn of(space: &Space, entry: &Entry) -> Result<Self, Problem> {
        let run = entry.work.run.as_ref().filter(|_| !entry.work.changed.is_empty());
        let run = run.ok_or_else(|| {
            let kept = entry.work.run.as_ref().map(|run| put_back_folder(space, run));
            Error::NoChanges { seq: entry.seq, put_back: kept.filter(|kept| kept.is_dir()) }
        })?;
        Ok(Self { entry: Some(entry.clone()), ..Self::of_run(space, run) })
    }

    pub fn of_run(space: &Space, run: &str) -> Self {
        let first = run.split('-').next().unwrap_or(run);
        Self { history: history(space), run: first.into(), entry: None }
    }

    /// `typed` may be a unique start of a run's id. Changes can outlast their run's record.
    pub fn find(space: &Space, typed: &str) -> Result<Self, Problem> {
        match Store::new(space.path()).find(typed) {
            Ok(record) => {
                let run = record.folder().file_name().and_then(|name| name.to_str());
                Ok(Self::of_run(space, run.unwrap_or(typed)))
            }
            Err(substrate_bus::Error::NoSuchRun { .. }) => Ok(Self::of_run(space, typed)),
            Err(error) => Err(error.into()),
        }
    }

    pub fn files(&self) -> Result<Vec<FileChange>, Problem> {
        Ok(self.history.changes(&self.run)?)
    }

    /// In the unified format.
    pub fn diff(&self) -> Result<String, Problem> {
        Ok(self.history.diff(&self.run)?)
    }

    pub fn is_reverted(&self) -> Result<bool, Problem> {
        Ok(self.history.is_reverted(&self.run)?)
    }

    /// What `toggle` would do.
    pub fn preview(&self) -> Result<Preview, Problem> {
        Ok(self.history.preview(&self.run, self.direction()?)?)
    }

    /// Reverts the turn, or undoes its revert, and records that in the room. An ended room takes no
    /// more entries, but its moderator may still revert.
    pub fn toggle(&self, moderator: &dyn Seat) -> Result<Option<Entry>, Problem> {
        let status = moderator.status()?;
        Self::check_moderator(&status)?;
        self.toggle_files()?;
        let Some(entry) = self.entry.as_ref().filter(|_| status.status != Phase::Ended) else {
            return Ok(None);
        };
        let mut seq = entry.seq;
        for later in transcript(moderator, Query::range(entry.seq + 1, status.head)) {
            let later = later?;
            if later.kind == Kind::Revert && later.details.reverts == Some(seq) {
                seq = later.seq;
            }
        }
        let Work { run, changed, .. } = entry.work.clone();
        let work = Work { run, changed, ..Work::default() };
        moderator.act(Request { work, ..Act::Revert { seq }.into() }).map(Some)
    }

    /// The same without an entry: for a guest's own files, of which the room knows nothing.
    pub fn toggle_files(&self) -> Result<(), Problem> {
        Ok(self.history.apply(&self.run, self.direction()?).map(drop)?)
    }

    /// Fails unless this is the moderator's own view of the room.
    pub fn check_moderator(status: &Status) -> Result<(), Problem> {
        status.ends_wait()?;
        let is_moderator = status.you.as_ref() == Some(&status.moderator);
        if is_moderator { Ok(()) } else { Err(status.refusal(&Refusal::NotModerator)) }
    }

    fn direction(&self) -> Result<Direction, Problem> {
        Ok(if self.is_reverted()? { Direction::Undo } else { Direction::Revert })
    }
}
