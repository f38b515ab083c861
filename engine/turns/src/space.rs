//! The space as the interfaces use it: its folders, its rooms and their seats.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use substrate_kernel::Problem;
use substrate_rooms::{Error, Name, Room};

use crate::storage::store;
use crate::{Entry, LocalSeat, Setup, Upload, file_problem, parse_name};

#[derive(Clone, Debug)]
pub struct Space {
    pub(crate) files: substrate_rooms::Space,
    working_in: Option<Arc<Path>>,
}

impl Space {
    pub(crate) fn of(files: substrate_rooms::Space) -> Self {
        Self { files, working_in: None }
    }

    /// The space in `from` or the nearest folder above it. Its code is `no_space` when there is none.
    pub fn find(from: &Path) -> Result<Self, Problem> {
        Ok(Self::of(substrate_rooms::Space::find(from).map_err(file_problem)?))
    }

    pub fn init(project: &Path) -> Result<Self, Problem> {
        Ok(Self::of(substrate_rooms::Space::init(project).map_err(file_problem)?))
    }

    pub fn find_or_init(from: &Path) -> Result<Self, Problem> {
        match substrate_rooms::Space::find(from) {
            Err(Error::NoSpace { .. }) => Self::init(from),
            found => Ok(Self::of(found.map_err(file_problem)?)),
        }
    }

    /// The `.substrate` folder.
    pub fn path(&self) -> &Path {
        self.files.path()
    }

    /// Only a write raises it to [`crate::FORMAT`].
    pub fn format(&self) -> Result<u64, Problem> {
        self.files.format().map_err(file_problem)
    }

    /// The folder that holds `.substrate`, unless `working_in` named another.
    pub fn project(&self) -> &Path {
        let own = || self.path().parent().expect("a space is inside a folder");
        self.working_in.as_deref().unwrap_or_else(own)
    }

    /// The same rooms and runs, for agents whose project is elsewhere.
    pub fn working_in(&self, project: &Path) -> Self {
        Self { files: self.files.clone(), working_in: Some(project.into()) }
    }

    /// Whether the project is in a git repository, which can take rooms away and bring them back.
    pub fn is_in_git(&self) -> bool {
        self.files.git().is_some()
    }

    pub fn runs(&self) -> PathBuf {
        self.path().join("runs")
    }

    /// In alphabetical order.
    pub fn room_names(&self) -> Result<Vec<Name>, Problem> {
        self.files.room_names().map_err(file_problem)
    }

    pub fn has_room(&self, room: &str) -> bool {
        self.room(room).is_ok()
    }

    /// It is told without reading the room, and is `None` when that cannot be done.
    pub fn last_written(&self, room: &Name) -> Option<SystemTime> {
        self.files.room(room).ok()?.checkpoint_time()
    }

    /// The room that was last written to, and is not archived.
    pub fn latest_room(&self) -> Result<Option<Name>, Problem> {
        Ok(self.unarchived_room_names()?.into_iter().max_by_key(|room| self.last_written(room)))
    }

    /// Opens a room, and returns its first entry.
    pub fn create(&self, setup: &Setup) -> Result<Entry, Problem> {
        let mut setup = setup.clone();
        setup.check_secrets(self.path())?;
        let mut entry = setup.opening()?;
        let files = setup.attachments.into_iter().map(Upload::into_file).collect();
        let room = self.files.create_room(&setup.room, [Ok((entry.seal(""), files))].into_iter());
        store::begin(&room.map_err(file_problem)?).map_err(file_problem)?;
        Ok(entry)
    }

    /// With no name, an onlooker's seat.
    pub fn seat(&self, room: impl AsRef<str>, name: Option<Name>) -> Result<LocalSeat, Problem> {
        Ok(LocalSeat::new(self.clone(), self.room(room.as_ref())?, name))
    }

    pub(crate) fn room(&self, name: &str) -> Result<Room, Problem> {
        self.files.room(&parse_name(name)?).map_err(file_problem)
    }
}
