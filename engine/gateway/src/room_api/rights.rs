//! What a caller from outside may do, beyond what the floor rules say. Every act comes through here.

use substrate_kernel::{Class, Problem};
use substrate_turns::{
    Act, ActSpec, Entry, LocalSeat, Name, Remote, Request, Seat, Status, Upload,
};

use super::RoomApi;
use super::arguments::bad;

pub const READ_ONLY: &str = "read_only";
pub const NO_CONTROL: &str = "no_control";

impl RoomApi {
    /// The caller's name. It fails for someone who only watches.
    pub fn participant(&self) -> Result<&Name, Problem> {
        self.name.as_ref().ok_or_else(|| {
            let hint = "To take part, ask the room's host for an invite to a seat.";
            Problem::new(Class::Refused, READ_ONLY, "This link is for watching only.", hint)
        })
    }

    /// Records the act, and gives the status just after it.
    pub fn perform(&self, seat: &LocalSeat, request: Request) -> Result<(Entry, Status), Problem> {
        self.participant()?;
        let act = serde_json::to_string(&request.act).unwrap_or_default();
        self.keep_secret(request.attachments.iter().filter_map(Upload::text).chain([&*act]))?;
        if let Some(spec) = ActSpec::of(&request.act) {
            permit(spec, &request.act, self.has_control)?;
            if spec.remote == Remote::ByServer {
                return Ok((self.project.perform(&self.space, seat, request)?, seat.status()?));
            }
        }
        self.note_presence(seat);
        seat.act_and_look(request)
    }

    /// Agents put their requests only to a moderator who can allow them.
    pub fn note_presence(&self, seat: &LocalSeat) {
        if self.has_control {
            seat.take_requests_awhile();
        }
    }

    /// Entries are permanent and everyone reads them, so an invite in one would be anyone's.
    pub(super) fn keep_secret<'a>(
        &self,
        mut texts: impl Iterator<Item = &'a str>,
    ) -> Result<(), Problem> {
        let Some((_, token)) = &self.invite else { return Ok(()) };
        if texts.any(|text| text.contains(token.as_str())) {
            let message = "The text holds your invite URL, which lets anyone post as you.";
            return Err(Problem::usage("holds_invite", message, "Take it out, and send again."));
        }
        Ok(())
    }
}

fn permit(spec: &ActSpec, act: &Act, has_control: bool) -> Result<(), Problem> {
    if spec.remote == Remote::No {
        let message = format!("`{}` is done where the project's files are.", spec.name);
        return Err(bad(message, "Ask the room's host.".into()));
    }
    if (spec.needs_control)(act) { require_control(has_control) } else { Ok(()) }
}

pub(super) fn require_control(has_control: bool) -> Result<(), Problem> {
    if !has_control {
        let message = "That runs commands or changes files on the host's machine, which this \
                       connection may not do.";
        let hint = "The host can allow it with `--control`, on `substrate invite`, `substrate \
                    serve` or `substrate mcp`.";
        return Err(Problem::new(Class::Refused, NO_CONTROL, message, hint));
    }
    Ok(())
}
