//! The agents of a project or a person: `agents.yaml`, and this user's approval of each.

mod agent;
mod choosing;
mod definition;
mod disclosure;
mod discover;
mod file;
mod lineup;
mod own;
mod producer;
mod scripts;
mod test_files;
mod trust;

use std::fs::File;
use std::path::PathBuf;

pub use agent::Agent;
pub use choosing::{Choosing, name_of_model};
pub use definition::{Definition, Kind, Words};
pub use discover::{Found, discover};
pub use lineup::{Away, Lineup};
pub use own::{Meant, Owner, asks_folder, asks_space, space_around};
pub(crate) use producer::as_producer;
pub(crate) use scripts::named_files;
use substrate_durable::{self as durable, Access};
use substrate_kernel::Problem;
use substrate_text::yaml;
use substrate_turns::{Name, Space};
pub(crate) use test_files::{is_test, tests_within};
pub(crate) use trust::Approval;

use self::file::Definitions;
use crate::Error;

const YAML_HINT: &str = "Each agent is a name with its settings indented below it; \
                         `substrate agent add --help` lists them.";

pub struct Roster {
    space: Space,
    owner: Owner,
    path: PathBuf,
    text: String,
    definitions: Definitions,
    lineup: Lineup,
}

impl Roster {
    /// The project's.
    pub fn load(space: &Space) -> Result<Self, Problem> {
        Self::of(Owner::Project, space)
    }

    /// Empty when there is no `agents.yaml`. Its agents work in `space`, whoever owns them.
    pub fn of(owner: Owner, space: &Space) -> Result<Self, Problem> {
        let path = owner.folder(space)?.join("agents.yaml");
        let unreadable = |cause, hint| Error::Roster { path: path.clone(), cause, hint };
        let text = match substrate_text::read_file(&path, yaml::MAX_BYTES) {
            Err(error) if error.is_not_found() => String::new(),
            read => read.map_err(|error| unreadable(error.to_string(), error.hint()))?,
        };
        let definitions =
            Definitions::parse(&text).map_err(|error| unreadable(error.message, YAML_HINT))?;
        Ok(Self { space: space.clone(), owner, path, text, definitions, lineup: Lineup::default() })
    }

    /// The project's, with the agents that this person named for the room's seats before all others.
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
        Agent::of(self.owner, &self.space, name, definition)
    }

    /// Saves the agent, in place of any other of that name, and approves it.
    pub fn add(&mut self, name: Name, definition: Definition) -> Result<Agent, Problem> {
        let agent = Agent::of(self.owner, &self.space, name.clone(), definition.clone())?;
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
        let folder = self.owner.folder(&self.space)?;
        durable::make_folder(&folder).map_err(|error| Error::file(&folder)(error.source))?;
        let lock = File::open(&folder).and_then(|lock| lock.lock().map(|()| lock));
        let _lock = lock.map_err(Error::file(&folder))?;
        *self = Self::of(self.owner, &self.space)?;
        let replaced = self.agent(name);

        let all = &mut self.definitions.0;
        let place = all.iter().position(|(known, _)| known == name);
        let lines = place.map_or(all.len()..all.len(), |place| place..place + 1);
        all.splice(lines, definition.map(|definition| (name.clone(), definition)));
        let path = self.path.clone();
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
