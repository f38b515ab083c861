//! The agents that a person named for one room's seats, as with `--with claude,openai/MODEL`.
//!
//! A lineup is kept in the person's state folder, under the hash of the room's first entry. So a
//! clone can't bring one along, and what the person typed needs no other approval.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use substrate_durable::{self as durable, Access};
use substrate_kernel::Problem;
use substrate_turns::{Name, Seat, Space};

use super::Definition;
use crate::Error;

const FOLDER: &str = "lineups";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Lineup {
    pub(super) seats: Vec<(Name, Source)>,
    /// For a room that is kept outside the project that it is about.
    pub away: Option<Away>,
    /// In place of each agent's own time limit.
    pub(super) timeout: Option<String>,
    /// What the person should know of how the names were read.
    #[serde(skip)]
    pub notes: Vec<String>,
}

/// Where the seats of such a room work. They only ever read there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Away {
    Project(PathBuf),
    EmptyFolder,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Source {
    /// It is looked up for each turn, so a change to it needs a new approval here too.
    Defined(Name),
    Typed(Box<Definition>),
}

impl Lineup {
    /// `None` leaves the limits as they are.
    pub fn limit_time(&mut self, timeout: Option<&str>) -> Result<(), Problem> {
        if let Some(timeout) = timeout.map(String::from) {
            Definition { timeout: Some(timeout.clone()), ..Definition::default() }.time_limit()?;
            self.timeout = Some(timeout);
        }
        Ok(())
    }

    pub fn seats(&self) -> Vec<Name> {
        self.seats.iter().map(|(seat, _)| seat.clone()).collect()
    }

    pub fn has(&self, seat: &Name) -> bool {
        self.seats.iter().any(|(known, _)| known == seat)
    }

    /// Empty for a room that has none.
    pub fn of_room(space: &Space, room: &Name) -> Result<Self, Problem> {
        let folder = space.in_state(FOLDER).filter(|folder| folder.is_dir());
        let Some(folder) = folder else { return Ok(Self::default()) };
        let path = folder.join(file_name(&opening(space, room)?));
        let read = fs::read(&path).and_then(|json| Ok(serde_json::from_slice(&json)?));
        match read {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            read => Ok(read.map_err(Error::file(&path))?),
        }
    }

    /// Adds its seats to the room's lineup, in place of any of the same name.
    pub fn save(&self, space: &Space, room: &Name) -> Result<(), Problem> {
        let mut seats = Self::of_room(space, room)?.seats;
        seats.retain(|(seat, _)| !self.has(seat));
        seats.extend(self.seats.iter().cloned());
        let json = serde_json::to_vec(&Self { seats, ..self.clone() });
        let folder = space.make_in_state(FOLDER).map_err(Error::file(Path::new(FOLDER)))?;
        let path = folder.join(file_name(&opening(space, room)?));
        let json = json.map_err(|error| Error::file(&path)(error.into()))?;
        durable::replace(&path, &json, Access::Private)
            .map_err(|error| Error::file(&path)(error.source))?;
        if let Some(project) = self.project_space()? {
            // The project's other keys are blanked here as they would be there.
            space.note_key_variables(&project.key_variables());
        }
        Ok(())
    }

    /// A fork has another first entry, so it needs a lineup of its own.
    pub fn copy_to_fork(space: &Space, room: &Name, fork: &Name) -> Result<(), Problem> {
        let lineup = Self::of_room(space, room)?;
        if lineup.seats.is_empty() { Ok(()) } else { lineup.save(space, fork) }
    }

    /// `opening` is the hash of the room's first entry.
    pub(crate) fn path(space: &Space, opening: &str) -> Option<PathBuf> {
        Some(space.in_state(FOLDER)?.join(file_name(opening)))
    }

    pub(super) fn project_space(&self) -> Result<Option<Space>, Problem> {
        let Some(Away::Project(folder)) = &self.away else { return Ok(None) };
        match Space::find(folder) {
            Err(problem) if problem.code == "no_space" => Ok(None),
            found => found.map(Some),
        }
    }
}

fn opening(space: &Space, room: &Name) -> Result<String, Problem> {
    Ok(space.seat(room, None)?.entry(1)?.map(|entry| entry.hash).unwrap_or_default())
}

fn file_name(opening: &str) -> String {
    // A file can state any hash, and it becomes a path.
    opening.replace(|c: char| !c.is_ascii_hexdigit(), "") + ".json"
}
