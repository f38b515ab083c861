//! Asks an agent one small question outside any room, to see that it works.

use std::time::{Duration, Instant};

use serde_json::json;
use substrate_bus::{Run, Status, Store};
use substrate_kernel::{ChatMessage, Problem, Role, Usage};
use substrate_turns::Space;

use super::plan::{self, Terms};
use super::verdict::answer_text;
use crate::Rights;
use crate::{Agent, Kind, registry};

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
        let terms = Terms { room: &agent.name, rights, context: agent.context(), schema: None };
        let registry = registry(&agent.definition.options(rights), space.project());
        let topology = plan::topology(agent, &terms, &registry)?;
        let input = plan::briefing_input(&topology).unwrap_or("briefing").to_owned();
        let question = match agent.kind {
            Kind::Model(_) => json!([ChatMessage::new(Role::User, QUESTION)]),
            _ => json!(QUESTION),
        };

        let (started, limit) = (Instant::now(), agent.definition.time_limit()?);
        let run = Run::new(&Store::new(space.path()), topology).input(json!({input: question}));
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
        let see_run = format!("`substrate replay {}` shows what happened.", outcome.run);
        let answer = match (&outcome.failure, outcome.status) {
            (_, Status::Completed) => answer_text(&outcome),
            (Some(failure), _) => {
                let hint = format!("{} {see_run}", failure.hint).trim().to_owned();
                let problem = Problem::failed("", &failure.message, hint);
                return Err(Problem { code: failure.code.to_string().into(), ..problem });
            }
            (None, status) => Err(format!("Its run is {status}: {}.", outcome.reason)),
        };
        let answer = answer.map_err(|message| Problem::failed("no_answer", message, see_run))?;
        Ok(Self { run: outcome.run, answer, usage: outcome.usage, took: started.elapsed() })
    }
}
