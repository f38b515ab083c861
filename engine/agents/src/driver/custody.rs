//! What becomes of the project's files in a turn that is able to change them.
//!
//! In an ordinary turn a snapshot tells what changed, for the entry. A blind turn may change nothing:
//! its rights drop to reading and its commands are enclosed, and for whatever neither of those holds,
//! a vigil puts the changes back.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use substrate_kernel::Problem;
use substrate_tools::{History, Vigil, WritingTurn};
use substrate_turns::{Activity, Phase, Space};

use super::Driver;
use super::attendance::Shared;
use super::lookout::Interruption;
use super::turn::Turn;
use crate::producers::Enclosure;
use crate::{Rights, changes};

const LOOK_FOR_LOCK: Duration = Duration::from_millis(100);
/// A command without `--tools` seldom writes, so a long turn in another room must not hold it up.
const PATIENCE: Duration = Duration::from_secs(2);
/// A snapshot copies the project once and looks through it twice a turn. Past these sizes, which a
/// home folder has, only `--tools write` is worth that.
const MOST_FILES: u64 = 20_000;
const MOST_BYTES: u64 = 512 << 20;
/// The list of changed files on an entry is cut here. Its diff has them all.
const MOST_CHANGED_BYTES: usize = 64 << 10;

pub(super) enum Custody {
    Snapshot(WritingTurn),
    Vigil(Vigil),
}

/// What an attendance looks into once, when a turn first needs to know.
#[derive(Default)]
pub(super) struct Findings {
    has_sandbox: AtomicBool,
    is_small: OnceLock<bool>,
}

/// Where the changes of a blind turn are kept, if any were put back. No run can have that name.
pub(crate) fn put_back_folder(space: &Space, run: &str) -> PathBuf {
    space.runs().join(".put-back").join(run)
}

impl Shared {
    /// Fails where commands can't be enclosed. It then looks again, as the user may have mended that.
    pub fn check_sandbox(&self) -> Result<(), Problem> {
        if !self.findings.has_sandbox.load(Ordering::Relaxed) {
            substrate_tools::frozen_enclosure(self.space.project())
                .map_err(Enclosure::unavailable)?;
            self.findings.has_sandbox.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    fn is_project_small(&self) -> bool {
        let look = || changes::history(&self.space).is_within(MOST_FILES, MOST_BYTES);
        *self.findings.is_small.get_or_init(|| look().unwrap_or(false))
    }
}

impl Driver {
    /// `None` for a turn that can change nothing, or whose changes go unwatched.
    pub(super) fn take_custody(&mut self, turn: &Turn) -> Result<Option<Custody>, Interruption> {
        let agent = turn.agent;
        let has_loose_commands = agent.runs_commands() && turn.enclosure.is_none();
        let is_loose = has_loose_commands || agent.runs_unconfined_acp();
        let snapshot =
            |history: &History| Ok(history.begin(&turn.note.first_run)?.map(Custody::Snapshot));
        let vigil = |history: &History| Ok(history.begin_vigil()?.map(Custody::Vigil));

        match (turn.status.blind_since, turn.rights) {
            (None, Some(Rights::Write | Rights::Exec)) => self.wait_for(turn, snapshot, None),
            // With `--tools read`, the user vouches for an unconfined agent.
            (None, Some(Rights::Read)) => Ok(None),
            _ if !is_loose => Ok(None),
            (None, None) if self.shared.is_project_small() => {
                self.wait_for(turn, snapshot, Some(PATIENCE))
            }
            (Some(_), _) if self.shared.is_project_small() => self.wait_for(turn, vigil, None),
            (Some(_), _) if has_loose_commands && agent.is_confined() => {
                let message = "There is no sandbox to keep a blind turn from changing files, and the \
                               project is too large to put them back.";
                let hint = self.shared.check_sandbox().err().map(|problem| problem.hint);
                Err(Interruption::Failed(Problem::failed(
                    "no_sandbox",
                    message,
                    hint.unwrap_or_default(),
                )))
            }
            _ => Ok(None),
        }
    }

    /// Waits for any writing turn in the workspace, in whichever room.
    fn wait_for(
        &mut self,
        turn: &Turn,
        begin: impl Fn(&History) -> Result<Option<Custody>, substrate_tools::Error>,
        patience: Option<Duration>,
    ) -> Result<Option<Custody>, Interruption> {
        self.seat.announce(Activity::Writing { run: None });
        let (history, started) = (changes::history(&self.shared.space), Instant::now());
        loop {
            if let Some(custody) = begin(&history).map_err(Interruption::failed)? {
                return Ok(Some(custody));
            }
            let status = self.look_during(turn.occasion)?;
            let is_over = patience.is_some_and(|patience| started.elapsed() >= patience);
            if is_over && status.status == Phase::Active {
                self.tell("goes on without a snapshot, as another turn has the project".into());
                return Ok(None);
            }
            self.lookout.sleep(&status, Some(LOOK_FOR_LOCK));
        }
    }

    /// Returns the files to list on the turn's entry.
    pub(super) fn release(&self, custody: Custody, turn: &Turn) -> Vec<String> {
        let changes = match custody {
            Custody::Snapshot(snapshot) => snapshot.finish(),
            Custody::Vigil(vigil) => self.put_back(vigil, &turn.note.run()).map(|()| Vec::new()),
        };
        let changes = changes.unwrap_or_else(|error| {
            self.shared.warn(&*self.seat, error.into());
            Vec::new()
        });
        let mut bytes = 0;
        let fits = |path: &String| {
            bytes += path.len() + 3;
            bytes <= MOST_CHANGED_BYTES
        };
        changes.into_iter().map(|change| change.path).take_while(fits).collect()
    }

    /// The notice names no file, as a name could give the answer away.
    fn put_back(&self, vigil: Vigil, run: &str) -> Result<(), substrate_tools::Error> {
        let folder = put_back_folder(&self.shared.space, run);
        let files = match vigil.end(&folder)?.len() {
            0 => return Ok(()),
            1 => "1 file changed during a blind turn, and was".into(),
            count => format!("{count} files changed during a blind turn, and were"),
        };
        let folder = folder.strip_prefix(self.shared.space.project()).unwrap_or(&folder);
        let hint = format!("The changes, and any edit of yours, are kept in {}.", folder.display());
        self.shared
            .warn(&*self.seat, Problem::failed("put_back", format!("{files} put back."), hint));
        Ok(())
    }
}
