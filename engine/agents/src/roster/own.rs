//! A person's own agents, which serve in all of their projects.
//!
//! No seat gets one by its name alone, as a cloned room could bear any name. The person gives it a
//! seat on this machine, and the room's [`Lineup`] remembers that.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use substrate_kernel::Problem;
use substrate_text::folders;
use substrate_turns::{Name, Space};

use super::lineup::{Lineup, Source};
use super::{Agent, Roster};
use crate::Error;

/// Whose `agents.yaml` defines an agent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    Project,
    User,
}

impl Owner {
    /// It holds `agents.yaml` and `topologies`.
    pub(super) fn folder(self, space: &Space) -> Result<PathBuf, Error> {
        match self {
            Self::Project => Ok(space.path().into()),
            Self::User => folders::config().ok_or(Error::NoHome),
        }
    }

    /// Where a definition's files are looked for, and what its approval is bound to.
    pub(super) fn root(self, space: &Space) -> Result<PathBuf, Error> {
        if self == Self::Project { Ok(space.project().into()) } else { self.folder(space) }
    }
}

/// The agent that a person means by a name.
pub struct Meant {
    /// It may not be approved.
    pub agent: Agent,
    /// Says which other agent of that name was passed over, if the person might not expect it.
    pub note: Option<String>,
}

impl Meant {
    /// The project's if that is approved, and otherwise their own.
    pub fn by(space: &Space, name: &Name) -> Result<Self, Problem> {
        let (project, own) = (Roster::load(space)?, Roster::of(Owner::User, space)?);
        match (project.has(name).then(|| project.agent(name)), own.has(name)) {
            (Some(Ok(agent)), has_own) if agent.is_approved() || !has_own => {
                Ok(Self { agent, note: None })
            }
            (Some(Err(problem)), false) => Err(problem),
            (None, false) => {
                let known = [project.names(), own.names()].concat();
                Err(Error::NoAgent { name: name.clone(), known }.into())
            }
            (passed_over, _) => {
                let note = format!("This project's `{name}` is not approved, so your own is used.");
                Ok(Self { agent: own.agent(name)?, note: passed_over.map(|_| note) })
            }
        }
    }

    /// All that a person can mean here: the project's, and then their own.
    pub fn names(space: &Space) -> Result<Vec<Name>, Problem> {
        let (mut names, mut own) =
            (Roster::load(space)?.names(), Roster::of(Owner::User, space)?.names());
        own.retain(|name| !names.contains(name));
        names.extend(own);
        Ok(names)
    }
}

impl Lineup {
    /// For seats that the person has just named: each goes to their own agent of that name, if they
    /// have one. It gives what they should know.
    pub fn seat_own(space: &Space, room: &Name, seats: &[Name]) -> Result<Vec<String>, Problem> {
        let (own, mut notes) = (Roster::of(Owner::User, space)?, Vec::new());
        for seat in seats.iter().filter(|seat| own.has(seat)) {
            if !Self::of_room(space, room)?.has(seat) {
                notes.extend(Self::fill(space, room, seat, seat)?);
            }
        }
        Ok(notes)
    }

    /// Gives a seat to the agent that the person means by `agent`.
    pub fn fill(
        space: &Space,
        room: &Name,
        seat: &Name,
        agent: &Name,
    ) -> Result<Option<String>, Problem> {
        let mut lineup = Self::of_room(space, room)?;
        let note = Meant::by(&lineup.defining_space(space)?, agent)?.note;
        lineup.seats = vec![(seat.clone(), Source::Defined(agent.clone()))];
        lineup.save(space, room).map(|()| note)
    }
}

/// The folder whose space holds the rooms of `ask`.
pub fn asks_folder() -> Option<PathBuf> {
    Some(folders::state()?.join("asks"))
}

/// It is made if it is not there.
pub fn asks_space() -> Result<Space, Problem> {
    let folder = asks_folder().ok_or(Error::NoHome)?;
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).map_err(|error| {
        let message = format!("Could not make {}: {error}.", folder.display());
        Problem::failed("io", message, "Check its permissions, or set XDG_STATE_HOME.")
    })?;
    Space::init(&folder)
}

/// The space at `folder`. Where there is none, one that has no agents and makes nothing there.
pub fn space_around(folder: &Path) -> Result<Space, Problem> {
    match Space::find(folder) {
        Err(problem) if problem.code == "no_space" => {
            let folder = folder.canonicalize().map_err(Error::file(folder))?;
            Ok(asks_space()?.working_in(&folder))
        }
        found => found,
    }
}
