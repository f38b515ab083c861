//! A run's record on disk: `record.jsonl`, with large payloads in `blobs/` and the records of
//! composed runs in `children/`.

mod bookmark;
pub(crate) mod frame;
mod location;
mod outcome;
mod reader;
mod request;
mod store;
mod summary;
mod timeline;
mod writer;

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use bookmark::LastRun;
use location::Location;
pub use outcome::Outcome;
pub use reader::{Position, Reader};
pub use request::Delivery;
pub(crate) use request::Request;
pub(crate) use store::check_name;
pub use store::{Store, new_run_id};
pub use summary::Summary;
pub use timeline::Timeline;
pub(crate) use writer::Writer;

use crate::{Body, Error, Event, Header, Result, Seq, State};

/// Names a record. It opens nothing until asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record(pub(crate) Location);

impl Record {
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(Location::File(path.into()))
    }

    pub fn in_folder(folder: &Path) -> Self {
        Self(Location::in_folder(folder))
    }

    /// A record that is compiled into the program.
    pub const fn embedded(bytes: &'static [u8]) -> Self {
        Self(Location::Embedded(bytes))
    }

    /// For an embedded record, a label that names no file.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn folder(&self) -> &Path {
        self.0.folder()
    }

    pub fn exists(&self) -> bool {
        matches!(self.0, Location::Embedded(_)) || self.path().is_file()
    }

    /// Whether a process is writing it now.
    pub fn is_live(&self) -> bool {
        let locked = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        File::open(self.path()).is_ok_and(locked)
    }

    /// The record of the composed run whose `started` event is `start`.
    pub fn child(&self, start: Seq) -> Self {
        Self::in_folder(&self.folder().join("children").join(start.to_string()))
    }

    pub fn reader(&self) -> Result<Reader> {
        Reader::open(&self.0)
    }

    /// Every event, and then the error if there is damage.
    pub fn events(&self) -> Result<impl Iterator<Item = Result<Event>> + use<>> {
        let mut reader = Some(self.reader()?);
        Ok(std::iter::from_fn(move || {
            let next = reader.as_mut()?.read().transpose();
            reader.take_if(|_| matches!(next, Some(Err(_))));
            next
        }))
    }

    /// Writes a copy to a new file, with its large payloads beside it.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        let mut writer = Writer::export(path)?;
        self.events()?.try_for_each(|event| writer.append(&event?))?;
        writer.sync()
    }

    /// The first event's data.
    pub fn header(&self) -> Result<Arc<Header>> {
        match self.reader()?.read()? {
            Some(Event { body: Body::RunStarted(header), .. }) => Ok(header),
            _ => Err(Error::Empty(self.path().into())),
        }
    }

    /// The same for the last run, which is another only on a persistent bus.
    pub fn last_header(&self) -> Result<Arc<Header>> {
        let first = self.header()?;
        Ok(if first.is_on_bus() { self.state()?.header } else { first })
    }

    /// The state after the last event. On a persistent bus, earlier runs may go unread.
    pub fn state(&self) -> Result<State> {
        LastRun::find(&self.0)?.state.ok_or_else(|| Error::Empty(self.path().into()))
    }

    /// Folds up to event `last`, or to the end, and shows `each` every event with the state after it.
    pub fn fold<E: From<Error>>(
        &self,
        last: Option<Seq>,
        mut each: impl FnMut(&Event, &State) -> Result<(), E>,
    ) -> Result<State, E> {
        let mut reader = self.reader()?;
        let first = reader.read()?.ok_or_else(|| Error::Empty(self.path().into()))?;
        let mut state = State::new(&first)?;
        each(&first, &state)?;
        while last != Some(state.seq) {
            match (reader.read()?, last) {
                (Some(event), _) => {
                    state.apply(&event)?;
                    each(&event, &state)?;
                }
                (None, Some(seq)) => return Err(Error::NoSuchEvent { seq, last: state.seq }.into()),
                (None, None) => break,
            }
        }
        Ok(state)
    }
}
