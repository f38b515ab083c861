//! Asks an agent one small question outside any room, to see that it works.

use std::time::{Duration, Instant};

use serde_json::json;
use substrate_bus::{Run, Store};
use substrate_kernel::{Problem, Usage};
use substrate_turns::Space;

use super::plan::{self, Terms};
use super::verdict;
use crate::producers::Meter;
use crate::{Agent, Rights};

const QUESTION: &str = "This is a test of the connection. Greet us in five words or fewer.\n";

pub struct Trial {
    pub run: String,
    pub answer: String,
    pub usage: Usage,
    pub took: Duration,
}

impl Trial {
    /// The agent may read, if it has tools, but not write. Dropping the future stops it.
    pub async fn of(agent: &Agent, space: &Space) -> Result<Self, Problem> {
        agent.check_presence()?;
        let rights = agent.rights().map(|_| Rights::Read);
        let enclosure = agent.enclosure(|| rights.is_some());
        let terms = Terms { room: None, rights, enclosure, context: agent.context(), schema: None };
        let topology = plan::topology(agent, &terms, &Meter::default())?;
        let input = plan::briefing_input(&topology).unwrap_or_default().to_owned();

        let (started, limit) = (Instant::now(), agent.time_limit);
        let run = Run::new(&Store::new(space.path()), topology).input(json!({input: QUESTION}));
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
            verdict::answer(&outcome, agent, started.elapsed() >= limit).map_err(|problem| {
                let hint =
                    format!("{} `substrate replay {}` shows the run.", problem.hint, outcome.run);
                Problem { hint: hint.trim().into(), ..problem }
            })?;
        Ok(Self { run: outcome.run, answer, usage: outcome.usage, took: started.elapsed() })
    }
}
