//! Gives the gateway the files and runs that it may not depend on itself.

use serde_json::{Value, json};
use substrate_agents::{Adoption, Caller, Changes, NewAttempt, RoomChanges, StepReader};
use substrate_gateway::Project;
use substrate_kernel::{Problem, StepFeed};
use substrate_turns::{Act, Entry, Name, Refusal, Request, Seat, Space, Status};

pub struct ServedProject;

impl Project for ServedProject {
    fn diff(&self, space: &Space, entry: &Entry) -> Result<String, Problem> {
        Ok(Changes::shown(&Changes::of(space, entry)?.diff()?))
    }

    fn steps(&self, space: &Space, run: &str, is_under_way: bool) -> Option<Box<dyn StepFeed>> {
        // A record that is there already is only wanted for the moderator, who may read a blind one.
        let record = substrate_agents::record_of(space, run, !is_under_way);
        (is_under_way || record.exists())
            .then(|| Box::new(StepReader::new(record, space.project())) as _)
    }

    fn blind_runs(&self, space: &Space, status: &Status) -> Vec<(Name, String)> {
        let runs = substrate_agents::blind_runs(space, status).into_iter();
        runs.filter_map(|(seat, run)| Some((seat, run.folder().file_name()?.to_str()?.into())))
            .collect()
    }

    fn perform(&self, space: &Space, seat: &dyn Seat, request: Request) -> Result<Entry, Problem> {
        let status = seat.status()?;
        match request.act {
            Act::Adopt { seq } => Ok(Adoption::of(space, seat, seq)?.apply(seat)?.recorded),
            _ if let Some(turn) = request.turn.filter(|turn| *turn != status.turn) => {
                Err(status.refusal(&Refusal::StaleTurn(turn)))
            }
            act => {
                let asked = NewAttempt::of(act).expect("no other act is the server's to do");
                let mut ready = asked.in_room(space, seat, Caller::Remote)?;
                ready.try_check()?;
                ready.begin(seat)
            }
        }
    }

    fn room_diff(&self, space: &Space, seat: &dyn Seat) -> Result<String, Problem> {
        let changes = RoomChanges::of(space, seat)?;
        Ok(changes.shown(&changes.diff()?))
    }

    fn preview_commit(
        &self,
        space: &Space,
        seat: &dyn Seat,
        message: Option<&str>,
    ) -> Result<(String, String), Problem> {
        let commit = RoomChanges::of(space, seat)?.plan_commit()?;
        commit.message(message).map(|message| (commit.shown, message))
    }

    fn commit(
        &self,
        space: &Space,
        seat: &dyn Seat,
        message: Option<&str>,
    ) -> Result<(Value, String), Problem> {
        let made = RoomChanges::of(space, seat)?.plan_commit()?.make(message)?;
        Ok((json!(made), made.in_words()))
    }
}
