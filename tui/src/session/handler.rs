//! The second half of a row of the room's commands: when the command is on offer, what it asks for,
//! and what it does.

use substrate_kernel::Problem;
use substrate_turns::{Act, Entry, Kind, Name, Status};

use super::Session;
use super::parse::{Words, entry_number};
use super::response::{Question, Responded, Response, ScreenCommand};
use crate::Host;
use crate::commands::Command;

pub struct Handler {
    pub(super) run: Run,
    /// The kind of entry that it writes. Whoever may not write one is not offered the command.
    pub(super) kind: Option<Kind>,
    pub(super) applies: fn(&Session) -> bool,
    pub(super) needs_files: bool,
    pub(super) choices: fn(&Status) -> Vec<String>,
    /// Asked when there is no argument.
    question: Option<Question>,
    pub(super) subject: Option<Subject>,
}

pub(super) enum Run {
    Act(fn(&Words) -> Result<Act, Problem>),
    Respond(fn(&mut Call) -> Responded),
    FullScreen(ScreenCommand),
}

/// The entries that a command can be about.
#[derive(Clone, Copy)]
pub struct Subject {
    /// Ends the sentence "That entry has no …".
    what: &'static str,
    pub fits: fn(&Entry) -> bool,
}

/// A command that is one act, which `parse` makes of its words.
pub(super) fn act(kind: Kind, parse: fn(&Words) -> Result<Act, Problem>) -> Handler {
    Handler::new(Run::Act(parse)).writing(kind)
}

/// Any other command that both screens have.
pub(super) fn respond(run: fn(&mut Call) -> Responded) -> Handler {
    Handler::new(Run::Respond(run))
}

pub(super) fn full_screen(command: ScreenCommand) -> Handler {
    Handler::new(Run::FullScreen(command))
}

impl Handler {
    fn new(run: Run) -> Self {
        Self {
            run,
            kind: None,
            applies: |_| true,
            needs_files: false,
            choices: |_| Vec::new(),
            question: None,
            subject: None,
        }
    }

    pub(super) fn writing(self, kind: Kind) -> Self {
        Self { kind: Some(kind), ..self }
    }

    /// Offered only when this holds. It can still be typed, and must then refuse for itself.
    pub(super) fn when(self, applies: fn(&Session) -> bool) -> Self {
        Self { applies, ..self }
    }

    /// Not offered through an invite URL.
    pub(super) fn local(self) -> Self {
        Self { needs_files: true, ..self }
    }

    /// The words that can follow the command.
    pub(super) fn completing(self, choices: fn(&Status) -> Vec<String>) -> Self {
        Self { choices, ..self }
    }

    /// Completes `choices`, and lists them if there is no argument.
    pub(super) fn choosing(self, title: &'static str, choices: fn(&Status) -> Vec<String>) -> Self {
        Self { choices, question: Some(Question::Choose { title, choices: Vec::new() }), ..self }
    }

    /// Asks for a line if there is no argument.
    pub(super) fn prompting(self, title: &'static str, example: &'static str) -> Self {
        Self { question: Some(Question::Write { title, example }), ..self }
    }

    /// The command is about one entry that `fits`, which `Call::entry` finds.
    pub(super) fn on_entry(self, what: &'static str, fits: fn(&Entry) -> bool) -> Self {
        Self { subject: Some(Subject { what, fits }), ..self }
    }

    pub(super) fn dispatch(self, call: &mut Call) -> Responded {
        if let Some(kind) = self.kind {
            call.session.check(kind)?;
        }
        if let Some(mut question) = self.question.filter(|_| call.argument.is_empty()) {
            if let Question::Choose { choices, .. } = &mut question {
                *choices = (self.choices)(&call.session.status);
            }
            return call.ask(question);
        }
        match self.run {
            Run::Act(parse) => call.act(parse),
            Run::Respond(run) => run(call),
            Run::FullScreen(command) => Ok(Response::FullScreen(command, call.argument.into())),
        }
    }
}

/// What the user has before them as they give a command.
#[derive(Default)]
pub struct View<'a> {
    /// As it would be sent.
    pub draft: &'a str,
    pub selected: Option<u64>,
    /// The selected entry, or else those in view, newest first.
    pub entries: Vec<&'a Entry>,
    /// The room that is chosen, while the list of rooms has the keys.
    pub room: Option<&'a Name>,
}

impl Subject {
    pub const ANY: Self = Self { what: "text", fits: |_| true };

    /// The entry with that number, or else the first of the view's that fits.
    pub fn find(self, number: &str, view: &View, session: &Session) -> Result<Entry, Problem> {
        let entry = match number {
            "" if !view.entries.is_empty() => {
                view.entries.iter().copied().find(|entry| (self.fits)(entry)).cloned()
            }
            number => Some(session.entry(entry_number(number)?)?).filter(self.fits),
        };
        entry.ok_or_else(|| {
            let message = format!("That entry has no {}.", self.what);
            Problem::usage("no_such_entry", message, "Select another, or give its number.")
        })
    }
}

/// One use of a command.
pub struct Call<'a> {
    pub session: &'a mut Session,
    pub host: &'a dyn Host,
    pub command: &'static Command,
    /// What was typed after the command's name.
    pub argument: &'a str,
    pub view: &'a View<'a>,
    pub(super) subject: Option<Subject>,
}

impl Call<'_> {
    pub fn words(&self) -> Words<'_> {
        let (command, argument, draft) = (self.command, self.argument, self.view.draft);
        Words { command, argument, draft, status: &self.session.status }
    }

    pub fn act(&mut self, parse: impl FnOnce(&Words) -> Result<Act, Problem>) -> Responded {
        let act = parse(&self.words())?;
        self.session.act(act).map(Response::Wrote)
    }

    pub fn ask(&self, question: Question) -> Responded {
        Ok(Response::Ask { question, so_far: self.argument.into() })
    }

    /// The entry that the command is about. `number` may be empty.
    pub fn entry(&self, number: &str) -> Result<Entry, Problem> {
        self.subject.unwrap_or(Subject::ANY).find(number, self.view, self.session)
    }
}
