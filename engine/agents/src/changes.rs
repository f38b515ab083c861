//! What a turn changed in the workspace: its diff, and the moderator's revert.
//!
//! A revert is an entry that lists the same files, so reverting that entry undoes it.

use std::path::PathBuf;

use substrate_bus::Store;
use substrate_kernel::Problem;
use substrate_turns::{
    Act, Coverage, Entry, Kind, Phase, Query, Refusal, Request, Seat, Space, Status, Work,
    transcript,
};
pub use substrate_workspace::{Applied, Diff, Direction, Preview};
use substrate_workspace::{FileChange, History, Summary};

use crate::Error;

/// The list of changed files on an entry is cut here. Its diff has them all.
const MOST_CHANGED_BYTES: usize = 64 << 10;

pub(crate) const SNAPSHOTS: &str = "snapshots";
pub(crate) const CHECKOUTS: &str = "checkouts";

/// What holds copies of the project's files is never in the project, where Git could stage it.
pub(crate) fn state_folder(space: &Space, name: &str) -> Result<PathBuf, Error> {
    substrate_text::folders::state().ok_or(Error::NoHome)?;
    space.make_in_state(name).map_err(Error::file(name.as_ref()))
}

pub(crate) fn history(space: &Space) -> Result<History, Problem> {
    let history = History::new(space.project(), state_folder(space, SNAPSHOTS)?);
    Ok(history.with_format_1(space.local(SNAPSHOTS)))
}

/// A turn's later tries are `ID-2`, `ID-3` and so on. All keep their changes under the first's name.
pub(crate) fn first_run(run: &str) -> &str {
    run.split('-').next().unwrap_or(run)
}

/// What an entry says of a turn's files.
pub(crate) fn listed(summary: &Summary) -> Work {
    let mut bytes = 0;
    let fits = |path: &&String| {
        bytes += path.len() + 3;
        bytes <= MOST_CHANGED_BYTES
    };
    let changed: Vec<_> = summary.changed.iter().take_while(fits).cloned().collect();
    let observed = summary.observed.iter().take_while(|path| Some(*path) <= changed.last());
    let is_whole = !summary.is_incomplete && changed.len() == summary.changed.len();
    Work {
        observed: observed.cloned().collect(),
        changed,
        ignored: summary.ignored,
        changes: if is_whole { Coverage::Complete } else { Coverage::Incomplete },
        ..Work::default()
    }
}

/// The changes of one turn.
pub struct Changes {
    project: PathBuf,
    history: History,
    /// The turn's first run, after which its record is named.
    run: String,
    /// `None` for a turn that is named by its run.
    entry: Option<Entry>,
}

impl Changes {
    /// This machine's record may know more than the entry, which was written while a turn still ran.
    pub fn of(space: &Space, entry: &Entry) -> Result<Self, Problem> {
        let (seq, work) = (entry.seq, &entry.work);
        let Some(run) = &work.run else {
            return Err(match work.changes {
                Coverage::Complete if entry.kind().is_answer() => Error::NotDriven(seq),
                Coverage::Complete => Error::NoChanges { seq, put_back: None },
                _ => Error::Untracked(seq),
            }
            .into());
        };
        let changes = Self { entry: Some(entry.clone()), ..Self::of_run(space, run)? };
        if changes.patch_entry().is_some() {
            return Ok(changes);
        }
        match changes.history.summary(&changes.run) {
            Err(substrate_workspace::Error::NotStored(_))
                if work.changes == Coverage::Untracked =>
            {
                Err(Error::Untracked(seq).into())
            }
            Err(substrate_workspace::Error::NotStored(_))
                if work.changed.is_empty() && work.ignored == 0 =>
            {
                // Format 1 kept what a blind turn had changed there.
                let put_back =
                    Some(space.runs().join(".put-back").join(run)).filter(|it| it.is_dir());
                Err(Error::NoChanges { seq, put_back }.into())
            }
            found => Ok(found.map(|_| changes)?),
        }
    }

    pub fn of_run(space: &Space, run: &str) -> Result<Self, Problem> {
        Ok(Self {
            project: space.project().into(),
            history: history(space)?,
            run: first_run(run).into(),
            entry: None,
        })
    }

    /// `typed` may be a unique start of a run's id. Changes can outlast their run's record.
    pub fn find(space: &Space, typed: &str) -> Result<Self, Problem> {
        match Store::new(space.path()).find(typed) {
            Ok(record) => {
                let run = record.folder().file_name().and_then(|name| name.to_str());
                Self::of_run(space, run.unwrap_or(typed))
            }
            Err(substrate_bus::Error::NoSuchRun { .. }) => Self::of_run(space, typed),
            Err(error) => Err(error.into()),
        }
    }

    pub fn diff(&self) -> Result<Diff, Problem> {
        match self.patch_entry() {
            Some(_) => Ok(self.history.patch(&self.run)?.diff),
            None => Ok(self.history.diff(&self.run)?),
        }
    }

    /// The entry's number, if it is an attempt. Its run's name then also stands for its adoption.
    fn patch_entry(&self) -> Option<u64> {
        self.entry.as_ref().filter(|entry| entry.work.patch.is_some()).map(|entry| entry.seq)
    }

    fn refuse_patch(&self) -> Result<(), Error> {
        self.patch_entry().map_or(Ok(()), |seq| Err(Error::OnlyAPatch(seq)))
    }

    pub fn is_reverted(&self) -> Result<bool, Problem> {
        Ok(self.patch_entry().is_none() && self.history.is_reverted(&self.run)?)
    }

    pub fn preview(&self, direction: Direction) -> Result<Preview, Problem> {
        self.refuse_patch()?;
        Ok(self.history.preview(&self.run, direction)?)
    }

    /// Reverts the turn or undoes its revert, and records that in the room. An ended room takes no
    /// more entries, but its moderator may still revert. A guest's files are their own, so there
    /// is no moderator and no entry.
    pub fn apply(
        &self,
        direction: Direction,
        moderator: Option<&dyn Seat>,
    ) -> Result<Applied<Option<Entry>>, Problem> {
        let status = moderator.map(Seat::status).transpose()?;
        status.iter().try_for_each(Self::check_moderator)?;
        self.refuse_patch()?;
        self.history.move_format_1()?;
        let head = status.map_or(0, |status| status.head);
        self.history.apply(&self.run, direction, head, |since| {
            match moderator.zip(self.entry.as_ref()) {
                Some((moderator, entry)) => self.record(moderator, entry, since),
                None => {
                    crate::session::note_revert(&self.project);
                    Ok(None)
                }
            }
        })
    }

    /// `since` is the room's last entry when this revert was first tried.
    fn record(
        &self,
        moderator: &dyn Seat,
        turn: &Entry,
        since: u64,
    ) -> Result<Option<Entry>, Problem> {
        let (status, mut last) = (moderator.status()?, turn.clone());
        for later in transcript(moderator, Query::range(turn.seq + 1, status.head)) {
            let later = later?;
            if later.kind() == Kind::Revert && later.work.run == turn.work.run {
                last = later;
            }
        }
        if last.kind() == Kind::Revert && last.seq > since {
            return Ok(Some(last));
        }
        if status.status == Phase::Ended {
            return Ok(None);
        }
        let Work { changed, ignored, .. } = listed(&self.history.summary(&self.run)?);
        // The entry has the names with keys blanked, which this process may not know.
        let is_listed = changed.len() == turn.work.changed.len();
        let changed = if is_listed { turn.work.changed.clone() } else { changed };
        let work = Work { run: turn.work.run.clone(), changed, ignored, ..Work::default() };
        moderator.act(Request { work, ..Act::Revert { seq: last.seq }.into() }).map(Some)
    }

    /// Fails unless this is the moderator's own view of the room.
    pub fn check_moderator(status: &Status) -> Result<(), Problem> {
        status.ends_wait()?;
        let is_moderator = status.you.as_ref() == Some(&status.moderator);
        if is_moderator { Ok(()) } else { Err(status.refusal(&Refusal::NotModerator)) }
    }

    /// The diff, under what a reader must know about it.
    pub fn shown(diff: &Diff) -> String {
        let gap =
            if diff.is_incomplete { "What else this turn changed is not known.\n" } else { "" };
        format!("{gap}{}{}", notes(&diff.files), diff.text)
    }

    pub fn shown_preview(preview: &Preview) -> String {
        let left = note(
            "Left as it is, being too large to keep, moved in from outside the snapshot, or ignored and changed since",
            &preview.left,
        );
        format!("{left}{}{}", notes(&preview.files), preview.diff)
    }
}

fn notes(files: &[FileChange]) -> String {
    let those = |is: fn(&FileChange) -> bool| -> Vec<_> {
        files.iter().filter(|it| is(it)).map(|it| it.path.clone()).collect()
    };
    note(
        "Only seen to change while a command ran, so possibly by someone else",
        &those(|it| it.observed),
    ) + &note("Ignored by Git, and named on no entry", &those(|it| it.ignored))
}

pub(crate) fn note(what: &str, paths: &[String]) -> String {
    let paths: Vec<_> = paths.iter().map(|path| substrate_text::escape_line(path)).collect();
    if paths.is_empty() { String::new() } else { format!("{what}: {}\n", paths.join(", ")) }
}
