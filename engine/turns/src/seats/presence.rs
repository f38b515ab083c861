//! Who is behind each seat right now. It lives under `local/`, and never enters the transcript.
//!
//! A process holds a lock on its seat's file, so one that was killed shows as away by itself.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use substrate_durable::{folder_of, lock_within};
use substrate_kernel::{Hint, HintPart};
use substrate_rooms::{Error, Listener, Name, Room, Watch};
use substrate_text::OrLog;

use crate::{Meeting, Space, Spending, Work};

/// A script, or a client that only fetches URLs, is gone for a moment between two looks.
const BETWEEN_LOOKS: Duration = Duration::from_secs(10);
/// It is gone for longer while it works out its answer.
const WHILE_ANSWERING: Duration = Duration::from_secs(600);
/// A moderator on another machine is taken to be there for so long after each call.
const BETWEEN_CALLS: Duration = Duration::from_secs(60);
/// Whatever deletes files is taken to have finished when it has been still for so long.
const AFTER_REMOVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "activity", rename_all = "snake_case")]
pub enum Activity {
    #[default]
    Away,
    Waiting,
    /// `run` is the id of the run behind the turn, when Substrate drives it.
    Writing {
        run: Option<String>,
    },
    /// It has the floor, and can't begin or go on until something else has ended.
    Queued {
        reason: String,
    },
    Failed {
        reason: String,
        /// `reason` in parts, if it names a remedy.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        remedy: Vec<HintPart>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Presence {
    pub name: Name,
    #[serde(flatten)]
    pub activity: Activity,
    /// It wants the floor.
    pub hand: bool,
}

impl Activity {
    pub fn failed(reason: impl Into<Hint>) -> Self {
        let reason = reason.into();
        Self::Failed { remedy: reason.typed_parts(), reason: reason.to_string() }
    }

    pub fn word(&self) -> &'static str {
        match self {
            Self::Away => "away",
            Self::Waiting => "waiting",
            Self::Writing { .. } => "writing",
            Self::Queued { .. } => "queued",
            Self::Failed { .. } => "failed",
        }
    }
}

/// One room's presence files.
pub(crate) struct PresenceFiles {
    space: Space,
    room: Room,
    /// Relative to the space.
    folder: PathBuf,
    held: Mutex<Option<(File, Activity)>>,
    /// When the held file was first found to be removed.
    lost: Mutex<Option<Instant>>,
}

impl PresenceFiles {
    pub fn new(space: Space, room: Room) -> Self {
        let folder = Path::new("local/presence").join(room.name().key());
        Self { space, room, folder, held: Mutex::new(None), lost: Mutex::new(None) }
    }

    /// A cloned project could link this folder, or a file in it, to the user's own. So the names
    /// are ones that nothing else has, and a link in a file's place is not followed.
    fn path(&self, name: &Name, what: &str) -> PathBuf {
        self.space.path().join(&self.folder).join(format!("{}+{what}", name.key()))
    }

    fn create(&self, path: &Path) -> io::Result<File> {
        let open = || substrate_durable::open_in_place(path);
        open().or_else(|_| self.make_folder().and_then(|()| open()))
    }

    /// Not while git has the room away, as what is made here could be in the way of its return.
    fn make_folder(&self) -> io::Result<()> {
        if !self.room.followed().exists() {
            return Err(io::ErrorKind::NotFound.into());
        }
        self.space.make_local_folder()?;
        fs::create_dir_all(self.space.path().join(&self.folder))
    }

    pub fn announce(&self, name: &Name, activity: &Activity) -> io::Result<()> {
        let path = self.path(name, "activity");
        if let Some((file, held)) = &mut *self.held.lock()
            && file.metadata()?.nlink() == 0
            && !path.exists()
            && self.may_be_deleting()
        {
            // It is left to `renew`.
            held.clone_from(activity);
            return Ok(());
        }
        // Opened afresh each time, since `local/` may have been deleted.
        let file = self.create(&path)?;
        *self.lost.lock() = None;
        file.lock_shared()?;
        // Readers stop at the end of the value, so a longer one before it need not be cut off.
        file.write_all_at(&serde_json::to_vec(activity)?, 0)?;
        *self.held.lock() = Some((file, activity.clone()));
        Ok(())
    }

    /// What removed the held file may be removing the whole project, and would fail at a new one.
    fn may_be_deleting(&self) -> bool {
        let is_changing = |folder: &Path| {
            let changed = fs::metadata(folder).and_then(|folder| folder.modified());
            changed.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < AFTER_REMOVAL))
        };
        self.lost.lock().get_or_insert_with(Instant::now).elapsed() < AFTER_REMOVAL
            || ["runs", "buses", "rooms"].iter().any(|it| is_changing(&self.space.path().join(it)))
            || is_changing(self.room.followed().entries_path())
    }

    /// Announces the same again if its file was removed, as by `git clean`. A stash may have taken
    /// it, though, and could not be popped over a new one.
    pub fn renew(&self, name: &Name) {
        let lost = self.held.lock().as_ref().and_then(|(file, activity)| {
            let file = file.metadata().ok().filter(|file| file.nlink() == 0)?;
            Some((file.modified().ok()?, activity.clone()))
        });
        if let Some((announced, activity)) = lost
            && !self.room.git().is_some_and(|git| git.has_stashed_since(announced))
        {
            self.announce(name, &activity).or_log("note a seat's activity");
        }
    }

    pub fn note_spending(&self, name: &Name, spending: Spending) -> io::Result<()> {
        self.create(&self.path(name, "spending"))?.write_all_at(&serde_json::to_vec(&spending)?, 0)
    }

    pub fn spending(&self, name: &Name) -> Option<Spending> {
        first_value(&File::open(self.path(name, "spending")).ok()?)
    }

    /// It is kept out of Git's reach, as no later look could tell it again.
    fn work_file(&self, name: &Name) -> PathBuf {
        Path::new("rooms").join(self.room.name().key()).join(format!("{}+work", name.key()))
    }

    pub fn note_work(&self, name: &Name, turn: u64, work: &Work) -> io::Result<()> {
        let inside = self.work_file(name);
        let path = self.space.files.in_state(&inside).ok_or(io::ErrorKind::NotFound)?;
        let open = || substrate_durable::open_in_place(&path);
        let file = open()
            .or_else(|_| self.space.make_in_state(folder_of(&inside)).and_then(|_| open()))?;
        // A reader must not meet half of it.
        file.lock()?;
        file.write_all_at(&serde_json::to_vec(&(turn, work))?, 0).and(file.unlock())
    }

    pub fn work(&self, name: &Name, turn: u64) -> Option<Work> {
        let file = File::open(self.space.files.in_state(&self.work_file(name))?).ok()?;
        lock_within(&file, Duration::from_millis(100)).ok()?;
        first_value::<(u64, Work)>(&file).filter(|(noted, _)| *noted == turn).map(|(_, work)| work)
    }

    pub fn take_requests(&self) -> io::Result<File> {
        let file = self.create(&self.path(&Name::system(), "requests"))?;
        file.lock_shared().map(|()| file)
    }

    pub fn take_requests_awhile(&self) -> io::Result<()> {
        self.create(&self.path(&Name::system(), "called"))?.set_modified(SystemTime::now())
    }

    pub fn are_requests_taken(&self) -> bool {
        let file = File::open(self.path(&Name::system(), "requests"));
        let called =
            fs::metadata(self.path(&Name::system(), "called")).and_then(|it| it.modified());
        file.is_ok_and(|file| matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)))
            || called.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < BETWEEN_CALLS))
    }

    pub fn raise_hand(&self, name: &Name, raised: bool) -> Result<(), Error> {
        let path = self.path(name, "hand");
        let done = if raised { self.create(&path).map(drop) } else { fs::remove_file(&path) };
        match done {
            Err(source) if source.kind() != io::ErrorKind::NotFound => {
                Err(Error::Io { action: "write", path, source })
            }
            _ => Ok(()),
        }
    }

    pub fn watch(&self, listener: Listener) -> Watch {
        self.make_folder().or_log("make the folder for presence");
        self.space.files.watch(self.folder.clone(), listener)
    }

    pub fn read(&self, meeting: &Meeting) -> Vec<Presence> {
        let presence = |name: &Name| Presence {
            name: name.clone(),
            activity: self.activity(name, *name == meeting.floor).unwrap_or_default(),
            hand: self.path(name, "hand").exists(),
        };
        meeting.participants().map(presence).collect()
    }

    /// Everyone for whom a process is in the room now. It reads no entry.
    pub fn held(&self) -> Vec<Name> {
        let held = |path: PathBuf| {
            let name = path.file_name()?.to_str()?.strip_suffix("+activity")?.parse().ok()?;
            File::open(&path).ok()?.try_lock().is_err().then_some(name)
        };
        substrate_durable::children(&self.space.path().join(&self.folder))
            .filter_map(held)
            .collect()
    }

    fn activity(&self, name: &Name, holds_floor: bool) -> Option<Activity> {
        let file = File::open(self.path(name, "activity")).ok()?;
        let stated = first_value(&file)?;
        if file.try_lock().is_err() {
            return Some(stated);
        }
        let age = file.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        match stated {
            Activity::Failed { .. } => Some(stated),
            Activity::Writing { run: None } if holds_floor => {
                (age < WHILE_ANSWERING).then_some(stated)
            }
            Activity::Waiting | Activity::Writing { run: None } => {
                (age < BETWEEN_LOOKS).then_some(Activity::Waiting)
            }
            _ => None,
        }
    }
}

fn first_value<T: DeserializeOwned>(file: &File) -> Option<T> {
    serde_json::Deserializer::from_reader(io::BufReader::new(file)).into_iter().next()?.ok()
}
