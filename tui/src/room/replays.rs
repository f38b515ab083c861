//! Opens the runs behind turns, and the room's replay.

use substrate_bus::Record;
use substrate_kernel::Problem;
use substrate_turns::Entry;

use super::RoomScreen;
use super::transcript::ReadSteps;
use crate::app::{Cx, Outcome};
use crate::session::Session;
use crate::{replay, steps};

/// For an entry whose steps are unfolded.
pub(super) fn step_reader(session: &Session, cx: &Cx) -> Box<ReadSteps> {
    let (host, is_moderator) = (cx.host.clone(), session.is_moderator());
    let Some(space) = session.place.space.clone() else {
        let seat = session.place.seat.clone();
        return Box::new(move |entry| seat.steps_of(entry.seq));
    };
    Box::new(move |entry| {
        let run = entry.work.run.as_ref()?;
        let record = Some(host.record_of(&space, run, is_moderator)).filter(Record::exists)?;
        let mut feed = host.steps_of(&record, false);
        while feed.advance().unwrap_or(false) {}
        Some(feed.steps().latest(steps::MOST_STEPS, 0))
    })
}

impl RoomScreen {
    pub(super) fn open_run(&self, entry: Entry, cx: &mut Cx) -> Outcome {
        let run = entry.work.run.unwrap_or_default();
        let record = cx.host.record_of(self.session.space()?, &run, self.session.is_moderator());
        if !record.exists() {
            let hint = "Runs stay on the machine that made them, and those of a blind round open when it is over.";
            return Err(Problem::usage(
                "no_run",
                format!("The run behind #{} is not here.", entry.seq),
                hint,
            ));
        }
        replay::open_run(record, cx)
    }

    pub(super) fn replay(&self, cx: &mut Cx) -> Outcome {
        match self.live.as_ref().filter(|live| live.is_current) {
            Some(live) => replay::open_run(live.graph.record().clone(), cx),
            None => replay::open_room(
                self.session.place.seat.clone(),
                self.session.place.space.clone(),
                cx,
            ),
        }
    }
}
