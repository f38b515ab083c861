//! `GET /diff?seq=N`: what a turn changed. It is the project's content, so it is for the moderator.

use axum::response::Response;
use minijinja::context;
use serde_json::{Map, Value};
use substrate_kernel::Problem;
use substrate_text::escape_controls;
use substrate_turns::parameter::{Shape, required};

use super::assets;
use crate::serve::guest::Guest;
use crate::waiting::blocking;

/// About what a phone lays out at once.
const MAX_LINES: usize = 5000;

pub fn named_seq(mut given: Map<String, Value>) -> Result<u64, Problem> {
    let parameter = required("seq", Shape::Number, "The entry that ended the turn.");
    let seq = parameter.read(given.remove("seq").ok_or_else(|| parameter.missing())?)?;
    Ok(seq.as_u64().expect("it was read as a number"))
}

pub fn show_diff(guest: &Guest, given: Map<String, Value>) -> Result<Response, Problem> {
    let seq = named_seq(given)?;
    let entry = guest.entry_for_moderator(seq)?;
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
        room => guest.seat.room_name().as_str(),
        seq,
        lines => lines.collect::<Vec<_>>(),
        left_out => shown.lines().count().saturating_sub(MAX_LINES),
    };
    Ok(assets::page("diff.html", values))
}
