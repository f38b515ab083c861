//! The project's agents: `agents.yaml`, and this user's approval of each.

mod agent;
mod choosing;
mod definition;
mod disclosure;
mod discover;
mod file;
mod lineup;
mod scripts;
mod test_files;
mod trust;

use std::fs::File;
use std::path::PathBuf;

pub use agent::Agent;
pub use choosing::Choosing;
pub use definition::{Definition, Kind, Words};
pub use discover::{Found, discover};
pub use lineup::{Away, Lineup};
pub(crate) use scripts::named_files;
use substrate_durable::{self as durable, Access};
use substrate_kernel::Problem;
use substrate_text::yaml;
use substrate_turns::{Name, Space};
pub(crate) use test_files::is_test;
pub(crate) use trust::Approval;

use self::file::Definitions;
use crate::Error;

const YAML_HINT: &str = "Each agent is a name with its settings indented below it; \
                         `substrate agent add --help` lists them.";

pub struct Roster {
    space: Space,
    text: String,
    definitions: Definitions,
    lineup: Lineup,
}

impl Roster {
    /// Empty when the space has no `agents.yaml`.
    pub fn load(space: &Space) -> Result<Self, Problem> {
        let unreadable = |cause, hint| Error::Roster { path: path(space), cause, hint };
        let text = match substrate_text::read_file(&path(space), yaml::MAX_BYTES) {
            Err(error) if error.is_not_found() => String::new(),
            read => read.map_err(|error| unreadable(error.to_string(), error.hint()))?,
        };
        let definitions =
            Definitions::parse(&text).map_err(|error| unreadable(error.message, YAML_HINT))?;
        Ok(Self { space: space.clone(), text, definitions, lineup: Lineup::default() })
    }

    /// The same, with the agents that this person named for the room's seats before all others.
    pub fn for_room(space: &Space, room: &Name) -> Result<Self, Problem> {
        Ok(Self { lineup: Lineup::of_room(space, room)?, ..Self::load(space)? })
    }

    /// Whether `agent` has one of that name, though it may be broken or not approved.
    pub fn has(&self, name: &Name) -> bool {
        self.lineup.has(name) || self.definition(name).is_some()
    }

    /// In the file's order.
    pub fn names(&self) -> Vec<Name> {
        self.definitions.0.iter().map(|(name, _)| name.clone()).collect()
    }

    pub fn definition(&self, name: &Name) -> Option<&Definition> {
        self.find(name).ok().map(|(_, definition)| definition)
    }

    /// Checks the definition, and reads the topology that it names.
    pub fn agent(&self, name: &Name) -> Result<Agent, Problem> {
        if self.lineup.has(name) {
            return self.lineup.agent(&self.space, name);
        }
        let (name, definition) = self.find(name)?.clone();
        Agent::new(&self.space, name, definition)
    }

    /// Saves the agent, in place of any other of that name, and approves it.
    pub fn add(&mut self, name: Name, definition: Definition) -> Result<Agent, Problem> {
        let agent = Agent::new(&self.space, name.clone(), definition.clone())?;
        self.change(&name, Some(definition))?;
        agent.approve()?;
        agent.note_keys();
        Ok(agent)
    }

    pub fn remove(&mut self, name: &Name) -> Result<(), Problem> {
        self.find(name)?;
        self.change(name, None)
    }

    fn find(&self, name: &Name) -> Result<&(Name, Definition), Error> {
        let found = self.definitions.0.iter().find(|(known, _)| known == name);
        found.ok_or_else(|| Error::NoAgent { name: name.clone(), known: self.names() })
    }

    fn change(&mut self, name: &Name, definition: Option<Definition>) -> Result<(), Problem> {
        // Read again under a lock, so that two commands at once both take effect.
        let folder = self.space.path().to_owned();
        let lock = File::open(&folder).and_then(|lock| lock.lock().map(|()| lock));
        let _lock = lock.map_err(Error::file(&folder))?;
        *self = Self::load(&self.space)?;
        let replaced = self.agent(name);

        let all = &mut self.definitions.0;
        let place = all.iter().position(|(known, _)| known == name);
        let lines = place.map_or(all.len()..all.len(), |place| place..place + 1);
        all.splice(lines, definition.map(|definition| (name.clone(), definition)));
        let path = path(&self.space);
        let text = self.definitions.rewrite(&self.text, name).and_then(|text| {
            // What can't be read back, such as a file over the size limit, is not written.
            Definitions::parse(&text).map(|_| text)
        });
        self.text = text.map_err(|error| Error::definition(error.message, "Shorten it."))?;

        durable::replace(&path, self.text.as_bytes(), Access::Usual)
            .map_err(|error| Error::file(&path)(error.source))?;
        replaced.iter().for_each(Agent::withdraw_approval);
        Ok(())
    }
}

fn path(space: &Space) -> PathBuf {
    space.path().join("agents.yaml")
}
