//! Gives the front end the agents, invites and reverts that it may not depend on itself.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use substrate_agents::{
    Adoption, Caller, Changes, Demo, Direction, Lineup, Meant, NewAttempt, Owner, RoomChanges,
    Roster, StepReader,
};
use substrate_bus::{Data, Record};
use substrate_gateway::Inviter;
use substrate_kernel::{Problem, StepFeed};
use substrate_tui::Place;
use substrate_tui::host::{
    Agent, Approval, Commit, Drivers, Host, Invitation, NewModel, Revert, Slow, Tell,
};
use substrate_turns::{Act, Entry, Name, Seat, Space, Status};

use crate::agents::seating;
use crate::context::Context;
use crate::output::Outcome;
use crate::runs::for_screen::project_of;
use crate::served_project::ServedProject;

pub struct CliHost {
    context: Context,
    /// By space. Each may be serving the URLs that it made.
    inviters: Mutex<HashMap<PathBuf, Inviter>>,
}

impl CliHost {
    pub fn new(context: &Context) -> Self {
        Self { context: context.clone(), inviters: Mutex::default() }
    }
}

pub fn demo_place(demo: Demo) -> Result<Place, Problem> {
    let place = Place::local(demo.space().clone(), demo.room(), demo.moderator().clone())?;
    Ok(Place { scratch: Some(Arc::new(demo)), ..place })
}

struct RoomDrivers(substrate_agents::Drivers);

impl Drivers for RoomDrivers {
    fn writing(&self) -> Vec<Name> {
        self.0.writing()
    }
}

impl Host for CliHost {
    fn folder(&self) -> PathBuf {
        self.context.folder()
    }

    fn demo(&self) -> Result<Place, Problem> {
        demo_place(Demo::create(None)?)
    }

    fn agents(&self, space: Option<&Space>) -> Vec<Agent> {
        let outside = space.is_none().then(|| self.context.space_for_agents().ok()).flatten();
        seating::on_offer(space.or(outside.as_ref()))
    }

    fn adopt(&self, space: &Space, name: &Name) -> Outcome {
        seating::adopt(space, name)
    }

    fn name_of_model(&self, model: &str) -> Result<Name, Problem> {
        substrate_agents::name_of_model(model)
    }

    fn define_model(&self, space: &Space, model: NewModel) -> Result<Name, Problem> {
        seating::define_model(space, model)
    }

    fn seat_own(&self, space: &Space, room: &Name, seats: &[Name]) -> Result<Vec<String>, Problem> {
        Lineup::seat_own(space, room, seats)
    }

    fn fill_seat(
        &self,
        space: &Space,
        room: &Name,
        seat: &Name,
        agent: &Name,
    ) -> Result<Option<String>, Problem> {
        Meant::by(space, agent)?.agent.if_approved()?;
        Lineup::fill(space, room, seat, agent)
    }

    fn stand_in(&self, space: &Space, room: &Status, typed: &str) -> Result<Name, Problem> {
        crate::agents::stand_in(space, room, typed)
    }

    fn approvals(&self, space: &Space, names: &[Name]) -> Result<Vec<Approval>, Problem> {
        let rosters = [Roster::load(space)?, Roster::of(Owner::User, space)?];
        let mut approvals = Vec::new();
        let all = rosters.iter().flat_map(|roster| names.iter().map(move |name| (roster, name)));
        for (roster, name) in all.filter(|(roster, name)| roster.has(name)) {
            let agent = roster.agent(name)?;
            if !agent.is_approved() {
                let disclosure = agent.disclosure();
                approvals.push(Approval {
                    name: name.clone(),
                    disclosure,
                    approve: Box::new(move || agent.approve()),
                });
            }
        }
        Ok(approvals)
    }

    fn attend(&self, space: &Space, room: &Name, tell: Tell) -> Result<Box<dyn Drivers>, Problem> {
        // That another process drives a seat is no problem for whoever watches the room.
        let notify = move |notice: substrate_agents::Notice| {
            notice
                .problem
                .filter(|problem| problem.code != "already_driven")
                .into_iter()
                .for_each(&*tell);
        };
        substrate_gateway::allow_many_open_files();
        Ok(Box::new(RoomDrivers(substrate_agents::Drivers::start(space, room, notify)?)))
    }

    fn invite(&self, space: &Space, room: &Name, seat: &Name) -> Result<Invitation, Problem> {
        let mut inviters = self.inviters.lock();
        let inviter = inviters
            .entry(space.path().into())
            .or_insert_with(|| Inviter::new(space.clone(), Arc::new(ServedProject)));
        let made = inviter.invite(room, seat)?;
        Ok(Invitation { url: made.url, expires: made.expires, is_served_here: made.served_here })
    }

    fn copy_lineup(&self, space: &Space, room: &Name, fork: &Name) -> Outcome {
        substrate_agents::Lineup::copy_to_fork(space, room, fork)
    }

    fn rename_room(&self, space: &Space, old: &Name, new: &Name) -> Outcome {
        crate::rooms::tidying::rename(space, old, new)
    }

    fn delete_room(&self, space: &Space, room: &Name) -> Outcome {
        crate::rooms::tidying::delete(space, room)
    }

    fn diff(&self, space: &Space, entry: &Entry) -> Result<String, Problem> {
        Ok(Changes::shown(&Changes::of(space, entry)?.diff()?))
    }

    fn room_diff(&self, space: &Space, seat: &dyn Seat) -> Result<String, Problem> {
        let changes = RoomChanges::of(space, seat)?;
        Ok(changes.shown(&changes.diff()?))
    }

    fn plan_commit(
        &self,
        space: &Space,
        moderator: &dyn Seat,
        message: Option<&str>,
    ) -> Result<Commit, Problem> {
        let commit = RoomChanges::of(space, moderator)?.plan_commit()?;
        let (message, diff) = (commit.message(message)?, commit.shown.clone());
        let agreed = message.clone();
        let make = Box::new(move || Ok(commit.make(Some(&agreed))?.in_words()));
        Ok(Commit { message, diff, make })
    }

    fn preview_revert(&self, space: &Space, entry: &Entry) -> Result<Revert, Problem> {
        let changes = Changes::of(space, entry)?;
        let is_undo = changes.is_reverted()?;
        let preview = changes.preview(direction(is_undo))?;
        Ok(Revert { is_undo, diff: Changes::shown_preview(&preview), touched: preview.touched })
    }

    fn revert(
        &self,
        space: &Space,
        entry: &Entry,
        previewed: &Revert,
        moderator: &dyn Seat,
    ) -> Outcome {
        Changes::of(space, entry)?.apply(direction(previewed.is_undo), Some(moderator)).map(drop)
    }

    fn attempt(
        &self,
        space: &Space,
        moderator: Arc<dyn Seat>,
        act: Act,
    ) -> Result<Slow<Entry>, Problem> {
        let asked = NewAttempt::of(act).unwrap_or_default();
        let mut ready = asked.in_room(space, &*moderator, Caller::Local)?;
        Ok(Box::new(move || ready.try_check().and_then(|_| ready.begin(&*moderator))))
    }

    fn preview_adoption(
        &self,
        space: &Space,
        moderator: &dyn Seat,
        seq: u64,
    ) -> Result<String, Problem> {
        Ok(Changes::shown_preview(&Adoption::of(space, moderator, seq)?.preview()?))
    }

    fn adopt_patch(&self, space: &Space, moderator: &dyn Seat, seq: u64) -> Outcome {
        Adoption::of(space, moderator, seq)?.apply(moderator).map(drop)
    }

    fn record_of(&self, space: &Space, run: &str, is_moderator: bool) -> Record {
        substrate_agents::release_runs(space);
        substrate_agents::record_of(space, run, is_moderator)
    }

    fn blind_runs(&self, space: &Space, status: &Status) -> Vec<(Name, Record)> {
        substrate_agents::blind_runs(space, status)
    }

    fn steps_of(&self, record: &Record, has_details: bool) -> Box<dyn StepFeed> {
        let reader = StepReader::new(record.clone(), &project_of(&self.context, record));
        Box::new(if has_details { reader.with_details() } else { reader })
    }

    fn prompt_of(&self, record: &Record) -> Result<String, Problem> {
        let prompt = substrate_agents::prompt_of(&project_of(&self.context, record), record)?;
        let hint = "Its events show what each job was given.";
        prompt.ok_or_else(|| Problem::usage("no_prompt", "This run had no briefing.", hint))
    }

    fn bundled_records(&self) -> Vec<Record> {
        substrate_agents::bundled::ALL.iter().map(|bundled| bundled.record()).collect()
    }

    fn input_of(&self, record: &Record, start: u64) -> Result<Data, Problem> {
        crate::runs::for_screen::input_of(&self.context, record, start)
    }

    fn what_a_resume_uses(&self, record: &Record) -> Result<Vec<String>, Problem> {
        crate::runs::for_screen::what_a_resume_uses(&self.context, record)
    }

    fn resume_run(&self, record: &Record, answer: &str) -> Outcome {
        crate::runs::for_screen::resume(&self.context, record, answer)
    }
}

fn direction(is_undo: bool) -> Direction {
    if is_undo { Direction::Apply } else { Direction::Revert }
}
