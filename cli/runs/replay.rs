//! `substrate replay`: the screen, the narration, or one of the four levels.

use std::path::PathBuf;

use serde_json::{Map, json};
use substrate_bus::{Record, Replay, Seq, State};
use substrate_kernel::Problem;
use substrate_text::escape_line;
use substrate_text::shortened;

use super::again::Again;
use super::setup::Models;
use super::{inspect, screen};
use crate::context::Context;
use crate::output::{self, Outcome};
use crate::progress::Progress;
use crate::values;

#[derive(clap::Args)]
pub struct ReplayOptions {
    /// How deep to go
    #[arg(long, ignore_case = true)]
    level: Option<Level>,
    /// Open the screen at this event, or stop after it (levels 1, 2 and 3b)
    #[arg(long, value_name = "SEQ", value_parser = values::seq)]
    at: Option<Seq>,
    /// Write the new record here (levels 3a and 3b)
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Run only the model call, tool call or other instance that this event belongs to (level 3a)
    #[arg(long, value_name = "SEQ", value_parser = values::seq, conflicts_with = "at")]
    only: Option<Seq>,
    /// Run the listed commands, models and Python files without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    models: Models,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Level {
    /// Rebuild the views and the running set
    #[value(name = "1")]
    Fold,
    /// Derive every decision again, and check it against the record
    #[value(name = "2")]
    Decide,
    /// Run the producers again, live, and show where the runs part
    #[value(name = "3a")]
    Live,
    /// Run again on the recorded answers, to the same bytes
    #[value(name = "3b")]
    Recorded,
}

impl ReplayOptions {
    pub fn browse(&self, context: &Context) -> Outcome {
        if self.level.is_some() || self.at.or(self.only).is_some() || self.out.is_some() {
            let hint = "Name one: `substrate runs` lists them.";
            return Err(Problem::usage("usage", "Those options need a run.", hint));
        }
        screen::browse(context)
    }

    pub fn replay(&self, context: &Context, record: &Record) -> Outcome {
        if self.level.is_none()
            && self.out.is_none()
            && self.only.is_none()
            && screen::is_wanted(context)
        {
            self.fits(Level::Fold)?;
            return screen::open(context, record.clone(), self.at);
        }
        let implied = match () {
            () if self.only.is_some() => Some(Level::Live),
            () if self.out.is_some() => Some(Level::Recorded),
            () => (self.at.is_some() || context.json).then_some(Level::Fold),
        };
        let Some(level) = self.level.or(implied) else { return inspect::narrate(context, record) };
        self.fits(level)?;
        let replay = Replay::of(record).up_to(self.at);
        let again = Again {
            context,
            record,
            models: &self.models,
            yes: self.yes,
            out: self.out.as_deref(),
        };
        let (name, checked) = match level {
            Level::Fold => {
                return show_state(context, &Progress::during("Replaying", || replay.fold())?);
            }
            Level::Live => return self.only.map_or_else(|| again.whole(), |seq| again.one(seq)),
            Level::Decide => {
                let replay = again.deciding(replay)?;
                ("2", Progress::during("Checking", || replay.decide())?)
            }
            Level::Recorded => {
                let replay = again.deciding(replay)?;
                ("3b", Progress::during("Replaying", || replay.run_again(self.out.as_deref()))?)
            }
        };
        let (events, decisions, computed) = (checked.events, checked.decisions, checked.computed);
        if context.json {
            let (run, status) = (&checked.state.header.run, checked.state.status());
            let mut found = json!({"run": run, "level": name, "ok": true, "status": status, "events": events, "decisions": decisions});
            if level == Level::Recorded {
                found["identical"] = true.into();
                found["computed"] = computed.into();
                found["record"] = json!(self.out);
            }
            return output::json(&found);
        }
        output::line(match level {
            Level::Decide => {
                format!("All {decisions} decisions in {events} events follow from the topology.")
            }
            _ => format!(
                "The new record is byte-identical: {events} events, of which {decisions} were decided and {computed} computed again."
            ),
        })
    }

    fn fits(&self, level: Level) -> Outcome {
        let misplaced = match level {
            Level::Fold | Level::Decide if self.out.is_some() => {
                "`--out` is for levels 3a and 3b, which make a record."
            }
            Level::Live if self.at.is_some() => {
                "`--at` is not for level 3a, which runs the whole topology."
            }
            Level::Live if self.out.as_ref().is_some_and(|out| out.exists()) => {
                "The `--out` file exists already."
            }
            Level::Live => return Ok(()),
            _ if self.only.is_some() => "`--only` is for level 3a, which runs producers.",
            _ if self.models.model.is_some() => {
                "`--model` is for level 3a; no other level calls one."
            }
            _ => return Ok(()),
        };
        Err(Problem::usage("usage", misplaced, "Change the option, or choose another `--level`."))
    }
}

fn show_state(context: &Context, state: &State) -> Outcome {
    let (run, seq, status) = (&state.header.run, state.seq, state.status());
    if context.json {
        let views: Map<_, _> =
            state.views().map(|(name, view)| (name.into(), view.json())).collect();
        let running: Vec<_> = state.running().map(|running| &running.instance).collect();
        let result = state.ended.as_ref().map(|ended| ended.result.value()).transpose()?;
        return output::json(&json!({
            "run": run, "level": "1", "events": seq, "status": status, "views": views,
            "running": running, "usage": state.usage, "result": result,
        }));
    }
    let mut lines = vec![format!("Run {run} of {} at event {seq}: {status}", state.spec().name)];
    let mut running: Vec<String> =
        state.running().take(40).map(|it| it.instance.to_string()).collect();
    running
        .extend(state.running().len().checked_sub(41).map(|more| format!("and {} more", more + 1)));
    lines.push(format!(
        "running: {}",
        if running.is_empty() { "nothing".into() } else { running.join(", ") }
    ));
    for (name, view) in state.views() {
        if view.fold != substrate_bus::Fold::Collect {
            lines.push(format!("views.{name} = {}", shortened(&view.json().to_string(), 200)));
            continue;
        }
        let recent = view.recent(10);
        let shown = if view.count > 10 { "; the last 10:" } else { "" };
        lines.push(format!("views.{name} holds {}{shown}", view.count));
        lines.extend(
            recent
                .iter()
                .map(|(seq, item)| format!("{seq:>7}  {}", shortened(&item.to_string(), 120))),
        );
    }
    lines.iter().try_for_each(|line| output::line(escape_line(line)))
}
