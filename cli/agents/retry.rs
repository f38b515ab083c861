//! `substrate retry`: asks for a turn again and, if it is an agent's, sees that it is answered.

use std::sync::{Arc, OnceLock, mpsc};

use substrate_agents::{Choosing, Drivers, Lineup, Notice, Remote, Stopper};
use substrate_kernel::Problem;
use substrate_text::escape_line;
use substrate_turns::{
    Act, Activity, Name, Phase, Query, Request, Scope, Seat, Space, Status, parse_name,
};

use super::attend::on_signal;
use crate::context::Context;
use crate::output::{self, Outcome};
use crate::rooms::{Place, Printer, acknowledge};

#[derive(clap::Args)]
pub struct Retry {
    #[command(flatten)]
    place: Place,
    /// The answer, pass or skip
    #[arg(value_parser = entry_number)]
    seq: u64,
    /// Who answers instead: a seat, an agent, a preset or PROVIDER/MODEL
    #[arg(long, value_name = "AGENT")]
    with: Option<String>,
    /// Another server for a model that is given as PROVIDER/MODEL
    #[arg(long, value_name = "URL", requires = "with")]
    base_url: Option<String>,
    /// The variable that holds its key; needed for a key to go to --base-url
    #[arg(long, value_name = "NAME", requires = "with")]
    key_env: Option<String>,
}

fn entry_number(typed: &str) -> Result<u64, std::num::ParseIntError> {
    typed.trim_start_matches('#').parse()
}

/// The name under which `typed` answers in the room.
pub fn stand_in(space: &Space, room: &Status, typed: &str) -> Result<Name, Problem> {
    Lineup::stand_in(space, room, typed, &Choosing::default()).map(|(name, _)| name)
}

impl Retry {
    pub fn run(self, context: &Context) -> Outcome {
        let Self { place, seq, with, base_url, key_env } = self;
        let seat = context.seat(&place.room)?;
        if substrate_gateway::is_invite(&place.room) {
            let with = with.as_deref().map(parse_name).transpose()?;
            return place.act_in(context, &*seat, Act::Retry { seq, with });
        }
        let (space, before) = (context.space_of(&place.room)?, seat.status()?);
        let how = Choosing { base_url, key_env, ..Choosing::default() };
        let chosen = with.map(|typed| Lineup::stand_in(&space, &before, &typed, &how));
        let (with, notes) = chosen.transpose()?.unzip();
        notes.iter().flatten().for_each(|note| output::note(escape_line(note)));
        let act = Act::Retry { seq, with };
        let request = seat.act(Request { turn: place.turn, ..act.into() })?;
        let status = seat.status()?;
        if status.turn == request.seq {
            await_agent(&space, &*seat, &status)?;
        }
        let later = seat.read(&Query::after(request.seq).with_passes(true))?.entries;
        match later.into_iter().rfind(|entry| entry.turn == request.seq) {
            Some(answer) if answer.kind().is_answer() => {
                Printer::new(context).entries([Ok(answer)].into_iter())
            }
            Some(other) if other.author.is_system() => {
                let why = other.details.reason().unwrap_or_default();
                let hint = format!("Entry {seq} stands. Try again, perhaps with `--with`.");
                Err(Problem::failed("no_answer", format!("There is no new answer. {why}"), hint))
            }
            _ => acknowledge(context, &*seat, &request),
        }
    }
}

/// Until the turn is over, the room is paused, or a signal comes. The turn is taken here unless
/// another process drives its seat. It returns at once if the holder is no agent of this machine.
fn await_agent(space: &Space, seat: &dyn Seat, asked: &Status) -> Outcome {
    let (wake, wakes) = mpsc::channel();
    let on_change = wake.clone();
    let _watch =
        seat.watch(Scope::EntriesAndPresence, Arc::new(move || _ = on_change.send(true)))?;
    let mut drivers: Option<Drivers> = None;
    let mut is_vacant = true;
    loop {
        let status = seat.keep_time()?;
        if status.turn != asked.turn || status.status != Phase::Active {
            return Ok(());
        }
        match drivers.take_if(|_| is_vacant) {
            Some(failed) => return failed.wait(),
            None if !is_vacant => {}
            None => match drive_one_turn(space, asked) {
                Ok(started) => {
                    let wake = wake.clone();
                    on_signal(move || _ = wake.send(false))?;
                    drivers = Some(started);
                }
                Err(problem) if problem.code == "already_driven" => {}
                Err(_) => return Ok(()),
            },
        }
        if wakes.recv() != Ok(true) {
            return Ok(());
        }
        is_vacant = seat
            .presence()?
            .iter()
            .any(|it| it.name == asked.floor && it.activity == Activity::Away);
    }
}

/// The driver stops as it posts, since its seat may be due again straight away.
fn drive_one_turn(space: &Space, asked: &Status) -> Result<Drivers, Problem> {
    let holder = Arc::new(space.seat(&asked.room, Some(asked.floor.clone()))?);
    let stopper = Arc::new(OnceLock::<Stopper>::new());
    let known = stopper.clone();
    let notify = move |notice: Notice| {
        if notice.entry.is_some() {
            known.wait().stop();
        }
    };
    let drivers = Drivers::of_seat(space, holder, Remote::No, None, notify)?;
    stopper.get_or_init(|| drivers.stopper());
    Ok(drivers)
}
