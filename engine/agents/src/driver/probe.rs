//! Asks an agent one small question outside any room, to see that it works.

use std::time::{Duration, Instant};

use serde_json::json;
use substrate_bus::{Record, Run, Store};
use substrate_kernel::{Problem, Usage};
use substrate_turns::Space;

use super::outcome;
use super::placement::{Placement, Round, Sandbox, place};
use super::setup::inputs;
use super::setup::topology::{self, TurnSettings};
use crate::checks::{Check, Checked};
use crate::producers::{Meter, Workplace};
use crate::{Agent, Kind};

const QUESTION: &str = "This is a test of the connection. Greet us in five words or fewer.\n";
/// Some servers refuse only the request that carries a tool's result, so it takes a call to know.
const QUESTION_WITH_TOOLS: &str = "This is a test of the connection, and of your tools. First call \
    one tool to list the files that match `*.substrate-check`; there may be none. Then greet us in \
    five words or fewer.\n";

pub struct Probe {
    pub run: String,
    pub answer: String,
    pub usage: Usage,
    pub took: Duration,
    /// How many of its tool calls ran. `None` if it was not asked for one.
    pub tool_calls: Option<usize>,
}

impl Probe {
    /// The agent may read, if it has tools, but not write. Dropping the future stops it.
    pub async fn of(agent: &Agent, space: &Space) -> Result<Self, Problem> {
        agent.check_presence()?;
        let round = if agent.rights().is_some() { Round::Blind } else { Round::Open };
        let Placement { rights, confinement, .. } =
            place(agent.traits(), round, || Sandbox::WithMounts);
        let settings = TurnSettings {
            room: None,
            rights,
            confinement,
            context: agent.context(),
            schema: None,
        };
        let topology = topology::build(agent, &settings, &Meter::default(), &Workplace::default())?;
        let input = inputs::briefing_input(&topology).unwrap_or_default().to_owned();

        let has_tools =
            rights.is_some() && !matches!(agent.kind, Kind::Command(_) | Kind::Topology(..));
        let question = if has_tools { QUESTION_WITH_TOOLS } else { QUESTION };

        let (started, limit) = (Instant::now(), agent.time_limit);
        let store = Store::new(space.path());
        let run = Run::new(&store, topology).input(json!({input: question}));
        let run = run.folder(space.project()).start()?;
        let control = run.control();
        let mut outcome = std::pin::pin!(run.wait());
        let outcome = match tokio::time::timeout(limit, &mut outcome).await {
            Ok(outcome) => outcome?,
            Err(_) => {
                control.cancel("its time was up");
                outcome.await?
            }
        };
        let answer =
            outcome::answer(&outcome, agent, started.elapsed() >= limit).map_err(|problem| {
                let hint =
                    format!("{} `substrate replay {}` shows the run.", problem.hint, outcome.run);
                Problem { hint: hint.trim().into(), ..problem }
            })?;
        if matches!(agent.kind, Kind::Check(_)) {
            Check::of(agent, space)?.require_started(&Checked::of(&outcome))?;
        }
        let tool_calls =
            has_tools.then(|| tool_results(&store.record(&outcome.run))).transpose()?;
        let (usage, took) = (outcome.usage, started.elapsed());
        Ok(Self { run: outcome.run, answer, usage, took, tool_calls })
    }
}

fn tool_results(record: &Record) -> Result<usize, Problem> {
    let mut count = 0;
    for event in record.events()? {
        count += usize::from(event?.kind() == "tool_result");
    }
    Ok(count)
}
