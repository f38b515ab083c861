//! Two rooms from where they part, such as a fork and its origin.

use serde_json::json;
use substrate_turns::{CommonHistory, LocalSeat, Query, Seat, transcript};

use super::printer::Printer;
use super::show;
use crate::context::Context;
use crate::output::{self, Outcome};

/// `None` unless both name rooms, since `diff` also compares runs.
pub fn diff(context: &Context, left: &str, right: &str) -> Option<Outcome> {
    let space = context.space().ok()?;
    let seat = |room| space.seat(room, context.name()?);
    match (seat(left), seat(right)) {
        (Ok(left), Ok(right)) => Some(compare(context, [left, right])),
        (Err(_), Err(_)) => None,
        (Err(problem), _) | (_, Err(problem)) => Some(Err(problem)),
    }
}

fn compare(context: &Context, seats: [LocalSeat; 2]) -> Outcome {
    let CommonHistory { common } = CommonHistory::of(&seats[0], &seats[1])?;
    let rest = |seat| transcript(seat, Query::range(common + 1, u64::MAX).with_passes(true));
    if context.json {
        let mut sides = seats.each_ref().map(|seat| rest(seat).peekable());
        let same = sides.iter_mut().all(|entries| entries.peek().is_none());
        let mut printer = Printer::new(context);
        printer.text(&format!(r#"{{"same":{same},"common":{common}"#))?;
        for ((side, seat), entries) in ["left", "right"].into_iter().zip(&seats).zip(sides) {
            printer.text(&format!(r#","{side}":"#))?;
            printer.object_with_entries(&json!({ "room": seat.room_name() }), entries)?;
        }
        return printer.text("}\n").and_then(|()| printer.flush());
    }
    match common {
        0 => output::line("The rooms differ from their first entry.\n")?,
        _ => output::line(format!("The rooms are the same up to #{common}.\n"))?,
    }
    for seat in &seats {
        let mut entries = rest(seat).peekable();
        let sequel =
            if entries.peek().is_some() { "goes on:" } else { "shows nothing after that." };
        output::line(format!("══ {} {sequel}\n", seat.room_name()))?;
        Printer::new(context).entries(entries)?;
        show::footnotes(&seat.status()?).iter().try_for_each(output::line)?;
    }
    Ok(())
}
