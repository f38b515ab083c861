//! A coding agent's session, which a seat keeps from turn to turn.
//!
//! Each seat of each room has a folder in the user's state folder, which git can't move and which
//! no confined seat can read. Before a try, the driver notes there what the agent is about to be
//! told. The producer then notes how far the agent got.
//!
//! A session only saves work. Whatever goes wrong with one, the agent starts afresh from a full
//! briefing, so failures here are not reported.

mod folders;
mod memory;
mod stores;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) use folders::{
    claude_settings, codex_databases, note_revert, remove_codex_databases, sweep_claude_settings,
};
pub(crate) use memory::{Grant, Memory};
use serde::{Deserialize, Serialize};
pub(crate) use stores::{Store, codex_database, isolate_sessions};
use substrate_kernel::Usage;
use substrate_text::OrLog;
use substrate_turns::Name;

use self::folders::{digest, make_private, root};
use self::memory::Progress;

const MEMORY: &str = "session.json";
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Names the session of one seat in one room.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Key(String);

impl Key {
    /// `opening` is the hash of the room's first entry, which no fork or namesake shares.
    pub fn new(project: &Path, opening: &str, seat: &Name) -> Self {
        Self(digest(&format!("{}\n{opening}\n{}", project.display(), seat.key())))
    }

    /// A record can hold any key, and it becomes a path.
    fn folder(&self) -> Option<PathBuf> {
        let is_plain = !self.0.is_empty() && self.0.chars().all(|c| c.is_ascii_hexdigit());
        root().filter(|_| is_plain).map(|root| root.join(&self.0))
    }

    pub fn load(&self) -> Option<Memory> {
        load(&self.folder()?)
    }

    pub fn save(&self, memory: &Memory) -> Option<()> {
        let folder = self.folder()?;
        make_private(&folder)?;
        save(&folder, memory)
    }

    /// Deletes the session, and any other that has not been used for a month.
    pub fn end(&self) {
        let all = root().and_then(|root| root.read_dir().ok()).into_iter().flatten().flatten();
        let is_old = |folder: &fs::DirEntry| {
            let age = folder.metadata().and_then(|it| it.modified()).map(|time| time.elapsed());
            folder.path().is_dir() && matches!(age, Ok(Ok(age)) if age > KEPT_FOR)
        };
        for folder in all.filter(is_old).map(|folder| folder.path()).chain(self.folder()) {
            // A driver that was killed left the files with the program.
            if let Some(id) = load(&folder).and_then(|memory| memory.id) {
                stores::take_back(&id, &folder);
            }
            fs::remove_dir_all(folder).or_log("remove a session");
        }
    }
}

fn load(folder: &Path) -> Option<Memory> {
    serde_json::from_slice(&fs::read(folder.join(MEMORY)).ok()?).ok()
}

fn save(folder: &Path, memory: &Memory) -> Option<()> {
    let (path, json) = (folder.join(MEMORY), serde_json::to_vec(memory).ok()?);
    let access = substrate_durable::Access::Private;
    let saved = substrate_durable::replace(&path, &json, access);
    // What it said before is no longer true.
    saved.inspect_err(|_| drop(fs::remove_file(&path))).ok()
}

/// A session in the hands of the producer that runs the agent.
pub(crate) struct Session {
    folder: PathBuf,
    memory: Memory,
}

impl Session {
    /// Only the run that the driver noted gets it, so a live replay never adds to a session.
    pub fn of_run(key: &Key, run: &str) -> Option<Self> {
        let memory = key.load().filter(|memory| memory.run == run)?;
        Some(Self { folder: key.folder()?, memory })
    }

    /// The program's name for it, if there is something to resume.
    pub fn id(&self) -> Option<&str> {
        self.memory.id.as_deref()
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Puts its files where the program looks for them, until this is dropped.
    pub fn lend(&mut self) {
        stores::lend(&self.folder);
    }

    /// The program has named the session that it is in.
    pub fn named(&mut self, id: &str) {
        if self.id() != Some(id) {
            self.memory.id = Some(id.into());
            save(&self.folder, &self.memory);
        }
    }

    /// The agent has begun to answer, so its prompt is in its session.
    pub fn heard(&mut self) {
        self.reach(Progress::Saving);
    }

    /// The agent has begun to answer, but may drop the whole turn if it is stopped.
    pub fn began(&mut self) {
        self.reach(Progress::Working);
    }

    pub fn answered(&mut self) {
        self.reach(Progress::Answered);
    }

    /// Whether the agent did anything in this run.
    pub fn has_begun(&self) -> bool {
        self.memory.progress != Progress::Asked
    }

    /// This turn's part, from a program that counts its whole session.
    pub fn spent_of(&mut self, total: Usage) -> Usage {
        // A program that crashes counts nothing, and goes on from its last count.
        if total == Usage::ZERO {
            return total;
        }
        let before = std::mem::replace(&mut self.memory.spent, total);
        save(&self.folder, &self.memory);
        if total.input < before.input || total.cost_usd.is_some_and(|it| it < before.known_cost()) {
            return total;
        }
        let part = |count: fn(&Usage) -> u64| count(&total).saturating_sub(count(&before));
        Usage {
            input: part(|it| it.input),
            cached: part(|it| it.cached),
            cache_write: part(|it| it.cache_write),
            cache_write_1h: part(|it| it.cache_write_1h),
            output: part(|it| it.output),
            reasoning: part(|it| it.reasoning),
            cost_usd: total.cost_usd.map(|cost| cost.saturating_sub(before.known_cost())),
            ..Usage::ZERO
        }
    }

    /// For a session that the program can't go on with.
    pub fn start_afresh(&mut self) {
        if let Some(id) = self.memory.forget() {
            stores::take_back(&id, &self.folder);
        }
        stores::clear(&self.folder);
        save(&self.folder, &self.memory);
    }

    fn reach(&mut self, progress: Progress) {
        if self.memory.reach(progress) {
            save(&self.folder, &self.memory);
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some(id) = self.id() {
            stores::take_back(id, &self.folder);
        }
    }
}
