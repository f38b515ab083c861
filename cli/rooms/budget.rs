//! `substrate budget`, which shows the budget when it is given no limit.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use serde_json::json;
use substrate_kernel::{Usage, Usd};

use super::acts::{self, Typed};
use super::show;
use crate::context::Context;
use crate::output::{self, Outcome};

pub struct Budget {
    typed: Typed,
    clear: bool,
}

impl Budget {
    pub fn run(self, context: &Context) -> Outcome {
        if self.clear || !self.typed.arguments()?.is_empty() {
            return self.typed.run(context);
        }
        let status = context.seat(&self.typed.place.room)?.status()?;
        let used = status.usage.unwrap_or(Usage { cost_usd: Some(Usd::ZERO), ..Usage::ZERO });
        if context.json {
            let by_seat = &status.usage_by_seat;
            return output::json(
                &json!({ "room": status.room, "budget": status.budget, "usage": used, "usage_by_seat": by_seat }),
            );
        }
        output::line(show::budget(&status).unwrap_or("There is no budget.".into()))?;
        output::line(format!("{}: {}", status.room, show::tokens(used)))?;
        status.usage_by_seat.iter().try_for_each(|used| {
            output::line(format!("  {}: {}", used.seat, show::tokens(used.usage)))
        })
    }
}

impl Args for Budget {
    fn augment_args(command: Command) -> Command {
        let clear = Arg::new("clear")
            .long("clear")
            .help("Lift the budget")
            .action(ArgAction::SetTrue)
            .conflicts_with_all(["turns", "tokens", "usd", "time"]);
        acts::with_arguments(command, "budget").arg(clear)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Budget {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self { typed: Typed::new("budget", matches)?, clear: matches.get_flag("clear") })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|budget| *self = budget)
    }
}
