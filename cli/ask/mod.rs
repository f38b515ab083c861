//! `substrate ask`: from a question to one answer. It makes a room, holds a council there, and
//! prints the result.
//!
//! | File | Job |
//! |---|---|
//! | `home` | Where the room is kept, and where its seats work |
//! | `question` | The question and its attachments, from arguments, files and a pipe |
//! | `panel` | Who is asked: `--with`, the saved default, or what is found |
//! | `waiting` | Drives the seats until there is a result, or a signal |
//! | `report` | Who receives what, and the result |

mod home;
mod panel;
mod question;
mod report;
pub mod waiting;

use clap::{Args, Subcommand};
use substrate_kernel::Problem;
use substrate_text::shortened;
use substrate_turns::{Act, LocalSeat, Name, Phase, Request, Seat, Setup, login_name, parse_name};

use self::home::Home;
pub use self::home::{move_last_asked, room_name};
use self::panel::{Naming, Panel};
use self::question::{Question, no_question};
use crate::context::Context;
use crate::output::Outcome;
use crate::rooms::attach::{AllowSecret, Attach};

const EXAMPLES: &str = "\
Examples:
  git diff | substrate ask \"Is this safe to ship?\" --with claude,codex,openai/MODEL
  substrate ask \"What is wrong here?\" --attach screen.png --attach DESIGN.md
  substrate ask \"What is 17 × 23?\" --with ollama/llama3.2 --samples 3
  substrate ask --continue \"And if we ship it behind a flag?\"

All answer alone and at once. If more than half reach the same conclusion, that is the answer.
Otherwise a judge writes it. Piped input is attached. No file is changed, and nothing is made in
this folder.";

pub const LONGEST_TOPIC: usize = 120;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Ask several agents or models one question, and get one answer
    #[command(after_help = EXAMPLES)]
    Ask(Box<Ask>),
}

#[derive(Args)]
pub struct Ask {
    /// The question [default: standard input]
    #[arg(allow_hyphen_values = true)]
    question: Option<String>,
    /// Taken only to say what is wrong with them
    #[arg(hide = true)]
    stray_words: Vec<String>,
    #[command(flatten)]
    naming: Naming,
    #[command(flatten)]
    attach: Attach,
    #[command(flatten)]
    secrets: AllowSecret,
    /// Before a judge, all criticise the anonymous answers and revise their own
    #[arg(long)]
    deep: bool,
    /// Follow up on the last question from this project; without one, finish what was stopped
    #[arg(long = "continue", short = 'c', conflicts_with = "keep")]
    follows_up: bool,
    /// The room to follow up in, instead of the last one
    #[arg(long, value_name = "ROOM", requires = "follows_up")]
    room: Option<String>,
    /// Put the room in the project's space, instead of your own state folder
    #[arg(long)]
    keep: bool,
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        let Self::Ask(ask) = self;
        ask.run(context)
    }
}

impl Ask {
    fn run(self, context: &Context) -> Outcome {
        if !self.stray_words.is_empty() {
            let hint = "Put the question in quotes, commas between names (`--with A,B`), and \
                        `--attach` before each file.";
            return Err(Problem::usage("usage", "There is more than one question.", hint));
        }
        let Some(question) = Question::read(self.question.clone(), &self.attach, self.secrets)?
        else {
            return match self.home(context)? {
                (_, Some(_)) if self.deep || self.naming.is_given() => {
                    let hint = "Add one, or leave them out to finish the last question as it was.";
                    Err(Problem::usage("usage", "Those options need a question.", hint))
                }
                (home, Some(room)) => finish_earlier(context, &home, &room),
                (home, None) if self.naming.saves() => self.naming.panel(&home, None).map(drop),
                _ => Err(no_question()),
            };
        };
        let (home, moderator) =
            self.put(context, &question).map_err(|problem| question.keep(context, problem))?;
        answer(context, &home, &moderator)
    }

    /// With the room that is followed up in.
    fn home(&self, context: &Context) -> Result<(Home, Option<Name>), Problem> {
        if !self.follows_up {
            return Ok((Home::for_new(context)?, None));
        }
        Home::of_earlier(context, self.room.as_deref()).map(|(home, room)| (home, Some(room)))
    }

    /// Opens the council. All that can refuse the question comes before its room is made.
    fn put(&self, context: &Context, question: &Question) -> Result<(Home, LocalSeat), Problem> {
        let (home, room) = self.home(context)?;
        let mut panel = self.naming.panel(&home, room.as_ref())?;
        let agents = panel.agents(&home)?;
        agents.iter().for_each(substrate_agents::Agent::note_keys);
        let council = |seats| Request {
            attachments: question.attachments.clone(),
            ..Request::from(Act::Council {
                text: question.text.clone(),
                seats,
                judge: panel.judge.clone(),
                deep: self.deep,
            })
        };
        let (of_all, of_asked) = (council(Vec::new()), council(panel.asked.clone()));
        let on_secret = self.secrets.send(|on_secret| {
            // Each knows of other variables that hold keys.
            for folder in home.project.iter().map(|it| &**it).chain([home.space.path()]) {
                Request { on_secret, ..of_all.clone() }.check_secrets(folder)?;
            }
            Ok(on_secret)
        })?;
        let (home, moderator) = match room {
            Some(room) => {
                let moderator = reopen(&home, &room, &panel)?;
                (home, moderator)
            }
            None => {
                let home = if self.keep { home.in_project()? } else { home };
                panel.lineup.away = home.away();
                let setup = Setup { on_secret, ..setup(context, &question.text, &panel)? };
                home.space.create(&setup)?;
                panel.lineup.save(&home.space, &setup.room)?;
                let moderator = home.space.seat(&setup.room, Some(setup.moderator.clone()))?;
                (home, moderator)
            }
        };
        home.remember(moderator.room_name());
        let mut sent = vec!["the question".to_owned()];
        sent.extend(question.attachments.iter().map(|it| it.about().to_string()));
        sent.extend(self.follows_up.then(|| "the earlier questions and answers".into()));
        report::recipients(&home, &panel, &agents, &sent);
        let request = if moderator.status()?.seats == panel.asked { of_all } else { of_asked };
        moderator.act(Request { on_secret, ..request })?;
        Ok((home, moderator))
    }
}

fn setup(context: &Context, question: &str, panel: &Panel) -> Result<Setup, Problem> {
    let seats = panel.lineup.seats();
    let asker = free_name(context.name()?.unwrap_or_else(login_name), &seats);
    Ok(Setup::new(room_name("ask", question)?, asker, shortened(question, LONGEST_TOPIC), seats))
}

/// The moderator's name in a new room. Someone may be logged in as `claude`.
pub fn free_name(wanted: Name, seats: &[Name]) -> Name {
    let spare = (1..).filter_map(|number| parse_name(&format!("asker{number}")).ok());
    let mut names = [wanted].into_iter().chain(spare);
    names.find(|name| !seats.contains(name)).expect("the numbers never end")
}

fn moderator_of(home: &Home, room: &Name) -> Result<LocalSeat, Problem> {
    let name = home.space.seat(room, None)?.status()?.meeting.moderator;
    home.space.seat(room, Some(name))
}

/// Seats whoever is new, and takes the floor back from a round that was stopped.
fn reopen(home: &Home, room: &Name, panel: &Panel) -> Result<LocalSeat, Problem> {
    let moderator = moderator_of(home, room)?;
    let status = moderator.status()?;
    if status.status == Phase::Ended {
        return Err(status.refusal(&substrate_turns::Refusal::Ended));
    }
    panel.lineup.save(&home.space, room)?;
    let new = panel.lineup.seats().into_iter().filter(|seat| !status.seats.contains(seat));
    let mut acts: Vec<_> = new.map(|name| Act::SeatAdd { name }).collect();
    acts.extend((status.floor != status.moderator).then_some(Act::TAKE_FLOOR));
    acts.extend((status.status == Phase::Paused).then_some(Act::Resume));
    acts.into_iter().try_for_each(|act| moderator.act(act.into()).map(drop))?;
    Ok(moderator)
}

/// Goes on with a council that was stopped. One that was not is only printed again.
fn finish_earlier(context: &Context, home: &Home, room: &Name) -> Outcome {
    let moderator = moderator_of(home, room)?;
    let status = moderator.status()?;
    if status.council_step().is_none() && status.council_result.is_none() {
        return Err(no_question());
    }
    if status.status == Phase::Paused && status.council_step().is_some() {
        moderator.act(Act::Resume.into())?;
    }
    answer(context, home, &moderator)
}

fn answer(context: &Context, home: &Home, moderator: &LocalSeat) -> Outcome {
    let status = waiting::until_result(context, &home.space, moderator)?;
    report::result(context, home, moderator, &status)
}
