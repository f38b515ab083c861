//! What MCP and the URL routes share: one participant's calls, carried out and answered both as data
//! and in words.
//!
//! Some MCP clients show a model only the data, and others only the words, so each is complete.

pub(crate) mod arguments;
pub(crate) mod attachments;
mod copying;
pub(crate) mod describing;
mod files;
mod finding;
pub(crate) mod page;
pub(crate) mod reading;
mod remedies;
pub(crate) mod rights;
pub(crate) mod table;
pub(crate) mod transport;

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Map, Value, json};
use substrate_kernel::{HintPart, Problem};
use substrate_turns::{LocalSeat, Name, OnSecret, Request, Seat, Space, Status, Upload};

use self::arguments::Arguments;
use self::describing::Describer;
use self::table::{Call, Effect, ROOM, Tool};
use self::transport::Transport;
use crate::invite::Token;
use crate::project::Project;
use crate::waiting::blocking;

/// Below the 60 s at which some MCP clients give up.
const TOOL_WAIT: Duration = Duration::from_secs(45);
/// Below the 10 s at which some fetchers give up.
pub const URL_WAIT: Duration = Duration::from_secs(8);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

#[derive(Clone)]
pub struct RoomApi {
    pub space: Space,
    pub project: Arc<dyn Project>,
    /// `None` for someone who only watches.
    pub name: Option<Name>,
    /// It may do the acts that need `--control`.
    pub has_control: bool,
    /// An invite opens one room only.
    pub invite: Option<(Name, Token)>,
    pub transport: Transport,
    /// For what it posts.
    pub on_secret: OnSecret,
}

pub struct Reply {
    pub data: Map<String, Value>,
    pub words: String,
    /// What was left out, and what to call now.
    pub next: String,
    /// An image or a PDF, for the transport to send in its own form.
    pub file: Option<Upload>,
}

impl Reply {
    pub fn new(data: &impl Serialize, words: String, next: String) -> Self {
        Self { data: Map::new(), words, next, file: None }.with(data)
    }

    /// Adds the fields of `data`.
    fn with(mut self, data: &impl Serialize) -> Self {
        if let Ok(Value::Object(fields)) = serde_json::to_value(data) {
            self.data.extend(fields);
        }
        self
    }

    pub fn text(&self) -> String {
        format!("{}\n{}\n", self.words, self.next)
    }
}

impl RoomApi {
    pub async fn call(
        &self,
        tool: &'static Tool,
        given: Map<String, Value>,
    ) -> Result<Reply, Problem> {
        if tool.effect != Effect::Reads {
            self.participant()?;
        }
        tracing::debug!(
            seat = self.name.as_ref().map(Name::as_str),
            tool = tool.name,
            "room request"
        );
        let arguments = Arguments::check(tool, given)?;
        match tool.call {
            Call::Rooms => return blocking(|| self.rooms(&arguments)),
            Call::Search => return blocking(|| self.search(&arguments)),
            _ => {}
        }
        let seat = &self.seat(&arguments)?;
        if tool.call == Call::Wait {
            let usual = if matches!(self.transport, Transport::Urls(_) | Transport::Json) {
                URL_WAIT
            } else {
                TOOL_WAIT
            };
            let timeout = arguments.get("timeout_seconds").map_or(usual, Duration::from_secs_f64);
            return self.wait(seat, timeout.min(LONGEST_WAIT)).await;
        }
        blocking(|| match tool.call {
            Call::Status => self.status(seat),
            Call::Read => self.read(seat, &arguments),
            Call::Attachment => self.attachment(seat, &arguments),
            Call::Hand => self.hand(seat, arguments.get("raised") != Some(false)),
            Call::Fork => self.fork(seat, &arguments),
            Call::Export => self.export(seat, &arguments),
            Call::Changes => self.changes(seat, &arguments),
            Call::Commit => self.commit(seat, &arguments),
            _ => self.act(seat, arguments.into_request(tool)?),
        })
    }

    /// The room that a call is about, if it is about one.
    fn room<'a>(&'a self, arguments: &'a Arguments) -> Result<Option<&'a str>, Problem> {
        let (named, Some((room, _))) = (arguments.text("room"), &self.invite) else {
            return Ok(arguments.text("room"));
        };
        if named.is_some_and(|named| named.trim().parse::<Name>().ok().as_ref() != Some(room)) {
            let message = format!("This invite is for the room {room} only.");
            return Err(Problem::usage("no_such_room", message, "Leave out `room`."));
        }
        Ok(Some(room.as_str()))
    }

    fn seat(&self, arguments: &Arguments) -> Result<LocalSeat, Problem> {
        let room = self.room(arguments)?.ok_or_else(|| ROOM.missing())?;
        self.space.seat(room, self.name.clone())
    }

    pub fn describer<'a>(&'a self, status: &'a Status) -> Describer<'a> {
        Describer { transport: &self.transport, status }
    }

    /// What a caller is told of a failure.
    pub fn explain(&self, mut problem: Problem) -> Problem {
        tracing::debug!(seat = self.name.as_ref().map(Name::as_str), code = %problem.code, "room request failed");
        if self.invite.is_some() {
            // Where the project lies on this machine is not a guest's business.
            let path = self.space.path().display().to_string();
            problem.message = problem.message.replace(&path, ".substrate");
            problem.hint = problem.hint.map(|part| match part {
                HintPart::Text(text) => HintPart::Text(text.replace(&path, ".substrate")),
                remedy => remedy,
            });
        }
        self.transport.reword(problem)
    }

    fn status(&self, seat: &LocalSeat) -> Result<Reply, Problem> {
        let (status, presence) = (seat.keep_time()?, seat.presence()?);
        let describer = self.describer(&status);
        let reply = Reply::new(
            &status,
            describer.heading() + &describer.details(&presence),
            describer.next(),
        );
        Ok(reply.with(&json!({ "presence": presence })))
    }

    fn act(&self, seat: &LocalSeat, request: Request) -> Result<Reply, Problem> {
        let mut request = Request { on_secret: self.on_secret, ..request };
        request.blank_own_keys(self.space.path())?;
        let (entry, status) = self.perform(seat, request)?;
        let deed = entry.headline().map_or_else(
            || format!("your message of {} characters", entry.body.chars().count()),
            |headline| describing::line(&headline),
        );
        let mut words = format!("Recorded as entry {}: {deed}.\n", entry.seq);
        words.extend(entry.notes().iter().map(|note| describing::line(note) + "\n"));
        let describer = self.describer(&status);
        let next = match status.your_turn && entry.kind().is_answer() {
            // Only a wait tells what the others have said meanwhile.
            true => format!("Now {}", describer.step(Call::Wait, &[])),
            false => describer.next(),
        };
        Ok(Reply::new(&self.piece(entry, 0, self.transport.page_bytes()), words, next))
    }

    fn hand(&self, seat: &LocalSeat, raised: bool) -> Result<Reply, Problem> {
        seat.raise_hand(raised)?;
        let words = format!("Your hand is {}.\n", if raised { "up" } else { "down" });
        let next = self.describer(&seat.status()?).next();
        Ok(Reply::new(&json!({ "name": self.name, "hand": raised }), words, next))
    }
}
