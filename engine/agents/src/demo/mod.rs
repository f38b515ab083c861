//! A room to try, in a scratch project that is removed afterwards.
//!
//! Its seats are ordinary agents. Without a model they are commands that run this program's own
//! [`Part`]s, and say that they are scripted.

mod attempt;
mod script;
mod tour;

use std::fs;
use std::path::Path;

pub use script::Part;
use serde_json::json;
use substrate_durable::Scratch;
use substrate_kernel::Problem;
use substrate_turns::{Act, Name, Seat, Setup, Space, login_name, parse_name};

use crate::{Agent, Definition, Error, Rights, Roster, Words};

const TOPIC: &str = "Should v2 of our API drop XML?";
const CLIENTS: &str = include_str!("project/clients.csv");
const CLIENTS_FILE: &str = "clients.csv";
const PANEL: &str = include_str!("panel.yaml");
const PANEL_FILE: &str = ".substrate/topologies/panel.yaml";
const SEATS: [&str; 4] = ["builder", "critic", "panel", "guide"];

pub struct Demo {
    space: Space,
    setup: Setup,
    agents: Vec<Agent>,
    _scratch: Scratch,
}

impl Demo {
    /// The first round is open, and begins when the room is attended. `model` defines a model seat.
    pub fn create(model: Option<Definition>) -> Result<Self, Problem> {
        let scratch = Scratch::new().map_err(substrate_workspace::Error::from)?;
        let space = Space::init(scratch.path())?;
        let program = std::env::current_exe().map_err(Error::file("substrate".as_ref()))?;
        let script =
            |part: &str| [&*program.to_string_lossy(), "demo", "script", part].map(String::from);
        write(&space.project().join(CLIENTS_FILE), CLIENTS)?;
        write(&space.project().join(PANEL_FILE), &panel(model.is_some(), script))?;

        let seats: Vec<Name> = SEATS.into_iter().map(parse_name).collect::<Result<_, _>>()?;
        let moderator = Some(login_name()).filter(|name| !seats.contains(name));
        let moderator = moderator.map_or_else(|| parse_name("you"), Ok)?;
        let brief = brief(model.as_ref().and_then(|model| model.model.as_deref()));
        let setup = Setup { brief, ..Setup::new(parse_name("demo")?, moderator, TOPIC, seats) };
        let mut demo = Self { space, setup, agents: Vec::new(), _scratch: scratch };

        let mut roster = Roster::load(&demo.space)?;
        for seat in &demo.setup.seats {
            let command = Some(Words(script(seat.as_str()).into()));
            let as_model =
                |role: &str| Some(Definition { role: Some(role.into()), ..model.clone()? });
            let scripted = |tools| Definition { command, tools, ..Definition::default() };
            let definition = match seat.as_str() {
                "builder" => as_model("Propose a plan, in four sentences at most.")
                    .unwrap_or_else(|| scripted(Some(Rights::Write))),
                "critic" => as_model("Find the flaw in the plan, in three sentences at most.")
                    .unwrap_or_else(|| scripted(None)),
                "panel" => Definition {
                    topology: Some(PANEL_FILE.into()),
                    ..model.clone().unwrap_or_default()
                },
                _ => scripted(None),
            };
            let agent = roster.add(seat.clone(), definition)?;
            demo.agents.push(agent.clone());
            agent.check_presence()?;
        }
        attempt::write_files(demo.space.project())?;
        for name in attempt::SEATS {
            let (command, tools) = (Some(Words(script(name).into())), Some(Rights::Write));
            let definition = Definition { command, tools, ..Definition::default() };
            demo.agents.push(roster.add(parse_name(name)?, definition)?);
        }
        // Unconfined, so that the demo needs no sandbox.
        let check = Some(Words(vec!["sh".into(), attempt::TEST_FILE.into()]));
        let check = Definition { check, unconfined: Some(true), ..Definition::default() };
        demo.agents.push(roster.add(parse_name(attempt::CHECK)?, check)?);
        demo.space.create(&demo.setup)?;
        demo.space.seat(demo.room(), Some(demo.moderator().clone()))?.act(Act::PASS.into())?;
        Ok(demo)
    }

    pub fn space(&self) -> &Space {
        &self.space
    }

    pub fn room(&self) -> &Name {
        &self.setup.room
    }

    pub fn moderator(&self) -> &Name {
        &self.setup.moderator
    }
}

impl Drop for Demo {
    fn drop(&mut self) {
        self.agents.iter().for_each(Agent::withdraw_approval);
    }
}

fn write(path: &Path, text: &str) -> Result<(), Error> {
    let folder = path.parent().expect("the file is inside the project");
    fs::create_dir_all(folder).and_then(|()| fs::write(path, text)).map_err(Error::file(path))
}

fn panel(has_model: bool, script: impl Fn(&str) -> [String; 4]) -> String {
    let producer = |name: &str| match name {
        _ if !has_model => json!({"program": script(name)}),
        _ => {
            let system = match name {
                "judge" => {
                    "You speak for the panel. Weigh what its readers found, in a few lines.".into()
                }
                side => {
                    format!("In one sentence, say what matters about the {side} in this question.")
                }
            };
            json!({"model": "default", "system": system, "prompt": "{{ input.prompt }}", "soft_max_tokens": 2000})
        }
    };
    let line = |line: &str| match line.strip_suffix(": PRODUCER") {
        Some(name) => format!("{name}: {}\n", producer(name.trim())),
        None => format!("{line}\n"),
    };
    PANEL.lines().map(line).collect()
}

fn brief(model: Option<&str>) -> String {
    let Some(model) = model else {
        return "**You are the moderator.** The four seats are small scripted programs: there is no \
                model here, and no network. The data is made up, and this room is deleted when you \
                quit.\n\nWatch one round, and the floor comes back to you."
            .into();
    };
    format!(
        "builder, critic and panel are `{model}`; guide is a script. This room is deleted when the \
         moderator quits. These made-up clients use the API:\n\n```csv\n{CLIENTS}```"
    )
}
