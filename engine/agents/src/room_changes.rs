//! All that a room's turns have changed in the project: one diff, and one commit.

use std::collections::BTreeMap;

use serde::Serialize;
use substrate_kernel::Problem;
use substrate_text::{escape_line, shortened};
use substrate_turns::{Coverage, Entry, Kind, Query, Seat, Space, Status, transcript};
use substrate_workspace::{Commit, CommitError, Diff, Direction, Error, FileChange, History};

use crate::changes::{Changes, first_run, history, note};

const ROOM: &str = "Substrate-Room";
const ENTRY: &str = "Substrate-Entry";
const HASH: &str = "Substrate-Hash";
const SUBJECT_LENGTH: usize = 72;

/// One turn that changed files, by its first run.
struct Turn {
    run: String,
    /// The entries that made its changes, or reverted them, or undid that.
    entries: Vec<Entry>,
    is_reverted: bool,
}

pub struct RoomChanges {
    history: History,
    status: Status,
    /// In the order in which they changed the files.
    turns: Vec<Turn>,
    /// The entries that changed files, or may have, in ways that this machine has no record of.
    pub unknown: Vec<u64>,
    /// The latest of those whose agent is not tracked, so that no machine has a record.
    last_untracked: Option<u64>,
    has_patches: bool,
}

impl RoomChanges {
    /// As far as this seat may read the room.
    pub fn of(space: &Space, seat: &dyn Seat) -> Result<Self, Problem> {
        let (status, history) = (seat.status()?, history(space)?);
        let (mut by_run, mut unknown) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        let mut has_patches = false;
        for entry in transcript(seat, Query::range(1, status.head).with_passes(true)) {
            let entry = Entry { body: String::new(), ..entry? };
            match entry.work.run.as_deref().map(|run| first_run(run).to_owned()) {
                // A patch changes nothing until an entry adopts it.
                _ if entry.work.patch.is_some() => has_patches = true,
                _ if entry.work.changes == Coverage::Untracked => unknown.push(entry.seq),
                // The entry that stopped a turn was written while it could still change files.
                Some(run) if entry.work.has_files() || !entry.kind().is_answer() => {
                    by_run.entry(run).or_default().push(entry);
                }
                _ => {}
            }
        }
        let (last_untracked, mut turns) = (unknown.last().copied(), Vec::new());
        for (run, entries) in by_run {
            match history.is_reverted(&run) {
                Ok(is_reverted) => turns.push(Turn { run, entries, is_reverted }),
                Err(Error::NotStored(_)) => {
                    unknown.extend(entries.iter().find(|it| it.work.has_files()).map(|it| it.seq));
                }
                Err(error) => return Err(error.into()),
            }
        }
        unknown.sort_unstable();
        turns.sort_by_key(Turn::place);
        Ok(Self { history, status, turns, unknown, last_untracked, has_patches })
    }

    /// Without the turns that are reverted.
    pub fn diff(&self) -> Result<Diff, Problem> {
        let standing = self.turns.iter().filter(|turn| !turn.is_reverted);
        let runs: Vec<_> = standing.map(|turn| turn.run.clone()).collect();
        let diff = self.history.diff_of_all(&runs)?;
        Ok(Diff { is_incomplete: diff.is_incomplete || !self.unknown.is_empty(), ..diff })
    }

    /// The diff, under what a reader must know about it.
    pub fn shown(&self, diff: &Diff) -> String {
        let gap = match &self.unknown[..] {
            [] if diff.is_incomplete => "What else its turns changed is not known.\n".into(),
            [] => String::new(),
            [.., last] => {
                let others = Some(self.unknown.len() - 1).filter(|others| *others > 0);
                let others = others.map(|it| format!(" and {it} before it")).unwrap_or_default();
                let why = self.why_unknown(*last);
                format!("What entry {last}{others} changed is not known. {why}\n")
            }
        };
        let none = if diff.files.is_empty() { "No changes of this room are known.\n" } else { "" };
        format!("{gap}{none}{}", Changes::shown(&Diff { is_incomplete: false, ..diff.clone() }))
    }

    /// Only the moderator may, even when the room has ended.
    pub fn plan_commit(self) -> Result<RoomCommit, Problem> {
        Changes::check_moderator(&self.status)?;
        let committed = self.turns.iter().any(|it| it.is_reverted).then(|| self.last_committed());
        let part = |turn: &Turn| match turn.is_reverted {
            false => Some((turn.run.clone(), Direction::Apply)),
            true => {
                turn.stood_at(committed.flatten()?).then(|| (turn.run.clone(), Direction::Revert))
            }
        };
        let parts = Vec::from_iter(self.turns.iter().filter_map(part));
        let commit = self.history.plan_commit(&parts).map_err(|error| self.explain(error))?;
        let last = self.entries().max_by_key(|entry| entry.seq).expect("a commit has a turn");
        let trailers =
            format!("{ROOM}: {}\n{ENTRY}: {}\n{HASH}: {}", self.status.room, last.seq, last.hash);
        let left = "Left out, being secret, too large to keep or in another repository";
        let shown = note(left, &commit.left) + &self.shown(&commit.diff);
        // An editor would take a line that begins with `#` for a comment.
        let topic = escape_line(self.status.topic.trim_start_matches(['#', ' '])).into_owned();
        let subject = shortened(&topic, SUBJECT_LENGTH);
        Ok(RoomCommit { entry: last.seq, shown, subject, trailers, commit })
    }

    fn why_unknown(&self, seq: u64) -> &'static str {
        if self.last_untracked == Some(seq) {
            "Its agent is not tracked, since it was added without `--tools write`."
        } else {
            "Its record was pruned, or made on another machine."
        }
    }

    /// The history knows only of the turns that it was given.
    fn explain(&self, error: CommitError) -> Problem {
        let (cause, hint) = match (&error, self.unknown.last()) {
            (CommitError::Nothing(_), Some(seq)) => (
                format!("what entry {seq} changed is not known"),
                format!("{} Commit those files with Git.", self.why_unknown(*seq)),
            ),
            (CommitError::Nothing(_), None) if self.has_patches && self.turns.is_empty() => (
                "no patch has been adopted".into(),
                format!("Apply one with `substrate adopt {} SEQ`.", self.status.room),
            ),
            _ => return error.into(),
        };
        let message = format!("There is nothing to commit: {cause}.");
        Problem { message, hint: hint.into(), ..error.into() }
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.turns.iter().flat_map(|turn| &turn.entries)
    }

    /// The entry that the room's latest commit names.
    fn last_committed(&self) -> Option<u64> {
        let named = |hash: String| self.entries().find(|it| it.hash == hash).map(|it| it.seq);
        self.history.trailers(HASH).into_iter().find_map(named)
    }
}

impl Turn {
    /// A revert without an entry is taken to have come last.
    fn place(&self) -> u64 {
        let is_wanted = |entry: &&Entry| (entry.kind() == Kind::Revert) == self.is_reverted;
        self.entries.iter().rfind(is_wanted).map_or(u64::MAX, |entry| entry.seq)
    }

    /// Whether its changes were in the files as of that entry.
    fn stood_at(&self, seq: u64) -> bool {
        let earlier = self.entries.iter().take_while(|entry| entry.seq <= seq);
        earlier.fold(false, |stood, entry| entry.kind() != Kind::Revert || !stood)
    }
}

/// A commit of a room's changes that is worked out, and yet to be made.
pub struct RoomCommit {
    commit: Commit,
    /// Its diff, under what a reader must know about it.
    pub shown: String,
    /// The room's last entry that changed files.
    entry: u64,
    subject: String,
    trailers: String,
}

#[derive(Serialize)]
pub struct CommitMade {
    pub commit: String,
    pub branch: Option<String>,
    pub message: String,
    pub entry: u64,
    pub files: Vec<FileChange>,
    pub left: Vec<String>,
    /// The files of which a hook changed what was committed.
    pub rewritten: Vec<String>,
    /// What the hooks printed.
    pub hooks: String,
}

impl RoomCommit {
    /// `typed`, or else the room's topic, and then the trailers.
    pub fn message(&self, typed: Option<&str>) -> Result<String, Problem> {
        let is_ours = |line: &&str| {
            line.split_once(':').is_some_and(|it| [ROOM, ENTRY, HASH].contains(&it.0))
        };
        let lines = typed.unwrap_or(&self.subject).lines().filter(|line| !is_ours(line));
        let text = lines.map(str::trim_end).collect::<Vec<_>>().join("\n");
        let text =
            Some(text.trim()).filter(|text| !text.is_empty()).ok_or(CommitError::NoMessage)?;
        let is_key = |key: &str| key.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-');
        let is_trailer = |line: &str| line.split_once(": ").is_some_and(|it| is_key(it.0));
        // Git reads trailers only from the last paragraph.
        let has_trailers = text.rsplit_once("\n\n").is_some_and(|it| it.1.lines().all(is_trailer));
        Ok(format!("{text}\n{}{}", if has_trailers { "" } else { "\n" }, self.trailers))
    }

    /// The command with which Git would have a message edited.
    pub fn editor(&self) -> Option<String> {
        self.commit.editor()
    }

    /// Runs the user's hooks, so it may take long.
    pub fn make(self, typed: Option<&str>) -> Result<CommitMade, Problem> {
        let made = self.commit.make(&self.message(typed)?)?;
        Ok(CommitMade {
            commit: made.id,
            branch: self.commit.branch,
            message: made.message,
            entry: self.entry,
            files: self.commit.diff.files,
            left: self.commit.left,
            rewritten: made.rewritten,
            hooks: made.said,
        })
    }
}

impl CommitMade {
    /// One or two sentences.
    pub fn in_words(&self) -> String {
        let (count, id) = (self.files.len(), &self.commit[..self.commit.len().min(7)]);
        let place = self.branch.as_deref().unwrap_or("a detached HEAD");
        let files = format!("{count} file{}", if count == 1 { "" } else { "s" });
        let rewritten = note(" A hook changed", &self.rewritten);
        escape_line(format!("Committed {files} to {place} as {id}.{rewritten}").trim_end()).into()
    }
}
