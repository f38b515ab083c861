//! `substrate run`: starts or resumes a run, sees it through, and reports how it ended.

use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd};

use serde_json::{Map, Value};
use substrate_bus::{
    AttachedPython, Delivery, Error, Record, Registry, Run, Status, Store, Topology,
};
use substrate_kernel::Problem;
use substrate_text::escape_controls;

use super::drive::wait;
use super::screen;
use super::setup::{self, FOLDER, Models};
use crate::context::Context;
use crate::output::{self, Outcome, note};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("what").args(["topology", "resume", "cancel"])))]
pub struct Arguments {
    /// A topology in YAML or Python, a bundled topology, or one in .substrate/topologies
    #[arg(value_name = "NAME_OR_FILE", required_unless_present_any = ["resume", "cancel", "attached"])]
    topology: Option<String>,
    #[command(flatten)]
    start: Start,
    /// Go on with a run that paused, waits for an answer, or crashed
    #[arg(long, value_name = "RUN", conflicts_with_all = ["input", "bus"])]
    resume: Option<String>,
    /// What to answer the question that the resumed run waits on
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with_all = ["topology", "cancel"])]
    answer: Option<String>,
    /// End a run for good, whether it is live, paused or crashed
    #[arg(long, value_name = "RUN", conflicts_with_all = ["input", "bus", "model", "watch"])]
    cancel: Option<String>,
    /// For `substrate.api.run`: the topology's functions are at the other end of standard input and output
    #[arg(long, hide = true, conflicts_with_all = ["topology", "cancel", "input", "watch"])]
    attached: bool,
}

// What `run` and `demo run` both take.
#[derive(clap::Args)]
pub struct Start {
    /// Set one field of the run's input; the value is YAML, unless its default is text
    #[arg(long, value_name = "NAME=VALUE")]
    input: Vec<String>,
    #[command(flatten)]
    pub models: Models,
    /// Run on a named persistent bus, whose views carry over from run to run
    #[arg(long, value_name = "NAME")]
    bus: Option<String>,
    /// Show the run on the replay screen as it goes, where you can answer or cancel it
    #[arg(long)]
    watch: bool,
}

impl Arguments {
    pub fn run(self, context: &Context) -> Outcome {
        if let Some(typed) = &self.cancel {
            let record = setup::store(context)?.find(typed).map_err(Problem::from)?;
            record.cancel("it was cancelled from the command line")?;
            return summarize(context, &record.state()?.outcome(&record));
        }
        let python = self.attached.then(attach).transpose()?;
        if let Some(typed) = &self.resume {
            return self.resume(context, setup::store(context)?.find(typed)?, python);
        }
        if let Some(python) = python {
            let topology = python.topology(&self.start.registry(context)?)?;
            self.start.models.suffice_for(&topology, &topology.spec().name)?;
            setup::check_names(python.input().keys(), &topology)?;
            let run = self.start.prepare_with(context, topology, python.input())?;
            return self.start.run_to_end(context, run);
        }
        let typed = self.topology.as_deref().expect("clap requires one of the three");
        let topology = setup::topology(context, typed, &self.start.registry(context)?)?;
        self.start.models.suffice_for(&topology, typed)?;
        self.start.run_to_end(context, self.start.prepare(context, topology)?)
    }

    fn resume(&self, context: &Context, record: Record, python: Option<AttachedPython>) -> Outcome {
        self.start.check_watch(context)?;
        if let Some(answer) = &self.answer {
            // A run that is live takes the answer itself. Its own process reports its end.
            if record.answer(answer)? == Delivery::Delivered {
                return summarize(context, &record.state()?.outcome(&record));
            }
        }
        // It goes on with the models and in the folder that it began with.
        let header = record.last_header()?;
        let registry =
            self.start.printing(context, self.start.models.registry_for(&header, context)?);
        let topology = match python {
            Some(python) => python.recorded(&header.topology, &registry)?,
            None => Topology::recorded(&header.topology, &registry)?,
        };
        let folder = setup::folder_of(&header, &setup::store(context)?);
        let run = Run::resume_with(record, topology).folder(folder);
        self.start.run_to_end(context, self.answer.iter().fold(run, Run::answer))
    }
}

/// If the program dies, the run pauses.
fn attach() -> Result<AttachedPython, Error> {
    let own = |stream: BorrowedFd| {
        stream.try_clone_to_owned().map(File::from).map_err(|it| Error::Python(it.to_string()))
    };
    let pause = || _ = signal_hook::low_level::raise(signal_hook::consts::SIGTERM);
    AttachedPython::new(own(std::io::stdin().as_fd())?, own(std::io::stdout().as_fd())?, pause)
}

impl Start {
    /// Makes the space only once nothing else can refuse the run.
    pub fn prepare(&self, context: &Context, topology: Topology) -> Result<Run, Problem> {
        self.check_watch(context)?;
        let input = setup::input(&self.input, &topology)?;
        self.prepare_with(context, topology, input)
    }

    fn prepare_with(
        &self,
        context: &Context,
        topology: Topology,
        input: Map<String, Value>,
    ) -> Result<Run, Problem> {
        topology.check_input(&input).map_err(Error::from)?;
        let store = Store::new(context.space_or_init()?.path());
        let run = match &self.bus {
            Some(name) => Run::on_bus(&store, name, topology),
            None => Run::new(&store, topology),
        };
        let here = context.folder().canonicalize().unwrap_or_default();
        let below =
            here.strip_prefix(store.root()).ok().filter(|below| !below.as_os_str().is_empty());
        let run =
            below.iter().fold(run, |run, below| run.label(FOLDER, below.display()).folder(&here));
        Ok(run.input(input.into()))
    }

    pub fn run_to_end(&self, context: &Context, run: Run) -> Outcome {
        let see = if self.watch { screen::watch } else { wait };
        report(context, &see(context, run)?)
    }

    fn registry(&self, context: &Context) -> Result<Registry, Problem> {
        Ok(self.printing(context, self.models.registry(context)?))
    }

    /// What Python prints would spoil a screen.
    fn printing(&self, context: &Context, registry: Registry) -> Registry {
        if self.watch { registry } else { setup::printing(context, registry) }
    }

    fn check_watch(&self, context: &Context) -> Outcome {
        let hint = "Leave it out, and follow the run from a terminal with `substrate replay RUN`.";
        if self.watch { screen::require(context, "`--watch`", hint) } else { Ok(()) }
    }
}

/// Prints the result, and fails unless the run completed or waits for a person.
fn report(context: &Context, outcome: &substrate_bus::Outcome) -> Outcome {
    let substrate_bus::Outcome { run, reason, status, .. } = outcome;
    let inspect = format!("`substrate replay {run}` shows what happened.");
    let (code, verb, hint) = match status {
        Status::Completed | Status::Waiting => return summarize(context, outcome),
        Status::Exhausted => (
            "budget",
            "was stopped",
            format!("If it was not a runaway, raise that budget or launch less at once. {inspect}"),
        ),
        Status::Cancelled => ("cancelled", "was cancelled", inspect),
        Status::Paused => {
            ("paused", "paused", format!("Go on with `substrate run --resume {run}`."))
        }
        _ => {
            let cure = outcome.failure.as_ref().map(|failure| failure.hint.as_str());
            let cure =
                cure.filter(|cure| !cure.is_empty()).unwrap_or("Mend that, and run it again.");
            ("run_failed", "failed", format!("{cure} {inspect}"))
        }
    };
    if context.json {
        output::json(outcome)?;
    } else if let Some(traceback) = outcome.failure.as_ref().and_then(|it| it.traceback.as_ref()) {
        note(traceback.trim_end());
    }
    Err(Problem::failed(code, format!("Run {run} {verb}: {}.", reason.trim_end_matches('.')), hint))
}

/// The result alone goes to standard output, so that it can be piped.
fn summarize(context: &Context, outcome: &substrate_bus::Outcome) -> Outcome {
    if context.json {
        return output::json(outcome);
    }
    let substrate_bus::Outcome { run, status, events, usage, result, .. } = outcome;
    let only_text = result.as_object().filter(|it| it.len() == 1 || it.contains_key("message"));
    match only_text.and_then(|fields| fields.get("text")).unwrap_or(result) {
        Value::Null => {}
        Value::String(text) => output::line(escape_controls(text))?,
        other => output::line(escape_controls(&other.to_string()))?,
    }
    for question in &outcome.questions {
        output::line(format!("{} asks: {}", question.instance, escape_controls(&question.text)))?;
    }
    if let Some(count) = outcome.refused_messages {
        note(format!(
            "Messages that were refused: {count}. `substrate inspect {run} --narrate` says why."
        ));
    }
    let tokens = (usage.total() > 0).then(|| format!(", {}", usage.tokens_and_cost()));
    let next = match status {
        Status::Waiting => format!("Answer with: substrate run --resume {run} --answer TEXT"),
        _ => format!("See it with: substrate replay {run}"),
    };
    note(format!("Run {run}: {status}, {events} events{}. {next}", tokens.unwrap_or_default()));
    Ok(())
}
