//! The calls about the project's files, which are the moderator's alone: the room's diff, and its commit.

use serde_json::json;
use substrate_kernel::Problem;
use substrate_turns::{LocalSeat, Refusal, Seat, Status};

use super::arguments::Arguments;
use super::rights::require_control;
use super::table::Call;
use super::transport::{Argument, safe};
use super::{Reply, RoomApi};

impl RoomApi {
    fn moderators_status(&self, seat: &LocalSeat) -> Result<Status, Problem> {
        let status = seat.status()?;
        if status.moderator == *self.participant()? {
            Ok(status)
        } else {
            Err(status.refusal(&Refusal::NotModerator))
        }
    }

    pub(super) fn changes(
        &self,
        seat: &LocalSeat,
        arguments: &Arguments,
    ) -> Result<Reply, Problem> {
        let (status, seq) = (self.moderators_status(seat)?, arguments.get::<u64>("seq"));
        let diff = match seq {
            Some(seq) => {
                let entry =
                    seat.entry(seq)?.ok_or_else(|| status.refusal(&Refusal::NoSuchEntry(seq)))?;
                self.project.diff(&self.space, &entry)?
            }
            None => self.project.room_diff(&self.space, seat)?,
        };
        let (page, rest) = self.page_of(&diff, arguments.get("offset").unwrap_or(0));
        let describer = self.describer(&status);
        let next = rest.map_or_else(
            || describer.next(),
            |offset| {
                let mut given: Vec<Argument> = vec![("offset", &offset)];
                given.extend(seq.as_ref().map(|seq| ("seq", seq as _)));
                format!("For the rest, {}", describer.step(Call::Changes, &given))
            },
        );
        Ok(Reply::new(&json!({"diff": page, "offset": rest}), safe(page), next))
    }

    pub(super) fn commit(&self, seat: &LocalSeat, arguments: &Arguments) -> Result<Reply, Problem> {
        let (status, text) = (self.moderators_status(seat)?, arguments.text("text"));
        require_control(self.has_control)?;
        self.keep_secret(text.iter().map(|text| &**text))?;
        let next = self.describer(&status).next();
        if arguments.get("preview") != Some(true) {
            let (made, words) = self.project.commit(&self.space, seat, text)?;
            return Ok(Reply::new(&made, safe(&words) + "\n", next));
        }
        let (diff, message) = self.project.preview_commit(&self.space, seat, text)?;
        let (page, rest) = self.page_of(&diff, 0);
        let diff =
            format!("{page}{}", rest.map_or("", |_| "\nThe rest of the diff is left out.\n"));
        let words = safe(&format!("This would be committed:\n\n{message}\n\n{diff}"));
        Ok(Reply::new(&json!({"diff": diff, "message": message}), words, next))
    }

    /// With the offset of the rest, if there is any.
    fn page_of<'a>(&self, text: &'a str, offset: usize) -> (&'a str, Option<usize>) {
        let start = text.floor_char_boundary(offset);
        let end = text.floor_char_boundary(start + self.transport.page_bytes());
        (&text[start..end], (end < text.len()).then_some(end))
    }
}
