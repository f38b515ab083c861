//! The decision that `system` records for a council's result.

use substrate_rooms::{Error, MAX_BODY_BYTES, Name, Room};

use crate::{Details, Entry, Kind, Meeting};

/// It is owed from the council's last entry on, so one that a crash left out is written later.
pub(crate) fn is_owed(meeting: &Meeting) -> bool {
    meeting.owes_decision && meeting.may(&Name::system(), Kind::Decision).is_ok()
}

/// The conclusion, how it was reached, and the answer.
pub(crate) fn draft(room: &Room, meeting: &Meeting) -> Result<Option<Entry>, Error> {
    let result = meeting.council_result.as_ref().filter(|_| is_owed(meeting));
    let Some((result, answer)) = result.and_then(|it| Some((it, it.answer.as_ref()?))) else {
        return Ok(None);
    };
    let dissent = result.dissent.iter().map(|it| format!("- {it} (#{})\n", it.seq));
    let parts = [
        answer.conclusion.clone().unwrap_or_default(),
        format!("{result}\n{}", dissent.collect::<String>()),
        room.entry_or_marked(answer.seq, None)?.body,
    ];
    let parts: Vec<_> = parts.iter().map(|it| it.trim_end()).filter(|it| !it.is_empty()).collect();
    let body = parts.join("\n\n");
    let body = body[..body.floor_char_boundary(MAX_BODY_BYTES)].trim_end().into();
    let cites = [answer].into_iter().chain(&result.dissent).map(|it| it.seq).collect();
    let draft = Entry::draft(Details::Decision { cites }, Name::system());
    Ok(Some(Entry { turn: meeting.turn, body, ..draft }))
}
