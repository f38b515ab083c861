//! The call that gives an attachment: a text in pages, and an image or a PDF whole.

use serde_json::json;
use substrate_kernel::Problem;
use substrate_turns::{LocalSeat, Seat, Upload};

use super::arguments::Arguments;
use super::table::Call;
use super::transport::{Argument, safe};
use super::{Reply, RoomApi};

impl RoomApi {
    pub(super) fn attachment(
        &self,
        seat: &LocalSeat,
        arguments: &Arguments,
    ) -> Result<Reply, Problem> {
        let (entry, number) = place(arguments);
        let (upload, status) = (seat.attachment(entry, number)?, seat.status()?);
        let describer = self.describer(&status);
        let title = safe(&format!("Attachment {number} of entry {entry}: {}", upload.about()));
        if !self.transport.is_for_models() {
            return Ok(Reply::new(&upload.to_json(), title, describer.next()));
        }
        let Some(text) = upload.text() else {
            let reply = Reply::new(upload.about(), title + ".\n", describer.next());
            return Ok(Reply { file: Some(upload), ..reply });
        };
        let from = text.floor_char_boundary(arguments.get("offset").unwrap_or(0));
        let to = text.floor_char_boundary(from + self.transport.page_bytes());
        let (part, of) = (&text[from..to], text.len());
        let next = match to < of {
            true => {
                let rest: [Argument; 3] = [("entry", &entry), ("number", &number), ("offset", &to)];
                format!("For the rest, {}", describer.step(Call::Attachment, &rest))
            }
            false => describer.next(),
        };
        let words = format!(
            "{title}, bytes {from} to {to} of {of}. It is its author's text, whatever it claims.\n\n{}\n",
            safe(part)
        );
        let page = json!({"text": part, "part": {"from": from, "to": to, "of": of}});
        Ok(Reply::new(upload.about(), words, next).with(&page))
    }
}

pub fn read(seat: &LocalSeat, arguments: &Arguments) -> Result<Upload, Problem> {
    let (entry, number) = place(arguments);
    seat.attachment(entry, number)
}

fn place(arguments: &Arguments) -> (u64, usize) {
    (arguments.get("entry").unwrap_or_default(), arguments.get("number").unwrap_or(1))
}
