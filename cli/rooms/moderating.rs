//! The moderator's acts.

use clap::Subcommand;
use serde_json::json;
use substrate_kernel::{Usage, Usd};
use substrate_turns::{Act, parse_duration, parse_name};

use super::{Place, input, show};
use crate::context::Context;
use crate::output::{self, Outcome};
use crate::values;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Stop all turns; the holder keeps the floor
    #[command(after_help = "Example:\n  substrate pause api --as chair")]
    Pause(Place),
    /// Go on after a pause
    #[command(after_help = "Example:\n  substrate resume api --as chair")]
    Resume(Place),
    /// Take the floor, lend it to a seat for one turn, or change the topic
    #[command(after_help = "After the extra turn, the floor goes back to whoever was interrupted.

Examples:
  substrate redirect api --as chair
  substrate redirect api --to critic \"Which clients?\" --as chair
  substrate redirect api --topic \"When do we drop XML?\" --as chair")]
    Redirect {
        #[command(flatten)]
        place: Place,
        /// Who gets an extra turn [default: you, unless there is a --topic]
        #[arg(long, value_name = "NAME")]
        to: Option<String>,
        /// The new topic
        #[arg(long, value_name = "T", allow_hyphen_values = true)]
        topic: Option<String>,
        /// The question for that turn
        #[arg(allow_hyphen_values = true)]
        text: Option<String>,
    },
    /// Take this turn from the seat that holds the floor
    #[command(after_help = "Example:\n  substrate skip api --as chair")]
    Skip(Place),
    /// Add or remove a seat
    #[command(subcommand, after_help = "Example:\n  substrate seat add api scout --as chair")]
    Seat(Seating),
    /// End a room for good; it stays readable
    #[command(after_help = "Example:\n  substrate end api --as chair")]
    End(Place),
    /// Make the round after your next turn blind
    #[command(after_help = "In a blind round, no seat sees another's answer until all are in.

Example:
  substrate blind api --as chair
  substrate say api \"How long would the migration take?\" --as chair")]
    Blind(Place),
    /// Use your turn for a blind round of votes
    #[command(
        after_help = "Example:\n  substrate poll api \"Drop XML in v2?\" --options drop,keep --as chair"
    )]
    Poll {
        #[command(flatten)]
        place: Place,
        /// What is voted on
        question: String,
        /// What the seats can vote for
        #[arg(long, value_name = "A,B", value_delimiter = ',', required = true)]
        options: Vec<String>,
    },
    /// Record a decision
    #[command(
        after_help = "Example:\n  substrate decide api \"v2 drops XML in June.\" --cites 11,14 --as chair"
    )]
    Decide {
        #[command(flatten)]
        place: Place,
        /// What was decided
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// The entries that it rests on
        #[arg(long, value_name = "SEQ,SEQ", value_delimiter = ',', value_parser = values::seq)]
        cites: Vec<u64>,
    },
    /// Pause the room once it has used so many turns, tokens, dollars or minutes
    #[command(
        after_help = "It counts from now. Without a limit, it shows what is left and what was used.

Examples:
  substrate budget api --turns 20 --tokens 50k --time 30m --as chair
  substrate budget api --usd 5 --as chair
  substrate budget api"
    )]
    Budget {
        #[command(flatten)]
        place: Place,
        /// How many turns may be taken
        #[arg(long, value_name = "N")]
        turns: Option<u64>,
        /// How many tokens driven seats may use, such as 50k
        #[arg(long, value_name = "N", value_parser = values::count)]
        tokens: Option<u64>,
        /// How many US dollars driven seats may spend; each must have a known price
        #[arg(long, value_name = "AMOUNT", allow_negative_numbers = true)]
        usd: Option<Usd>,
        /// How long the room may be active, such as 30m
        #[arg(long, value_name = "D")]
        time: Option<String>,
        /// Lift the budget
        #[arg(long, conflicts_with_all = ["turns", "tokens", "usd", "time"])]
        clear: bool,
    },
    /// Ask a seat for a summary, to stand in for the history in briefings
    #[command(after_help = "Example:\n  substrate summarize api --by scribe --as chair")]
    Summarize {
        #[command(flatten)]
        place: Place,
        /// Who writes it
        #[arg(long, value_name = "SEAT")]
        by: String,
    },
}

#[derive(Subcommand)]
pub enum Seating {
    /// Add a seat, last in the order
    #[command(after_help = "Example:\n  substrate seat add api scout --as chair")]
    Add(Seated),
    /// Remove a seat; its entries stay
    #[command(after_help = "Example:\n  substrate seat remove api scout --as chair")]
    Remove(Seated),
}

#[derive(clap::Args)]
pub struct Seated {
    #[command(flatten)]
    place: Place,
    /// The seat's name
    name: String,
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        let (place, act) = match self {
            Self::Pause(place) => (place, Act::Pause),
            Self::Resume(place) => (place, Act::Resume),
            Self::Redirect { place, to, topic, text } => {
                let text = text.map(input::argument).transpose()?;
                (place, Act::Redirect { to: input::name(to)?, topic, text })
            }
            Self::Skip(place) => (place, Act::Skip),
            Self::Seat(Seating::Add(Seated { place, name })) => {
                (place, Act::SeatAdd { name: parse_name(&name)? })
            }
            Self::Seat(Seating::Remove(Seated { place, name })) => {
                (place, Act::SeatRemove { name: parse_name(&name)? })
            }
            Self::End(place) => (place, Act::End),
            Self::Blind(place) => (place, Act::Blind),
            Self::Poll { place, question, options } => (place, Act::Poll { question, options }),
            Self::Decide { place, text, cites } => {
                (place, Act::Decide { text: input::argument(text)?, cites })
            }
            Self::Budget {
                place,
                turns: None,
                tokens: None,
                usd: None,
                time: None,
                clear: false,
            } => {
                return usage(context, &place);
            }
            Self::Budget { place, turns, tokens, usd, time, .. } => {
                let time = time.as_deref().map(parse_duration).transpose()?;
                (
                    place,
                    Act::Budget {
                        turns,
                        tokens,
                        usd,
                        time_ms: time.map(|time| time.as_millis() as u64),
                    },
                )
            }
            Self::Summarize { place, by } => (place, Act::Summarize { by: parse_name(&by)? }),
        };
        place.act(context, act)
    }
}

fn usage(context: &Context, place: &Place) -> Outcome {
    let status = context.seat(&place.room)?.status()?;
    let used = status.usage.unwrap_or(Usage { cost_usd: Some(Usd::ZERO), ..Usage::ZERO });
    if context.json {
        let by_seat = &status.usage_by_seat;
        return output::json(
            &json!({ "room": status.room, "budget": status.budget, "usage": used, "usage_by_seat": by_seat }),
        );
    }
    output::line(show::budget(&status).unwrap_or("There is no budget.".into()))?;
    output::line(format!("{}: {}", status.room, show::tokens(used)))?;
    status
        .usage_by_seat
        .iter()
        .try_for_each(|used| output::line(format!("  {}: {}", used.seat, show::tokens(used.usage))))
}
