//! `/council`, and the answers of a blind round.

use std::sync::LazyLock;

use substrate_kernel::Problem;
use substrate_turns::{Act, Kind, Name, Phase, login_name, parse_name};

use crate::session::Session;
use crate::session::handler::Call;
use crate::session::parse::{Words, first_word};
use crate::session::response::{Confirmation, Grounds, Responded, Response};

static LOGIN: LazyLock<Name> = LazyLock::new(login_name);

pub(in crate::session) fn ask(call: &mut Call) -> Responded {
    let act = parse(&call.words())?;
    let status = &call.session.status;
    if status.your_turn {
        return call.session.act(act).map(Response::Wrote);
    }
    if status.council_step().is_none() && status.blind_since.is_some() {
        call.session.check(Kind::Council)?;
    }
    // A secret is asked about before anyone is interrupted.
    call.session.request_for(act.clone())?;
    let text = "The round under way is dropped, and a paused room is resumed.";
    let grounds = Grounds::Consequence { text: text.into(), in_a_line: format!("{text} Ask now?") };
    Confirmation::new("Take the floor and ask?", grounds, "ask", |session, _| {
        interrupt(session, act)
    })
    .ask()
}

impl Session {
    /// Whether this person may see a blind round's answers before the reveal. A moderator may not
    /// who also holds a seat: under their login name, or one that they have taken with `/as`.
    pub fn may_watch_blind(&self) -> bool {
        let here = self.place.was.iter().filter(|(room, _)| *room == self.status.room);
        let holds_seat =
            || here.map(|(_, name)| name).chain([&*LOGIN]).any(|it| self.status.seats.contains(it));
        self.is_moderator() && !holds_seat()
    }
}

fn interrupt(session: &mut Session, act: Act) -> Responded {
    if session.status.floor != session.me {
        session.act(Act::TAKE_FLOOR)?;
    }
    if session.status.status == Phase::Paused {
        session.act(Act::Resume)?;
    }
    session.act(act).map(Response::Wrote)
}

fn parse(words: &Words) -> Result<Act, Problem> {
    let (mut text, mut judge, mut deep) = (words.argument, None, false);
    loop {
        text = match first_word(text) {
            ("--deep", rest) => {
                deep = true;
                rest
            }
            ("--judge", rest) => {
                let (name, rest) = first_word(rest);
                judge = Some(words.status.seated(&parse_name(name)?)?.clone());
                rest
            }
            ("", _) => return Err(words.command.misused()),
            _ => return Ok(Act::Council { text: text.into(), seats: Vec::new(), judge, deep }),
        };
    }
}
