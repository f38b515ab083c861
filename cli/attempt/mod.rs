//! `substrate attempt` and `substrate adopt`.
//!
//! | File | Job |
//! |---|---|
//! | `waiting` | Drives the seats until the patches are ranked, or a signal |
//! | `steps` | Each seat's latest step meanwhile |
//! | `report` | Prints the ranking |
//! | `adopt` | Applies one patch |

mod adopt;
mod report;
mod steps;
mod waiting;

use clap::{Args, Subcommand};
use substrate_agents::{Caller, Choosing, NewAttempt, ReadyAttempt};
use substrate_gateway::is_invite;
use substrate_kernel::Problem;
use substrate_text::git::GitFolders;
use substrate_text::{escape_line, shortened};
use substrate_turns::{Act, Phase, Seat, Setup, Space, Verdict, login_name, parse_name};

use self::report::Report;
use crate::ask::{LONGEST_TOPIC, free_name, room_name};
use crate::context::Context;
use crate::output::{self, Outcome};
use crate::progress::Progress;
use crate::rooms::acts::row;
use crate::rooms::input;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    #[command(about = row("attempt").about, after_help = row("attempt").help)]
    Attempt(Box<Attempt>),
    #[command(about = row("adopt").about, after_help = row("adopt").help)]
    Adopt(adopt::Adopt),
}

#[derive(Args)]
pub struct Attempt {
    /// What to do; `-` reads standard input. Leave it out to finish the attempt that was stopped in
    /// --room
    #[arg(required_unless_present = "room")]
    task: Option<String>,
    /// Who competes: agents, the presets claude, codex and gemini, or models as PROVIDER/MODEL
    /// [default in --room: its seats that may write]
    #[arg(
        long,
        value_name = "A,B",
        value_delimiter = ',',
        required_unless_present = "room",
        requires = "task"
    )]
    with: Vec<String>,
    /// A command line, or the name of a check, to run on each patch
    #[arg(long, value_name = "COMMAND", requires = "task")]
    check: Option<String>,
    /// Who reviews the passing patches, without their authors' names
    #[arg(long, value_name = "NAME", requires = "task")]
    judge: Option<String>,
    /// Apply the best patch, if it passed the check
    #[arg(long)]
    adopt: bool,
    /// Accepted for scripts; --adopt does not ask
    #[arg(long, hide = true)]
    yes: bool,
    /// A room that you moderate, or its invite URL [default: a new room]
    #[arg(long, value_name = "ROOM")]
    room: Option<String>,
    /// The longest that each try may take [default: 10m, or an agent's own]
    #[arg(long, value_name = "D", requires = "task")]
    timeout: Option<String>,
    /// Another server for the models that are given as PROVIDER/MODEL
    #[arg(long, value_name = "URL", requires = "task")]
    base_url: Option<String>,
    /// The variable that holds their key; needed for a key to go to --base-url
    #[arg(long, value_name = "NAME", requires = "task")]
    key_env: Option<String>,
}

/// The room of an attempt. There is no space for one behind an invite URL.
struct Venue {
    space: Option<Space>,
    moderator: Box<dyn Seat>,
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Attempt(attempt) => attempt.run(context),
            Self::Adopt(adopt) => adopt.run(context),
        }
    }
}

impl Attempt {
    fn run(self, context: &Context) -> Outcome {
        let venue = self.room.as_deref().map(|room| Venue::of(context, room)).transpose()?;
        let (venue, opened) = match (venue, self.asked()?) {
            (Some(venue), None) => resume(&*venue.moderator).map(|opened| (venue, opened))?,
            (Some(venue), Some(asked)) => begin_in(&venue, asked).map(|opened| (venue, opened))?,
            (None, asked) => begin_in_new_room(context, asked.unwrap_or_default())?,
        };
        let entries = waiting::until_ranked(context, &venue, opened)?;
        let report = Report::new(&venue, entries)?;
        let adopted = report.best_that_passed().filter(|_| self.adopt);
        let adopted = adopted.map(|best| adopt::apply(&venue, best));
        report.print(context, adopted.as_ref().and_then(|it| it.as_ref().ok()))?;
        adopted.transpose()?;
        report.outcome()
    }

    fn asked(&self) -> Result<Option<NewAttempt>, Problem> {
        let Some(task) = self.task.clone() else { return Ok(None) };
        if self.adopt && self.check.is_none() {
            let hint = "Add `--check`, or look at the patches and use `substrate adopt`.";
            return Err(Problem::usage("usage", "`--adopt` takes only a patch that passed.", hint));
        }
        let task = if task == "-" { input::stdin()? } else { input::argument(task)? };
        let (base_url, key_env) = (self.base_url.clone(), self.key_env.clone());
        let choosing =
            Choosing { base_url, key_env, timeout: self.timeout.clone(), ..Choosing::default() };
        let (with, check, judge) = (self.with.clone(), self.check.clone(), self.judge.clone());
        Ok(Some(NewAttempt { task, with, check, judge, choosing }))
    }
}

impl Venue {
    fn of(context: &Context, room: &str) -> Result<Self, Problem> {
        if is_invite(room) {
            return Ok(Self { space: None, moderator: context.seat(room)? });
        }
        let space = context.space_of(room)?;
        let moderator = space.seat(room, Some(context.name()?.unwrap_or_else(login_name)))?;
        Ok(Self { space: Some(space), moderator: Box::new(moderator) })
    }
}

/// Also gives the number of the attempt's entry, as do the two below.
fn begin_in_new_room(context: &Context, asked: NewAttempt) -> Result<(Venue, u64), Problem> {
    let (room, topic) = (room_name("try", &asked.task)?, shortened(&asked.task, LONGEST_TOPIC));
    let space = match context.space() {
        // The project is the whole repository, from whichever of its folders this is run.
        Err(problem) if problem.code == "no_space" => {
            let folder = context.folder().canonicalize().unwrap_or_else(|_| context.folder());
            Space::init(GitFolders::around(&folder).map_or(&folder, |(top, _)| top))?
        }
        found => found?,
    };
    let mut ready = asked.in_new_room(&space)?;
    try_check(&mut ready)?;
    let name = free_name(context.name()?.unwrap_or_else(login_name), &ready.seats());
    space.create(&Setup::new(room.clone(), name.clone(), topic, ready.seats()))?;
    let moderator = Box::new(space.seat(&room, Some(name))?);
    let opened = ready.begin(&*moderator)?.seq;
    output::note(format!("The room is {room}."));
    Ok((Venue { space: Some(space), moderator }, opened))
}

fn begin_in(venue: &Venue, asked: NewAttempt) -> Result<u64, Problem> {
    let moderator = &*venue.moderator;
    let Some(space) = &venue.space else {
        let judge = asked.judge.as_deref().map(parse_name).transpose()?;
        let act = Act::Attempt { text: asked.task, with: asked.with, check: asked.check, judge };
        return Ok(moderator.act(act.in_turn(moderator.status()?.turn))?.seq);
    };
    let mut ready = asked.in_room(space, moderator, Caller::Local)?;
    try_check(&mut ready)?;
    Ok(ready.begin(moderator)?.seq)
}

fn resume(moderator: &dyn Seat) -> Result<u64, Problem> {
    let status = moderator.status()?;
    let Some(opened) = status.blind_since.filter(|_| status.attempt.is_some()) else {
        let message = format!("No attempt is under way in {}.", status.room);
        return Err(Problem::usage("no_attempt", message, "To begin one, give its task."));
    };
    if status.status == Phase::Paused {
        moderator.act(Act::Resume.in_turn(status.turn))?;
    }
    Ok(opened)
}

/// What it says goes to standard error, with `--json` too: it is for the person.
fn try_check(ready: &mut ReadyAttempt) -> Outcome {
    ready.disclosure().iter().for_each(|line| output::note(escape_line(line)));
    match Progress::during("Running the check on the project as it is", || ready.try_check())? {
        Some((verdict, _)) if verdict.passed => {
            output::note("The check passes already, so passing it says little about a patch.");
        }
        // Its words show a mistyped path before any seat has cost anything.
        Some((Verdict { exit, .. }, said)) => {
            let said =
                if said.is_empty() { ".".into() } else { format!(": {}", escape_line(&said)) };
            output::note(format!("Before any patch, the check fails (exit {exit}){said}"));
        }
        None => {}
    }
    Ok(())
}
