//! `GET /diff?seq=N`: what a turn changed. It is the project's content, so it is for the moderator.

use axum::response::Response;
use minijinja::context;
use serde_json::{Map, Value};
use substrate_kernel::Problem;
use substrate_text::escape_controls;
use substrate_turns::parameter::{Shape, required};
use substrate_turns::{Refusal, Seat};

use super::assets;
use crate::serve::guest::Guest;
use crate::waiting::blocking;

/// About what a phone lays out at once.
const MAX_LINES: usize = 5000;

pub fn show_diff(guest: &Guest, mut given: Map<String, Value>) -> Result<Response, Problem> {
    let status = guest.seat.status()?;
    if !guest.is_moderator(&status) {
        return Err(status.refusal(&Refusal::NotModerator));
    }
    let parameter = required("seq", Shape::Number, "The entry that lists the changes.");
    let seq = parameter.read(given.remove("seq").ok_or_else(|| parameter.missing())?)?;
    let seq = seq.as_u64().expect("it was read as a number");
    let entry = guest.seat.entry(seq)?.ok_or_else(|| status.refusal(&Refusal::NoSuchEntry(seq)))?;
    let diff = blocking(|| guest.room_api.project.diff(&guest.room_api.space, &entry))?;
    let shown = escape_controls(&diff);
    let mut is_in_hunk = false;
    let lines = shown.lines().take(MAX_LINES).map(|line| {
        is_in_hunk = line.starts_with("@@") || is_in_hunk && !line.starts_with("diff ");
        let class = match line.bytes().next() {
            _ if !is_in_hunk => "file",
            Some(b'@') => "hunk",
            Some(b'+') => "added",
            Some(b'-') => "removed",
            _ => "",
        };
        vec![class.to_owned(), line.to_owned()]
    });
    let values = context! {
        title => format!("The changes of #{seq}"),
        room => status.room.as_str(),
        seq,
        lines => lines.collect::<Vec<_>>(),
        left_out => shown.lines().count().saturating_sub(MAX_LINES),
    };
    Ok(assets::page("diff.html", values))
}
