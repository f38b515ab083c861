//! What the front end needs from the parts that it may not depend on. The binary implements it.

use std::path::PathBuf;
use std::sync::Arc;

use substrate_bus::{Data, Record};
use substrate_kernel::{Problem, StepFeed};
use substrate_turns::{Act, Entry, Name, Seat, Space, Status, Time};

use crate::Place;

pub trait Host: Send + Sync {
    /// The folder that the user works in, where a new room goes.
    fn folder(&self) -> PathBuf;

    /// A new demo room, in a scratch space.
    fn demo(&self) -> Result<Place, Problem>;

    /// The space's, the person's own, and then those found on this machine.
    fn agents(&self, space: Option<&Space>) -> Vec<Agent>;

    /// Defines and approves an agent that was found. One that the space defines is left as it is.
    fn adopt(&self, space: &Space, name: &Name) -> Result<(), Problem>;

    /// The name that `PROVIDER/MODEL` gets as an agent. It fails if that is no model's name.
    fn name_of_model(&self, model: &str) -> Result<Name, Problem>;

    /// Defines and approves it.
    fn define_model(&self, space: &Space, model: NewModel) -> Result<Name, Problem>;

    /// Gives each seat to the person's own agent of its name, if there is one. It returns what
    /// they should know.
    fn seat_own(&self, space: &Space, room: &Name, seats: &[Name]) -> Result<Vec<String>, Problem>;

    /// Has an agent take the turns of a seat of another name, on this machine.
    fn fill_seat(
        &self,
        space: &Space,
        room: &Name,
        seat: &Name,
        agent: &Name,
    ) -> Result<Option<String>, Problem>;

    /// The name under which an agent, a preset or a model answers in this room, once asked to.
    fn stand_in(&self, space: &Space, room: &Status, typed: &str) -> Result<Name, Problem>;

    /// For those of `names` that the space defines and this user has not approved.
    fn approvals(&self, space: &Space, names: &[Name]) -> Result<Vec<Approval>, Problem>;

    /// Takes turns for the room's approved agents, until the result is dropped.
    fn attend(&self, space: &Space, room: &Name, tell: Tell) -> Result<Box<dyn Drivers>, Problem>;

    fn invite(&self, space: &Space, room: &Name, seat: &Name) -> Result<Invitation, Problem>;

    /// Gives a new fork the agents that the person named for its origin's seats.
    fn copy_lineup(&self, space: &Space, room: &Name, fork: &Name) -> Result<(), Problem>;

    /// With its invites, and all else that goes by its name.
    fn rename_room(&self, space: &Space, old: &Name, new: &Name) -> Result<(), Problem>;

    /// With its runs, sessions and invites.
    fn delete_room(&self, space: &Space, room: &Name) -> Result<(), Problem>;

    /// What an entry's turn changed, as a unified diff.
    fn diff(&self, space: &Space, entry: &Entry) -> Result<String, Problem>;

    /// The same for all the room's turns together.
    fn room_diff(&self, space: &Space, seat: &dyn Seat) -> Result<String, Problem>;

    /// Without a `message`, the commit has the room's topic.
    fn plan_commit(
        &self,
        space: &Space,
        moderator: &dyn Seat,
        message: Option<&str>,
    ) -> Result<Commit, Problem>;

    fn preview_revert(&self, space: &Space, entry: &Entry) -> Result<Revert, Problem>;

    /// Does what was previewed, if that is still to do, and records it in the room.
    fn revert(
        &self,
        space: &Space,
        entry: &Entry,
        previewed: &Revert,
        moderator: &dyn Seat,
    ) -> Result<(), Problem>;

    /// Finds the agents of an `Act::Attempt`. The work that it gives runs the check once, and then
    /// begins the attempt.
    fn attempt(
        &self,
        space: &Space,
        moderator: Arc<dyn Seat>,
        act: Act,
    ) -> Result<Slow<Entry>, Problem>;

    /// What adopting the patch of entry `seq` would do, as a diff. It fails as that would.
    fn preview_adoption(
        &self,
        space: &Space,
        moderator: &dyn Seat,
        seq: u64,
    ) -> Result<String, Problem>;

    fn adopt_patch(&self, space: &Space, moderator: &dyn Seat, seq: u64) -> Result<(), Problem>;

    /// The record of the run behind a turn. While a blind round withholds it, only the moderator's
    /// exists.
    fn record_of(&self, space: &Space, run: &str, is_moderator: bool) -> Record;

    /// The runs of the blind round under way, oldest first, each with its seat.
    fn blind_runs(&self, space: &Space, status: &Status) -> Vec<(Name, Record)>;

    /// With `has_details`, each step has its input, output and diff.
    fn steps_of(&self, record: &Record, has_details: bool) -> Box<dyn StepFeed>;

    /// What the agent of a turn's run was sent.
    fn prompt_of(&self, record: &Record) -> Result<String, Problem>;

    fn bundled_records(&self) -> Vec<Record>;

    /// The input of the instance that started at that event, with what the record only names.
    fn input_of(&self, record: &Record, start: u64) -> Result<Data, Problem>;

    /// The commands and servers that going on with a run may use.
    fn what_a_resume_uses(&self, record: &Record) -> Result<Vec<String>, Problem>;

    /// Goes on with a run that waits for an answer, and returns when it next stops.
    fn resume_run(&self, record: &Record, answer: &str) -> Result<(), Problem>;
}

/// Work for another thread.
pub type Slow<T> = Box<dyn FnOnce() -> Result<T, Problem> + Send>;

/// Called from any thread, with a problem to show.
pub type Tell = Arc<dyn Fn(Problem) + Send + Sync>;

pub trait Drivers {
    /// The seats whose answers are under way.
    fn writing(&self) -> Vec<Name>;
}

pub struct Agent {
    pub name: Name,
    pub about: String,
}

#[derive(Default)]
pub struct NewModel {
    /// `PROVIDER/MODEL`.
    pub model: String,
    pub name: Option<Name>,
    pub base_url: Option<String>,
    pub key_env: Option<String>,
    /// It is for all of the person's projects.
    pub is_own: bool,
}

pub struct Approval {
    pub name: Name,
    /// All that approving allows, a sentence each.
    pub disclosure: Vec<String>,
    /// Approves the definition that was disclosed, whatever the file says by then.
    pub approve: Box<dyn FnOnce() -> Result<(), Problem>>,
}

pub struct Invitation {
    pub url: String,
    pub expires: Time,
    /// The server is part of this process, and ends with it.
    pub is_served_here: bool,
}

/// A commit of the room's changes, yet to be made.
pub struct Commit {
    pub message: String,
    pub diff: String,
    /// Runs the user's hooks, so it may take long. It says in a sentence what it did.
    pub make: Box<dyn FnOnce() -> Result<String, Problem> + Send>,
}

/// What reverting a turn would do.
pub struct Revert {
    /// The turn is reverted already, and its changes would come back.
    pub is_undo: bool,
    pub diff: String,
    /// Files that have changed since, and stand in the way.
    pub touched: Vec<String>,
}
