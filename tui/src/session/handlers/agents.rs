//! `/agent`: picks an agent or defines a model, and gives it a seat.

use substrate_kernel::Problem;
use substrate_turns::{Act, Activity, Name, parse_name};

use crate::host::NewModel;
use crate::session::Session;
use crate::session::handler::Call;
use crate::session::response::{Question, Responded, Response};

/// Stands last in the list of agents, and leads to the form for a model.
const ANY_MODEL: &str = "PROVIDER/MODEL";

/// A seat that holds the room up is filled. Otherwise the agent gets a seat of its own name.
pub(in crate::session) fn seat(call: &mut Call) -> Responded {
    match call.argument {
        "" => return pick(call),
        ANY_MODEL => return call.ask(Question::Model),
        _ => {}
    }
    let (model, seat) = parse(call.argument).ok_or_else(|| misused(call))??;
    let space = call.session.space()?.clone();
    let agent = if model.model.contains('/') {
        call.host.define_model(&space, model)?
    } else {
        let name = parse_name(&model.model)?;
        call.host.adopt(&space, &name).map(|()| name)?
    };
    let (room, session) = (call.session.status.room.clone(), &mut *call.session);
    let is_seated = session.status.participant(&agent).is_some();
    let seat =
        seat.or_else(|| session.empty_seat().filter(|_| !is_seated)).unwrap_or(agent.clone());
    if seat == session.status.moderator {
        let message = format!("{seat} moderates this room.");
        return Err(Problem::usage("usage", message, "Name a seat after the agent."));
    }
    let mut notes = Vec::new();
    if seat == agent {
        notes.extend(call.host.seat_own(&space, &room, std::slice::from_ref(&seat))?);
    } else {
        notes.push(format!("{agent} now takes the turns of {seat}."));
        notes.extend(call.host.fill_seat(&space, &room, &seat, &agent)?);
    }
    if session.status.participant(&seat).is_none() {
        session.act(Act::SeatAdd { name: seat })?;
    }
    Response::say_all(notes)
}

fn pick(call: &Call) -> Responded {
    let (session, empty) = (&call.session, call.session.empty_seat());
    let mut agents = call.host.agents(Some(session.space()?));
    agents.retain(|it| {
        session.status.participant(&it.name).is_none() || Some(&it.name) == empty.as_ref()
    });
    let agents = agents.into_iter().map(|agent| (agent.name.to_string(), agent.about));
    let choices = agents.chain([(ANY_MODEL.into(), "define a hosted model".into())]).collect();
    let title = if empty.is_some() { "Fill the empty seat" } else { "Seat an agent" };
    call.ask(Question::Pick { title, choices })
}

fn misused(call: &Call) -> Problem {
    let hint = "Give an agent or PROVIDER/MODEL, and perhaps a seat. A model also takes --name, \
                --base-url, --key-env and --user.";
    Problem { hint: hint.into(), ..call.command.misused() }
}

/// Who is to sit, and where. An agent's name stands in `model` too.
fn parse(typed: &str) -> Option<Result<(NewModel, Option<Name>), Problem>> {
    let mut words = shell_words::split(typed).ok()?.into_iter();
    let mut new = NewModel { model: words.next()?, ..NewModel::default() };
    let (is_model, mut name, mut seat) = (new.model.contains('/'), None, None);
    while let Some(word) = words.next() {
        match word.as_str() {
            "--name" if is_model => name = Some(words.next()?),
            "--base-url" if is_model => new.base_url = Some(words.next()?),
            "--key-env" if is_model => new.key_env = Some(words.next()?),
            "--user" if is_model => new.is_own = true,
            _ if seat.is_none() && !word.starts_with('-') => seat = Some(word),
            _ => return None,
        }
    }
    let [name, seat] = [name, seat].map(|it| it.as_deref().map(parse_name).transpose());
    Some(name.and_then(|name| Ok((NewModel { name, ..new }, seat?))))
}

impl Session {
    /// The first seat that the room waits for, and that nobody is in.
    fn empty_seat(&self) -> Option<Name> {
        let status = &self.status;
        let at_once = status.due.iter().filter(|_| status.blind_since.is_some());
        let is_empty = |seat: &&Name| {
            **seat != status.moderator
                && self.presence_of(seat).is_none_or(|it| it.activity == Activity::Away)
        };
        [&status.floor].into_iter().chain(at_once).find(is_empty).cloned()
    }
}
