//! Talking to an agent that is at work: notes to it, and responses to its requests.

use substrate_kernel::Problem;
use substrate_turns::{Act, Activity, Kind, Need, OpenRequest};

use crate::session::Session;
use crate::session::handler::Call;
use crate::session::parse::{Words, entry_number};
use crate::session::response::{Confirmation, Content, Grounds, Responded, Response};

const WHAT_ALLOWING_DOES: &str = "This holds for one call, which can change the project's files. \
    It runs in a sandbox, where secret files and credentials stay hidden.";

impl Session {
    /// The request that waits for this person.
    pub fn open_request(&self) -> Option<OpenRequest> {
        self.status.request.filter(|_| self.is_moderator())
    }

    pub fn is_asked_to_allow(&self) -> bool {
        self.open_request().is_some_and(|open| open.needs != Need::Reply)
    }

    /// Whether this person moderates an agent that is in the middle of an open turn.
    pub fn can_steer(&self) -> bool {
        let holder = self.presence_of(&self.status.floor).map(|it| &it.activity);
        matches!(holder, Some(Activity::Writing { run: Some(_) })) && self.may(Kind::Note)
    }

    /// What a message becomes while an agent has the floor: a reply to its request, or a note.
    /// A draft that is older than the request is no reply to it.
    pub fn to_agent(&self, text: &str) -> Option<Act> {
        let is_older = |open: &OpenRequest| self.draft_begun.is_some_and(|head| head < open.seq);
        match self.open_request().filter(|open| !is_older(open) || !self.can_steer()) {
            Some(open) => Some(Act::Reply { seq: open.seq, text: text.into() }),
            None => self.can_steer().then(|| Act::Steer { text: text.into() }),
        }
    }
}

fn open_seq(words: &Words) -> u64 {
    words.status.request.map_or(0, |open| open.seq)
}

/// Without a number it shows the whole request first, so that nothing unread is allowed.
pub(in crate::session) fn allow(call: &mut Call) -> Responded {
    if !call.argument.is_empty() || !call.session.is_asked_to_allow() {
        return call.act(|words| Ok(Act::Allow { seq: named(words)? }));
    }
    let request = call.session.entry(open_seq(&call.words()))?;
    let (seq, headline) = (request.seq, request.headline().unwrap_or_default());
    let page = Content::Markdown(format!("{}\n\n{WHAT_ALLOWING_DOES}", request.body));
    Confirmation::new(
        format!("{headline}. Allow it?"),
        Grounds::Page(page),
        "allow once",
        move |session, _| session.act(Act::Allow { seq }).map(Response::Wrote),
    )
    .ask()
}

pub(in crate::session) fn refuse(words: &Words) -> Result<Act, Problem> {
    Ok(Act::Refuse { seq: named(words)? })
}

pub(in crate::session) fn reply(words: &Words) -> Result<Act, Problem> {
    Ok(Act::Reply { seq: open_seq(words), text: words.argument.into() })
}

fn named(words: &Words) -> Result<u64, Problem> {
    if words.argument.is_empty() { Ok(open_seq(words)) } else { entry_number(words.argument) }
}
