//! Entries as the page shows them: as in an export, with links to what lies behind them.

use minijinja::{Value, context};
use substrate_kernel::Problem;
use substrate_turns::export::html;
use substrate_turns::{Entry, Phase, Seat, Status};

use crate::serve::guest::Guest;

/// The values for `entry.html`.
pub fn shown(guest: &Guest, status: &Status, entry: &Entry) -> Value {
    let (work, moderates) = (&entry.work, guest.is_moderator(status));
    let may_act = moderates && status.status != Phase::Ended;
    let replaced_by = status.replacement_of(entry.seq);
    let attachments = entry.attachments.iter().map(|about| {
        let kind = match about.media_type {
            kind if kind.is_text() => "text",
            kind if kind.is_image() => "image",
            _ => "",
        };
        context! { caption => about.to_string(), kind }
    });
    // Those of a blind round belong to its result.
    let can_be_retried = may_act && replaced_by.is_none() && !entry.derived.blind;
    context! {
        seq => entry.seq,
        author => entry.author.as_str(),
        html => html::entry(status, entry),
        notes => html::notes(entry),
        attachments => attachments.collect::<Vec<_>>(),
        replaced_by,
        steps => if moderates { work.steps } else { 0 },
        has_diff => moderates && work.has_files(),
        has_patch => may_act && work.patch.is_some() && !work.changed.is_empty(),
        has_control => guest.room_api.has_control,
        retry => entry.seat_to_retry(status).filter(|_| can_be_retried).map(|seat| seat.as_str()),
    }
}

/// The earlier entries that look different once `new` are there: those that they replace, and the
/// verdicts on files that they change.
pub fn changed_by(guest: &Guest, status: &Status, new: &[Entry]) -> Result<Vec<Entry>, Problem> {
    let changes_files = new.iter().any(|entry| entry.work.has_files());
    let verdicts = status.verdicts.iter().filter(|_| changes_files).map(|verdict| verdict.seq);
    let changed = new.iter().filter_map(|entry| entry.derived.replaces).chain(verdicts);
    changed.filter_map(|seq| guest.seat.entry(seq).transpose()).collect()
}
