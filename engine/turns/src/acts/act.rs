//! What a participant asks to do, and the entry that this would be.

use serde::{Deserialize, Serialize};
use substrate_kernel::{Problem, Remedy, Usd, hint};
use substrate_rooms::Name;

use crate::acts::input::{MAX_LINE_BYTES, at_most, clean_body, line, poll_options, present};
use crate::time::MAX_MILLISECONDS;
use crate::{
    Attempt, Derived, Details, Entry, Handover, Kind, Need, OnSecret, Ruling, SeatChange, Upload,
    Work, is_default,
};

const MAX_CITES: usize = 1000;
/// For the names of a turn's changed files, together.
const MAX_CHANGED_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    #[serde(flatten)]
    pub act: Act,
    /// The turn that the act is meant for. Naming it makes the request safe to send again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub turn: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub work: Work,
    #[serde(default, skip_serializing_if = "is_default")]
    pub attachments: Vec<Upload>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub on_secret: OnSecret,
}

#[serde_with::apply(
    Option => #[serde(default, skip_serializing_if = "is_default")],
    Vec => #[serde(default)],
)]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Act {
    Say {
        text: String,
        rounds: Option<u32>,
        next: Option<Name>,
        until: Option<Name>,
    },
    Pass {
        rounds: Option<u32>,
        next: Option<Name>,
        until: Option<Name>,
    },
    /// `text` is the reason.
    Vote {
        option: String,
        text: Option<String>,
    },
    Pause,
    Resume,
    /// With neither `to` nor `topic`, the moderator takes the floor.
    Redirect {
        to: Option<Name>,
        /// Who else gets a turn for the same question, after `to`.
        #[serde_with(skip_apply)]
        #[serde(default, skip_serializing_if = "is_default")]
        also: Vec<Name>,
        topic: Option<String>,
        text: Option<String>,
    },
    /// Asks for the turn of entry `seq` again, of its seat or of `with`.
    Retry {
        seq: u64,
        with: Option<Name>,
    },
    /// Corrects one's own message.
    Amend {
        seq: u64,
        text: String,
    },
    Skip,
    Steer {
        text: String,
    },
    /// The holder's driver puts its agent's question, or a call beyond its rights, to the moderator.
    Request {
        needs: Need,
        text: String,
    },
    /// This and the next two respond to the request `seq`.
    Allow {
        seq: u64,
    },
    Refuse {
        seq: u64,
    },
    Reply {
        seq: u64,
        text: String,
    },
    SeatAdd {
        name: Name,
    },
    SeatRemove {
        name: Name,
    },
    End,
    Blind,
    Poll {
        question: String,
        options: Vec<String>,
    },
    /// With no `seats`, all are asked.
    Council {
        text: String,
        seats: Vec<Name>,
        judge: Option<Name>,
        #[serde(default, skip_serializing_if = "is_default")]
        deep: bool,
    },
    Decide {
        text: String,
        cites: Vec<u64>,
    },
    /// With no limit, the budget is lifted.
    Budget {
        turns: Option<u64>,
        tokens: Option<u64>,
        usd: Option<Usd>,
        time_ms: Option<u64>,
    },
    Summarize {
        by: Name,
    },
    /// Records that the files changed by entry `seq` were put back; the request's `work` lists them.
    Revert {
        seq: u64,
    },
    /// Has the seats `with` each make a patch for the task `text`. `check` is a check's name, or a
    /// command. The request's `work` has its verdict on the project as it is.
    Attempt {
        text: String,
        with: Vec<String>,
        check: Option<String>,
        judge: Option<Name>,
    },
    /// Records that the patch of entry `seq` was applied; the request's `work` lists its files.
    Adopt {
        seq: u64,
    },
    /// The holder's driver failed. It is recorded as a skip by `system`.
    GiveUp {
        reason: String,
    },
    /// The holder's driver met a failure that only a person can mend. It is recorded as a pause by
    /// `system`.
    Halt {
        reason: String,
    },
}

impl Act {
    pub fn say(text: impl Into<String>) -> Self {
        Self::Say { text: text.into(), rounds: None, next: None, until: None }
    }

    pub const PASS: Self = Self::Pass { rounds: None, next: None, until: None };
    pub const TAKE_FLOOR: Self = Self::Redirect { to: None, also: vec![], topic: None, text: None };

    /// Gives each of `seats` an extra turn, in that order. `question` may be empty.
    pub fn ask(seats: impl IntoIterator<Item = Name>, question: impl Into<String>) -> Self {
        let (mut seats, text) = (seats.into_iter(), Some(question.into()));
        Self::Redirect { to: seats.next(), also: seats.collect(), topic: None, text }
    }

    pub fn change_topic(topic: impl Into<String>) -> Self {
        Self::Redirect { to: None, also: vec![], topic: Some(topic.into()), text: None }
    }

    pub fn in_turn(self, turn: u64) -> Request {
        Request { turn: Some(turn), ..self.into() }
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Say { .. } => Kind::Message,
            Self::Pass { .. } => Kind::Pass,
            Self::Vote { .. } => Kind::Vote,
            Self::Pause | Self::Halt { .. } => Kind::Pause,
            Self::Resume => Kind::Resume,
            Self::Steer { .. } => Kind::Note,
            Self::Request { .. } => Kind::Request,
            Self::Allow { .. } | Self::Refuse { .. } | Self::Reply { .. } => Kind::Response,
            Self::Redirect { .. } => Kind::Redirect,
            Self::Retry { .. } => Kind::Retry,
            Self::Amend { .. } => Kind::Amend,
            Self::Skip | Self::GiveUp { .. } => Kind::Skip,
            Self::SeatAdd { .. } | Self::SeatRemove { .. } => Kind::Seat,
            Self::End => Kind::End,
            Self::Blind => Kind::Blind,
            Self::Poll { .. } => Kind::Poll,
            Self::Council { .. } => Kind::Council,
            Self::Decide { .. } => Kind::Decision,
            Self::Budget { .. } => Kind::Budget,
            Self::Summarize { .. } => Kind::Summarize,
            Self::Revert { .. } => Kind::Revert,
            Self::Attempt { .. } => Kind::Attempt,
            Self::Adopt { .. } => Kind::Adopt,
        }
    }

    /// The free text in it, where a key may have been pasted.
    pub(crate) fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Say { text, .. }
            | Self::Decide { text, .. }
            | Self::Amend { text, .. }
            | Self::Council { text, .. }
            | Self::Steer { text }
            | Self::Request { text, .. }
            | Self::Reply { text, .. } => vec![text],
            Self::Attempt { text, check, .. } => check.iter_mut().chain([text]).collect(),
            Self::Vote { text, .. } => text.iter_mut().collect(),
            Self::Redirect { topic, text, .. } => topic.iter_mut().chain(text).collect(),
            Self::Poll { question, options } => options.iter_mut().chain([question]).collect(),
            Self::GiveUp { reason } | Self::Halt { reason } => vec![reason],
            Self::Pass { .. }
            | Self::Pause
            | Self::Resume
            | Self::Retry { .. }
            | Self::Skip
            | Self::Allow { .. }
            | Self::Refuse { .. }
            | Self::SeatAdd { .. }
            | Self::SeatRemove { .. }
            | Self::End
            | Self::Blind
            | Self::Budget { .. }
            | Self::Summarize { .. }
            | Self::Adopt { .. }
            | Self::Revert { .. } => Vec::new(),
        }
    }
}

impl From<Act> for Request {
    fn from(act: Act) -> Self {
        let (turn, work, attachments, on_secret) = Default::default();
        Self { act, turn, work, attachments, on_secret }
    }
}

impl Request {
    /// The entry that this would be, before the rules have seen it, and the files that it attaches.
    pub(crate) fn draft(self, author: &Name) -> Result<(Entry, Vec<Upload>), Problem> {
        let attachments = Upload::list(&self.attachments)?;
        let work = checked_work(self.work)?;
        let is_systems = matches!(self.act, Act::GiveUp { .. } | Act::Halt { .. });
        let mut body = String::new();
        let mut derived = Derived::default();
        let details = match self.act {
            Act::Say { text, rounds, next, until } => {
                body = clean_body(text)?;
                if body.is_empty() && attachments.is_empty() {
                    let hint = hint![
                        "Write something, or use ",
                        Remedy::PassInstead,
                        " to give up the turn."
                    ];
                    return Err(Problem::usage("empty_message", "The message is empty.", hint));
                }
                Details::Message(Handover { rounds, next, until })
            }
            Act::Pass { rounds, next, until } => Details::Pass(Handover { rounds, next, until }),
            Act::Vote { option, text } => {
                let option = line("option", &option)?;
                body = clean_body(text.unwrap_or_default())?;
                Details::Vote { option }
            }
            Act::Pause => Details::Pause { reason: None },
            Act::Resume => Details::Resume,
            Act::Steer { text } => {
                body = present("note", clean_body(text)?)?;
                Details::Note
            }
            Act::Request { needs, text } => {
                body = present("request", clean_body(text)?)?;
                Details::Request { needs }
            }
            Act::Allow { seq } => response(seq, Ruling::Allow),
            Act::Refuse { seq } => response(seq, Ruling::Refuse),
            Act::Reply { seq, text } => {
                body = present("reply", clean_body(text)?)?;
                response(seq, Ruling::Reply)
            }
            Act::Redirect { to, also, topic, text } => {
                let topic = topic.map(|topic| line("topic", &topic)).transpose()?;
                body = clean_body(text.unwrap_or_default())?;
                let mut seats = to.into_iter().chain(also);
                let to = seats.next().or_else(|| topic.is_none().then(|| author.clone()));
                Details::Redirect { topic, to, also: seats.collect() }
            }
            Act::Retry { seq, with } => Details::Retry { retries: seq, to: with },
            Act::Amend { seq, text } => {
                body = present("correction", clean_body(text)?)?;
                derived.replaces = Some(seq);
                Details::Amend
            }
            Act::Skip => Details::Skip { seat: None, reason: None },
            Act::SeatAdd { name } => Details::Seat { change: SeatChange::Add(name) },
            Act::SeatRemove { name } => Details::Seat { change: SeatChange::Remove(name) },
            Act::End => Details::End,
            Act::Blind => Details::Blind,
            Act::Poll { question, options } => {
                body = line("question", &question)?;
                Details::Poll { options: poll_options(&options)? }
            }
            Act::Council { text, seats, judge, deep } => {
                body = present("question", clean_body(text)?)?;
                at_most("The council has", seats.len(), crate::floor::MAX_SEATS, "seats")?;
                Details::Council { seats, judge, deep }
            }
            Act::Decide { text, cites } => {
                body = present("decision", clean_body(text)?)?;
                at_most("The decision cites", cites.len(), MAX_CITES, "entries")?;
                Details::Decision { cites }
            }
            Act::Budget { turns, tokens, usd, time_ms } => {
                check_budget(turns, tokens, usd, time_ms)?;
                Details::Budget { turns, tokens, usd, time_ms }
            }
            Act::Summarize { by } => Details::Summarize { to: by },
            Act::Revert { seq } => Details::Revert { reverts: seq },
            Act::Attempt { text, with, check, judge } => {
                body = present("task", clean_body(text)?)?;
                let checked_by = check.map(|check| line("check", &check)).transpose()?;
                Details::Attempt(Attempt { with: distinct_names(&with)?, checked_by, judge }.into())
            }
            Act::Adopt { seq } => Details::Adopt { adopts: seq },
            Act::GiveUp { reason } => {
                Details::Skip { seat: Some(author.clone()), reason: Some(shortened(&reason)) }
            }
            Act::Halt { reason } => Details::Pause { reason: Some(shortened(&reason)) },
        };
        let author = if is_systems { Name::system() } else { author.clone() };
        Ok((
            Entry { body, derived, work, attachments, ..Entry::draft(details, author) },
            self.attachments,
        ))
    }
}

fn distinct_names(typed: &[String]) -> Result<Vec<Name>, Problem> {
    at_most("The attempt has", typed.len(), crate::floor::MAX_SEATS, "seats")?;
    let mut names = Vec::new();
    for name in typed.iter().map(|name| name.trim()).filter(|name| !name.is_empty()) {
        let name = crate::parse_name(name)?;
        if !names.contains(&name) {
            names.push(name);
        }
    }
    Ok(names)
}

/// A failure must reach the record however long its explanation is.
fn shortened(reason: &str) -> String {
    reason[..reason.floor_char_boundary(MAX_LINE_BYTES)].trim().into()
}

fn check_budget(
    turns: Option<u64>,
    tokens: Option<u64>,
    usd: Option<Usd>,
    time_ms: Option<u64>,
) -> Result<(), Problem> {
    let has_zero = [turns, tokens, time_ms].contains(&Some(0)) || usd == Some(Usd::ZERO);
    if has_zero || time_ms > Some(MAX_MILLISECONDS) {
        let message = if has_zero {
            "A budget must be more than zero."
        } else {
            "A budget of time must be at most ten years."
        };
        return Err(Problem::usage("bad_budget", message, "To stop the room now, use `pause`."));
    }
    Ok(())
}

fn response(request: u64, ruling: Ruling) -> Details {
    Details::Response { request, ruling, reason: None }
}

fn checked_work(mut work: Work) -> Result<Work, Problem> {
    // A guest's driver may send any list.
    work.unseen.truncate(2 * crate::MAX_ATTACHMENTS);
    work.unseen.iter_mut().for_each(|name| *name = substrate_text::shortened(name, 256));
    let changed_bytes =
        [&work.changed, &work.observed].map(|paths| paths.iter().map(|path| path.len() + 3).sum());
    at_most(
        "The list of changed files has",
        usize::max(changed_bytes[0], changed_bytes[1]),
        MAX_CHANGED_BYTES,
        "bytes",
    )?;
    for hash in work.files_hash.iter().chain(work.patch.as_ref().map(|patch| &patch.base)) {
        at_most("The hash of the files has", hash.len(), MAX_LINE_BYTES, "bytes")?;
    }
    // Readers look the run up by this id, so it must not be a path.
    if let Some(run) = &work.run {
        crate::parse_name(run)?;
    }
    Ok(work)
}
