//! The calls that copy a room: into another room, or into a document.

use std::fs;
use std::io::{BufWriter, Write};

use serde_json::json;
use substrate_kernel::Problem;
use substrate_turns::export::{self, Format};
use substrate_turns::{LocalSeat, Name, Refusal, Seat};

use super::arguments::Arguments;
use super::transport::Transport;
use super::{Reply, RoomApi};
use crate::unwritable::unwritable;

impl RoomApi {
    pub(super) fn fork(&self, seat: &LocalSeat, arguments: &Arguments) -> Result<Reply, Problem> {
        let origin = seat.status()?;
        // A fork takes up the host's disk.
        if self.invite.is_some() && origin.moderator != *self.participant()? {
            return Err(origin.refusal(&Refusal::NotModerator));
        }
        let new: Name = arguments.get("new").expect("`new` is a required name");
        let reader = self.name.clone();
        let status = self.space.fork(origin.room.as_str(), &new, arguments.get("at"), reader)?;
        let words = format!("Forked {} at entry {} as {new}.\n", origin.room, status.head);
        let next = match self.invite {
            Some(_) => {
                format!("Your invite is for {} only. Ask its host for one to {new}.", origin.room)
            }
            None => self.describer(&status).next(),
        };
        Ok(Reply::new(&status, words, next))
    }

    /// A document is too long for a result, so the caller is told where to find it.
    pub(super) fn export(&self, seat: &LocalSeat, arguments: &Arguments) -> Result<Reply, Problem> {
        let ending = arguments.text("format").unwrap_or("md");
        let (field, place) = match &self.transport {
            Transport::InvitedTools(base) => ("url", format!("{base}/export?format={ending}")),
            _ => ("path", self.save(seat, arguments.get("format").unwrap_or(Format::Md), ending)?),
        };
        let next = self.describer(&seat.status()?).next();
        Ok(Reply::new(&json!({ field: place }), format!("The document is at {place}\n"), next))
    }

    fn save(&self, seat: &LocalSeat, format: Format, ending: &str) -> Result<String, Problem> {
        // By reader, as the moderator's copy may hold answers that are withheld from a seat.
        let folder = self.space.local("exports").join(self.participant()?.key());
        let path = folder.join(format!("{}.{ending}", seat.room_name()));
        let failed = |error: std::io::Error| unwritable(&path, error);
        let made = self.space.make_local("exports").and_then(|_| fs::create_dir_all(&folder));
        let file = made.and_then(|()| fs::File::create(&path));
        let mut file = BufWriter::new(file.map_err(failed)?);
        for part in export::parts(seat, format, &|_| Ok(None))? {
            file.write_all(part?.as_bytes()).map_err(failed)?;
        }
        file.flush().map_err(failed)?;
        Ok(path.display().to_string())
    }
}
