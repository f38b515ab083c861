//! A driver's hold on one seat, and its progress with the turn under way.
//!
//! Both are one locked file under `local/`. The lock goes with the process; the progress stays, so the
//! next driver can take up a run that a crash cut short. That lock keeps out every user of the
//! project, but `git clean` removes its file, so a second is held in this user's state folder.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use substrate_durable::{children, folder_of, lock_within};
use substrate_kernel::Usage;
use substrate_text::OrLog;
use substrate_turns::{Name, Space};

use crate::Error;

const DRIVERS: &str = "drivers";

pub(super) struct Claim {
    space: Space,
    /// The start of the hash of the room's first entry.
    pub opening: String,
    /// Under `local/drivers`.
    name: PathBuf,
    file: File,
    _in_state: Option<File>,
    /// As last saved, by this driver or by the one before it.
    pub progress: Option<Progress>,
}

/// How far a turn has come.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Progress {
    /// The hash of the entry that the run answers, and whether it thinks ahead in a blind round.
    #[serde(rename = "occasion")]
    pub assignment: (String, bool),
    /// The id of the first try's run, and the name of the snapshot that all tries share.
    pub first_run: String,
    /// How many runs it has started.
    #[serde(rename = "attempt")]
    pub tries: u32,
    pub context: u64,
    /// An earlier try named no option of the poll.
    pub asks_again: bool,
    pub owed: Owed,
}

/// Tokens that the seat has spent, and that are on no entry yet.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Owed {
    pub usage: Usage,
    /// As in [`substrate_turns::Spending`].
    pub beyond: u64,
    /// The try under way is not in `usage` yet.
    pub is_behind: bool,
}

impl Progress {
    pub fn run(&self) -> String {
        match self.tries {
            1 => self.first_run.clone(),
            tries => format!("{}-{tries}", self.first_run),
        }
    }
}

impl Claim {
    /// `opening` is the hash of the room's first entry, as a remote room may share a local name. A
    /// `local` room goes by its name too, as git can put another room of that name in its place.
    pub fn take(
        space: &Space,
        opening: &str,
        local: Option<&Name>,
        seat: &Name,
    ) -> Result<Self, Error> {
        let opening = start_of(opening);
        let room = local.map_or_else(|| format!("{opening}@remote"), Name::key);
        let name = Path::new(&opening).join(seat.key());
        let failed = |error| Error::file(&space.local(DRIVERS).join(&name))(error);
        let hold = |file: File| match lock_within(&file, Duration::ZERO).map_err(failed)? {
            true => Ok(file),
            false => Err(Error::AlreadyDriven(seat.clone())),
        };
        // A user without a state folder has the other lock alone.
        let in_state = space.make_in_state(Path::new(DRIVERS).join(room));
        let in_state = in_state.and_then(|folder| File::create(folder.join(seat.key())));
        let _in_state = in_state.ok().map(hold).transpose()?;
        let file = hold(open(space, &name).map_err(failed)?)?;
        let progress = left_behind(&file);
        Ok(Self { space: space.clone(), opening, name, progress, file, _in_state })
    }

    /// Not synced: after a power cut the worst is that the agent is asked again.
    pub fn save(&mut self, progress: &Progress) -> Result<(), Error> {
        self.progress = Some(progress.clone());
        let text = serde_json::to_vec(progress).expect("progress is JSON");
        let written = self.keep_file().and_then(|()| self.file.write_all_at(&text, 0));
        written.map_err(|error| Error::file(&self.space.local(DRIVERS).join(&self.name))(error))
    }

    /// Changes the saved progress, if there is any.
    pub fn update(&mut self, change: impl FnOnce(&mut Progress)) {
        if let Some(mut progress) = self.progress.take() {
            change(&mut progress);
            self.save(&progress).or_log("save a turn's progress");
        }
    }

    /// Makes the file again, if it was removed.
    fn keep_file(&mut self) -> io::Result<()> {
        if self.file.metadata()?.nlink() == 0 {
            self.file = open(&self.space, &self.name)?;
            lock_within(&self.file, Duration::ZERO)?;
        }
        Ok(())
    }
}

/// An altered entry can state any hash, and this becomes a path.
fn start_of(opening: &str) -> String {
    opening.chars().filter(char::is_ascii_hexdigit).take(16).collect()
}

/// Where the progress of a room's seats is kept.
pub(crate) fn folder(space: &Space, opening: &str) -> Option<PathBuf> {
    Some(start_of(opening)).filter(|it| !it.is_empty()).map(|it| space.local(DRIVERS).join(it))
}

/// The seats of a room that this user has ever driven.
pub(crate) fn driven_seats(space: &Space, room: &Name) -> impl Iterator<Item = Name> + use<> {
    let folder = space.in_state(Path::new(DRIVERS).join(room.key()));
    let files = folder.into_iter().flat_map(|folder| children(&folder));
    files.filter_map(|file| file.file_name()?.to_str()?.parse().ok())
}

/// What the driver before this one was doing.
fn left_behind(file: &File) -> Option<Progress> {
    let mut saved = serde_json::Deserializer::from_reader(BufReader::new(file)).into_iter();
    // The id becomes a path, so it must be a plain name.
    saved.next()?.ok().filter(|progress: &Progress| progress.first_run.parse::<Name>().is_ok())
}

fn open(space: &Space, name: &Path) -> io::Result<File> {
    let path = space.make_local(DRIVERS)?.join(name);
    fs::create_dir_all(folder_of(&path))?;
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}
