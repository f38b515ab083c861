//! What a command leaves for a screen to do. The full screen and plain mode each render every one.

use substrate_kernel::Problem;
use substrate_themes::Role;
use substrate_turns::{Entry, Name};

use super::{Place, Session};
use crate::Host;

pub type Responded = Result<Response, Problem>;

/// The rest of a command, for when the user has agreed or slow work is over.
pub type Continuation = Box<dyn FnOnce(&mut Session, &dyn Host) -> Responded>;

type SendContinuation = Box<dyn FnOnce(&mut Session, &dyn Host) -> Responded + Send>;

pub enum Response {
    /// Each in order. None at all is a response too.
    All(Vec<Response>),
    Say(String),
    /// The command wrote this entry. If the draft went into it, the draft is emptied.
    Wrote(Entry),
    /// The command runs again, with the answer after what was typed `so_far`.
    Ask {
        question: Question,
        so_far: String,
    },
    /// Separate questions, the most important first.
    Confirm(Vec<Confirmation>),
    Show(Page),
    ShowEntry(Entry),
    GoTo(Place),
    /// The last room was deleted.
    NoRoomLeft,
    /// Made by `Response::without_drivers`.
    WithoutDrivers {
        room: Name,
        then: Continuation,
    },
    /// Made by `Response::background`.
    Background {
        notice: &'static str,
        work: Box<dyn FnOnce() -> SendContinuation + Send>,
    },
    Search(String),
    TogglePasses,
    DiscardDraft,
    /// A command for the user to edit and then run.
    Draft(String),
    FullScreen(ScreenCommand, String),
}

impl Response {
    pub const NOTHING: Self = Self::All(Vec::new());

    pub fn say(sentence: impl Into<String>) -> Responded {
        Ok(Self::Say(sentence.into()))
    }

    /// There may be none.
    pub fn say_all(sentences: Vec<String>) -> Responded {
        if sentences.is_empty() { Ok(Self::NOTHING) } else { Self::say(sentences.join(" ")) }
    }

    /// Stops the agents that this screen drives in `room`, and does `then`. They start again when
    /// that room is next shown.
    pub fn without_drivers(
        room: Name,
        then: impl FnOnce(&mut Session, &dyn Host) -> Responded + 'static,
    ) -> Responded {
        Ok(Self::WithoutDrivers { room, then: Box::new(then) })
    }

    /// Does slow `work` without holding up the keys, and `then` with its result. `notice`, which
    /// may be empty, is shown meanwhile.
    pub fn background<T: Send + 'static>(
        notice: &'static str,
        work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
        then: impl FnOnce(T, &mut Session, &dyn Host) -> Responded + Send + 'static,
    ) -> Responded {
        let work = move || -> SendContinuation {
            let result = work();
            Box::new(move |session, host| then(result?, session, host))
        };
        Ok(Self::Background { notice, work: Box::new(work) })
    }
}

/// What to ask when a command was given without its argument.
#[derive(Clone)]
pub enum Question {
    /// Words may follow the choice.
    Choose {
        title: &'static str,
        choices: Vec<String>,
    },
    /// Each choice comes with a description.
    Pick {
        title: &'static str,
        choices: Vec<(String, String)>,
    },
    Write {
        title: &'static str,
        example: &'static str,
    },
    Room,
    Poll,
    Model,
}

pub struct Page {
    pub title: String,
    pub content: Content,
}

pub enum Content {
    Paragraphs(Vec<(Role, String)>),
    Link {
        url: String,
        notes: Vec<String>,
    },
    /// `subject` says what it is of, such as `the changes of #12`.
    Diff {
        subject: String,
        warning: Option<&'static str>,
        diff: String,
    },
    Decisions(Vec<Entry>),
    Markdown(String),
}

/// A question to answer with yes or no.
pub struct Confirmation {
    pub question: String,
    pub grounds: Grounds,
    /// What yes does, in a word or three.
    pub verb: &'static str,
    pub on_yes: Continuation,
}

/// What the user reads before answering.
pub enum Grounds {
    /// `in_a_line` is the question and its consequence together, for plain mode.
    Consequence {
        text: String,
        in_a_line: String,
    },
    Page(Content),
}

impl Confirmation {
    pub fn new(
        question: impl Into<String>,
        grounds: Grounds,
        verb: &'static str,
        on_yes: impl FnOnce(&mut Session, &dyn Host) -> Responded + 'static,
    ) -> Self {
        Self { question: question.into(), grounds, verb, on_yes: Box::new(on_yes) }
    }

    pub fn ask(self) -> Responded {
        Ok(Response::Confirm(vec![self]))
    }
}

/// The commands that are nothing without the full screen.
#[derive(Clone, Copy)]
pub enum ScreenCommand {
    Send,
    Complete,
    EnterRoom,
    Move(Movement),
    Copy,
    ReplyTo,
    Unfold,
    Side,
    Edit,
    NewRoom,
    OpenRun,
    Answers,
    Replay,
    Runs,
}

#[derive(Clone, Copy)]
pub enum Movement {
    Up,
    Down,
    PageUp,
    PageDown,
    Top,
    Bottom,
    NextPane,
    PreviousPane,
    Compose,
}

impl ScreenCommand {
    /// What does the job in plain mode.
    pub fn instead(self) -> &'static str {
        match self {
            Self::OpenRun | Self::Runs | Self::Replay => {
                "`substrate replay RUN | cat` tells a run in words."
            }
            Self::ReplyTo => "Start your message with the entry's number, as in `#12`.",
            Self::NewRoom => "`substrate new` makes a room.",
            Self::Send
            | Self::Complete
            | Self::EnterRoom
            | Self::Move(_)
            | Self::Answers
            | Self::Copy
            | Self::Unfold
            | Self::Side
            | Self::Edit => "Leave out `--plain` to use it.",
        }
    }
}
