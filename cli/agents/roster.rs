//! `substrate agent`: add, list, remove, check and trust.

use clap::Subcommand;
use serde_json::{Value, json};
use substrate_agents::{Agent, Meant, Owner, Probe, Roster};
use substrate_kernel::Problem;
use substrate_text::{escape_line, shortened};
use substrate_turns::{Name, parse_name};

use super::options::Options;
use crate::context::{Context, runtime};
use crate::output::{self, Outcome};
use crate::progress::Progress;
use crate::table::table;

const ADD_EXAMPLES: &str = "\
Examples:
  substrate agent add critic --model ollama/llama3.2 --role 'Find the flaw'
  substrate agent add local --model openai/smollm2 --base-url http://127.0.0.1:8080/v1
  substrate agent add builder --preset claude --tools write
  substrate agent add mine --user --model openai/MODEL
  substrate agent add scout --acp -- gemini --acp
  substrate agent add panel --topology code_review --model ollama/llama3.2
  substrate agent add tests --check -- pytest -q
  substrate agent add counter -- wc -w";

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Define an agent for the seats of that name, and approve it
    #[command(after_help = ADD_EXAMPLES)]
    Add {
        /// It takes the turns of the seat of this name, in every room
        name: String,
        /// Make it your own, for all of your projects; it takes only the seats that you give it
        #[arg(long)]
        user: bool,
        #[command(flatten)]
        options: Box<Options>,
    },
    /// List the agents, and whether each is ready
    #[command(after_help = "Example:\n  substrate agent list --json")]
    List,
    /// Remove an agent's definition; its seats stay
    #[command(after_help = "Example:\n  substrate agent remove critic")]
    Remove {
        /// The agent
        name: String,
        /// Your own agent of that name, and not the project's
        #[arg(long)]
        user: bool,
    },
    /// Ask an agent one small question, and for a tool call if it has tools
    #[command(after_help = "Example:\n  substrate agent check critic")]
    Check {
        /// The agent
        name: String,
    },
    /// Show the definitions that you have not approved, and approve them
    #[command(
        after_help = "Examples:\n  substrate agent trust\n  substrate agent trust critic --yes"
    )]
    Trust {
        /// Only these agents
        names: Vec<String>,
        /// Approve without asking
        #[arg(long)]
        yes: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Add { name, user, options } => add(context, parse_name(&name)?, user, *options),
            Self::List => list(context),
            Self::Remove { name, user } => {
                let name = parse_name(&name)?;
                let [mut project, mut own] = rosters(context)?;
                if !user && !project.has(&name) && own.has(&name) {
                    let message = format!("`{name}` is your own agent, in all of your projects.");
                    return Err(Problem::usage("no_agent", message, "To remove it, add `--user`."));
                }
                if user { &mut own } else { &mut project }.remove(&name)?;
                print(context, json!({"removed": name}), format!("Removed {name}."))
            }
            Self::Check { name } => check(context, &parse_name(&name)?),
            Self::Trust { names, yes } => trust(context, &names, yes),
        }
    }
}

/// The project's, and the person's own.
fn rosters(context: &Context) -> Result<[Roster; 2], Problem> {
    let space = context.space_for_agents()?;
    Ok([Roster::load(&space)?, Roster::of(Owner::User, &space)?])
}

fn print(context: &Context, json: Value, text: String) -> Outcome {
    if context.json { output::json(&json) } else { output::line(text) }
}

fn as_json(agent: &Agent) -> Value {
    json!({
        "name": agent.name,
        "kind": agent.kind.name(),
        "definition": agent.definition.to_json(),
        "user": agent.owner == Owner::User,
        "approved": agent.is_approved(),
        "problem": agent.check_presence().err(),
    })
}

/// Line breaks in a definition must not pass for more lines of ours.
fn disclosure(agent: &Agent) -> String {
    agent.disclosure().iter().map(|line| format!("\n  {}", escape_line(line))).collect()
}

fn add(context: &Context, name: Name, is_own: bool, options: Options) -> Outcome {
    let (owner, space) = match is_own {
        true => (Owner::User, context.space_for_agents()?),
        false => (Owner::Project, context.space_or_init()?),
    };
    let mut roster = Roster::of(owner, &space)?;
    let verb = if roster.definition(&name).is_some() { "Replaced" } else { "Added" };
    let agent = roster.add(name.clone(), options.definition((!is_own).then_some(&space)))?;
    let next = match agent.check_presence() {
        Ok(()) if agent.definition.setup.is_some() => "It needs no seat.".into(),
        Ok(()) if is_own => {
            format!(
                "It is yours in every project. Name it as in `--with {name}` or `--seats {name}`."
            )
        }
        Ok(()) => {
            format!("Try it with `substrate agent check {name}`, or give it a seat in a room.")
        }
        Err(problem) => escape_line(&format!("{} {}", problem.message, problem.hint)).into(),
    };
    print(context, as_json(&agent), format!("{verb} {name}.{}\n{next}", disclosure(&agent)))
}

fn with_rosters(rosters: &[Roster]) -> Vec<(&Roster, Name)> {
    rosters.iter().flat_map(|it| it.names().into_iter().map(move |name| (it, name))).collect()
}

fn list(context: &Context) -> Outcome {
    let rosters = rosters(context)?;
    let names = with_rosters(&rosters);
    if names.is_empty() && !context.json {
        return output::line(
            "There are no agents yet. `substrate agent add --help` shows how to add one.",
        );
    }
    let describe = |(roster, name): &(&Roster, Name)| {
        let (json, kind, about) = match roster.agent(name) {
            Err(problem) => (json!({"name": name, "problem": problem}), "broken", problem.message),
            Ok(agent) => {
                let ready = agent.clone().if_approved().and_then(|agent| agent.check_presence());
                let state = ready.err().map(|problem| format!("  ({})", problem.message));
                let whose = if agent.owner == Owner::User { "  (your own)" } else { "" };
                let about = agent.summary() + whose + &state.unwrap_or_default();
                (as_json(&agent), agent.kind.name(), about)
            }
        };
        (json, vec![name.to_string(), kind.into(), about])
    };
    let (objects, rows): (Vec<_>, _) = names.iter().map(describe).unzip();
    if context.json {
        return objects.iter().try_for_each(output::json);
    }
    table(&["AGENT", "KIND", "ABOUT"], rows)
}

fn check(context: &Context, name: &Name) -> Outcome {
    let space = context.space_for_agents()?;
    let Meant { agent, note } = Meant::by(&space, name)?;
    note.into_iter().for_each(output::note);
    let agent = agent.if_approved()?;
    let runtime = runtime()?;
    let Probe { run, answer, usage, took, tool_calls } =
        Progress::during("Waiting for its answer", || runtime.block_on(Probe::of(&agent, &space)))?;
    let tokens =
        if usage.total() > 0 { format!(", {}", usage.tokens_and_cost()) } else { String::new() };
    let start = shortened(&escape_line(&answer), 200);
    let tools = match tool_calls {
        None => "",
        Some(0) => "\nIt was asked to call a tool, and did not. It may be unable to use its tools.",
        Some(_) => "\nIt called a tool, and took the result.",
    };
    let seconds = took.as_secs_f64();
    let text = format!("{name} answered ({seconds:.1} s{tokens}, run {run}): {start}{tools}");
    let duration_ms = took.as_millis() as u64;
    let json = json!({"name": name, "run": run, "answer": answer, "usage": usage, "duration_ms": duration_ms, "tool_calls": tool_calls});
    print(context, json, text)
}

fn trust(context: &Context, typed: &[String], yes: bool) -> Outcome {
    let rosters = rosters(context)?;
    let names: Vec<Name> = typed.iter().map(|name| parse_name(name)).collect::<Result<_, _>>()?;
    let mut all = with_rosters(&rosters);
    all.retain(|(_, name)| names.is_empty() || names.contains(name));
    let unknown = names.into_iter().filter(|name| rosters.iter().all(|it| !it.has(name)));
    all.extend(unknown.map(|name| (&rosters[0], name)));
    // One broken definition must not keep the others from being approved.
    let mut broken = Ok(());
    let agents = all
        .iter()
        .filter_map(|(roster, name)| roster.agent(name).map_err(|it| broken = Err(it)).ok());
    let waiting: Vec<_> = agents.filter(|agent| !agent.is_approved()).collect();
    if waiting.is_empty() && broken.is_ok() && !context.json {
        return output::line("No agent is waiting for your approval.");
    }
    for agent in &waiting {
        let mut json = as_json(agent);
        json["allows"] = agent.disclosure().into();
        json["approved"] = yes.into();
        if yes {
            agent.approve()?;
        }
        let heading =
            if yes { format!("Approved {}.", agent.name) } else { agent.name.to_string() };
        print(context, json, heading + &disclosure(agent))?;
    }
    if !yes && !waiting.is_empty() {
        crate::confirm::confirm(if waiting.len() == 1 {
            "Approve it?"
        } else {
            "Approve them all?"
        })?;
        waiting.iter().try_for_each(Agent::approve)?;
    }
    broken
}
