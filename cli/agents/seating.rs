//! Finding, defining and seating the agents that a person picks, for the shell and the screens.

use substrate_agents::{Definition, Lineup, Meant, Owner, Roster, discover, name_of_model};
use substrate_kernel::Problem;
use substrate_text::escape_line;
use substrate_tui::host::{Agent, NewModel};
use substrate_turns::{Name, Space};

use crate::output::{self, Outcome};

/// For seats that were typed. They are there by now, so a failure is only told.
pub fn seat_own(space: &Space, room: &Name, seats: &[Name]) {
    let notes = Lineup::seat_own(space, room, seats)
        .unwrap_or_else(|it| vec![format!("Your own agents got no seat. {it} {}", it.hint)]);
    notes.iter().for_each(|note| output::note(escape_line(note)));
}

/// The project's, the person's own, and then those that are found on this machine.
pub fn on_offer(space: Option<&Space>) -> Vec<Agent> {
    let defined = |space: &Space| {
        let names = Meant::names(space).unwrap_or_default();
        let meant = names.into_iter().flat_map(|name| Meant::by(space, &name));
        let about = |Meant { agent, .. }| {
            let whose = if agent.owner == Owner::User { ", your own" } else { "" };
            Agent { about: agent.summary() + whose, name: agent.name }
        };
        meant.map(about).collect::<Vec<_>>()
    };
    let mut agents = space.map(defined).unwrap_or_default();
    for found in discover() {
        if agents.iter().all(|known| known.name != found.name) {
            agents.push(Agent { name: found.name, about: found.about });
        }
    }
    agents
}

/// Defines and approves an agent that was found, unless one of that name is defined.
pub fn adopt(space: &Space, name: &Name) -> Outcome {
    match discover().into_iter().find(|found| found.name == *name) {
        Some(found) if !Meant::names(space)?.contains(name) => {
            Roster::load(space)?.add(found.name, found.definition).map(drop)
        }
        _ => Meant::by(space, name).map(drop),
    }
}

/// It never replaces another agent.
pub fn define_model(space: &Space, new: NewModel) -> Result<Name, Problem> {
    let NewModel { model, name, base_url, key_env, is_own } = new;
    let name = name.map_or_else(|| name_of_model(&model), Ok)?;
    let definition = Definition { model: Some(model), base_url, key_env, ..Definition::default() };
    let mut roster = Roster::of(if is_own { Owner::User } else { Owner::Project }, space)?;
    if roster.definition(&name).is_some_and(|known| *known != definition) {
        let message = format!("There is another agent called `{name}`.");
        return Err(Problem::usage("bad_agent", message, "Give this one another name."));
    }
    roster.add(name, definition).map(|agent| agent.name)
}
