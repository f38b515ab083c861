//! Making a space, a room or a fork.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;
use substrate_agents::Lineup;
use substrate_kernel::Problem;
use substrate_text::escape_line;
use substrate_turns::{
    OnSecret, Order, Redaction, Seat, Setup, Space, Template, login_name, parse_duration,
    parse_name,
};

use super::attach::{AllowSecret, Attach, is_stdin, stdin_twice};
use super::{input, show, unsent};
use crate::context::Context;
use crate::output::{self, Outcome};
use crate::progress::Progress;
use crate::values;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Make a space here (`new` does this when there is none yet)
    #[command(after_help = "Example:\n  substrate init")]
    Init,
    /// Open a room
    #[command(after_help = "Examples:
  substrate new api --topic \"Should v2 drop XML?\" --seats builder,critic
  substrate new api --topic \"Should v2 drop XML?\" --seats a,b --brief notes.md --deadline 5m
  substrate new pricing --topic \"Charge by seat or by use?\" --template council")]
    New(Box<New>),
    /// Copy a room, to try another path from an entry or to blank a secret
    #[command(after_help = "Examples:
  substrate fork api api-keep-xml --at 12
  substrate fork api api-clean --redact hunter2")]
    Fork {
        /// The room to copy, which stays as it is
        room: String,
        /// The new room's name
        new: String,
        /// The last entry to copy [default: the room's last]
        #[arg(long, value_name = "SEQ", value_parser = values::seq)]
        at: Option<u64>,
        /// Blank this text wherever it is. It can be repeated, and `-` reads it from standard input
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        redact: Vec<String>,
    },
}

#[derive(Args)]
pub struct New {
    /// Up to 64 letters, digits, `-`, `_` and inner dots
    room: String,
    /// What the room is about
    #[arg(
        long,
        value_name = "T",
        required_unless_present = "template",
        allow_hyphen_values = true
    )]
    topic: Option<String>,
    /// Who speaks after the moderator, in order
    #[arg(long, value_name = "A,B", value_delimiter = ',', required_unless_present = "template")]
    seats: Vec<String>,
    /// Who moderates [default: --as, SUBSTRATE_AS, or your login name]
    #[arg(long, value_name = "NAME")]
    moderator: Option<String>,
    /// Background text that every participant is always given
    #[arg(long, value_name = "FILE")]
    brief: Option<PathBuf>,
    #[command(flatten)]
    attach: Attach,
    #[command(flatten)]
    secrets: AllowSecret,
    /// How many rounds run before the floor returns to the moderator [default: 1]
    #[arg(long, value_name = "N")]
    rounds: Option<u32>,
    /// Skip a seat that stays silent this long, such as 90s or 5m
    #[arg(long, value_name = "D")]
    deadline: Option<String>,
    /// `rotate` changes who opens each round; `nominated` lets the holder pick who is next
    #[arg(long, ignore_case = true, value_parser = values::one_of::<Order>(&["fixed", "rotate", "nominated"]))]
    order: Option<Order>,
    /// Seats, roles, order and planned rounds: council, review, debate, ask, or a YAML file
    #[arg(long, value_name = "NAME_OR_FILE")]
    template: Option<String>,
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Init => init(context),
            Self::New(new) => new.run(context),
            Self::Fork { room, new, at, redact } if !redact.is_empty() => {
                fork_redacted(context, &room, &new, at, redact)
            }
            Self::Fork { room, new, at, .. } => {
                let (space, new) = (context.space_of(&room)?, parse_name(&new)?);
                let fork = || space.fork(&room, &new, at, context.name()?);
                let status = Progress::during("Forking", fork)?;
                Lineup::copy_to_fork(&space, &parse_name(&room)?, &new)?;
                if context.json {
                    return output::json(&status);
                }
                output::line(format!(
                    "Forked {room} at #{} as {}. {}",
                    status.head,
                    status.room,
                    show::floor(&status)
                ))
            }
        }
    }
}

impl New {
    fn run(&self, context: &Context) -> Outcome {
        let is_brief_piped = self.brief.as_deref().is_some_and(is_stdin);
        if is_brief_piped && self.attach.takes_stdin() {
            return Err(stdin_twice());
        }
        let setup = self.setup(context)?;
        self.brief.iter().try_for_each(|brief| self.secrets.check_file(brief))?;
        let opened = self.secrets.send(|on_secret| {
            let mut setup = Setup { on_secret, ..setup.clone() };
            setup.check_secrets(&context.folder())?;
            open(context, &setup)
        });
        opened.map_err(|problem| match is_brief_piped {
            true => unsent::keep_text(context, None, "brief", &setup.brief, problem),
            false => {
                unsent::keep_upload(context, None, self.attach.piped(&setup.attachments), problem)
            }
        })
    }

    fn setup(&self, context: &Context) -> Result<Setup, Problem> {
        let seats = self.seats.iter().filter(|seat| !seat.trim().is_empty());
        let moderator = match input::name(self.moderator.clone())? {
            Some(moderator) => moderator,
            None => context.name()?.unwrap_or_else(login_name),
        };
        let template =
            self.template.as_deref().map(Template::load).transpose()?.unwrap_or_default();
        if self.topic.is_none() && template.topic.is_empty() {
            return Err(Problem::usage(
                "usage",
                "The template has no topic of its own.",
                "Add `--topic TEXT`.",
            ));
        }
        Ok(Setup {
            room: parse_name(&self.room)?,
            moderator,
            topic: self.topic.clone().unwrap_or_default(),
            seats: seats.map(|seat| parse_name(seat)).collect::<Result<_, _>>()?,
            brief: self.brief.as_deref().map(input::file).transpose()?.unwrap_or_default(),
            rounds: self.rounds,
            deadline: self.deadline.as_deref().map(parse_duration).transpose()?,
            order: self.order,
            attachments: self.attach.read()?,
            on_secret: OnSecret::Refuse,
            template,
        })
    }
}

fn fork_redacted(
    context: &Context,
    room: &str,
    new: &str,
    at: Option<u64>,
    texts: Vec<String>,
) -> Outcome {
    let read = |text: String| if text == "-" { input::stdin() } else { Ok(text) };
    let redaction = Redaction::new(&texts.into_iter().map(read).collect::<Result<Vec<_>, _>>()?)?;
    let (space, new) = (context.space_of(room)?, parse_name(new)?);
    let fork = || space.fork_redacted(room, &new, at, context.name()?, &redaction);
    let (status, found) = Progress::during("Forking", fork)?;
    Lineup::copy_to_fork(&space, &parse_name(room)?, &new)?;
    if context.json {
        return output::json(&status);
    }
    let origin = status.origin.as_ref().expect("a fork has an origin");
    let room = &origin.room;
    output::line(format!("Made {new}. {origin}"))?;
    output::line(format!("{room} and its runs still hold it: `substrate room delete {room}`."))?;
    found.warnings(room, space.is_in_git()).into_iter().try_for_each(output::line)
}

fn init(context: &Context) -> Outcome {
    let space = Space::init(&context.folder())?;
    let path = space.path().display().to_string();
    if context.json {
        return output::json(&json!({ "space": path, "format": space.format()? }));
    }
    output::line(format!("The space is {}. Run `substrate` to open a room.", escape_line(&path)))
}

fn open(context: &Context, setup: &Setup) -> Outcome {
    // A mistake should leave nothing behind, not even a space.
    setup.opening().map_err(|problem| match setup.seats.contains(&setup.moderator) {
        true => Problem {
            message: format!("{} would be both the moderator and a seat.", setup.moderator),
            hint: "Name another moderator with `--moderator NAME`, or leave that seat out.".into(),
            ..problem
        },
        false => problem,
    })?;
    let space = context.space_or_init()?;
    let entry = space.create(setup)?;
    // Only those that were typed: a template's seats may have come with a clone.
    crate::agents::seat_own(&space, &setup.room, &setup.seats);
    if context.json {
        return output::json(&entry);
    }
    let Setup { room, moderator, .. } = setup;
    output::line(show::receipt(&entry, Some(&space.seat(room, None)?.status()?)))?;
    output::line(format!("Moderate it with `substrate tui {room} --as {moderator}`."))
}
