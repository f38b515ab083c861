//! Finds the poll that a decision rests on, and who voted against its result.

use substrate_kernel::Problem;

use crate::{Details, Entry, Kind, Query, Seat, Tally, transcript};

/// How many entries are read at a time when going backwards.
const STEP: usize = 64;

pub(super) struct Poll {
    pub tally: Tally,
    /// The votes for anything but the winner: after a tie, all of them.
    pub dissent: Vec<Entry>,
}

impl Poll {
    /// The one that `decision` cites, or else the last that closed since the decision at `previous`.
    pub fn of(seat: &dyn Seat, decision: &Entry, previous: u64) -> Result<Option<Self>, Problem> {
        let has_tally = |entry: &Result<Entry, Problem>| {
            entry.as_ref().map_or(true, |entry| entry.derived.tally.is_some())
        };
        let closing = match cited_poll(seat, decision)? {
            Some(seq) => {
                transcript(seat, Query::range(seq, decision.seq).with_passes(true)).find(has_tally)
            }
            None => backwards(seat, previous, decision.seq).find(has_tally),
        };
        let Some(closing) = closing.transpose()? else { return Ok(None) };
        let tally = closing.derived.tally.expect("it was found by its tally");
        let winner = tally.winner().map(|count| &count.option);
        let mut dissent = Vec::new();
        for entry in backwards(seat, 0, closing.seq) {
            let entry = entry?;
            if entry.seq < closing.seq && entry.derived.stage.is_some() {
                break;
            }
            if matches!(&entry.details, Details::Vote { option } if Some(option) != winner) {
                dissent.insert(0, entry);
            }
        }
        Ok(Some(Self { tally, dissent }))
    }

    pub fn dissent_heading(&self) -> &'static str {
        if self.tally.winner().is_some() { "Dissent" } else { "The votes, which were tied" }
    }
}

/// The last cited entry that is part of a poll.
fn cited_poll(seat: &dyn Seat, decision: &Entry) -> Result<Option<u64>, Problem> {
    let Details::Decision { cites } = &decision.details else { return Ok(None) };
    let mut last = None;
    for seq in cites {
        let cited = seat.entry(*seq)?.filter(|entry| {
            matches!(entry.kind(), Kind::Poll | Kind::Vote) || entry.derived.tally.is_some()
        });
        last = last.max(cited.map(|entry| entry.seq));
    }
    Ok(last)
}

/// From `through` down to the entry that follows `after`.
fn backwards(
    seat: &dyn Seat,
    after: u64,
    through: u64,
) -> impl Iterator<Item = Result<Entry, Problem>> {
    let (mut through, mut page) = (through, Vec::new());
    std::iter::from_fn(move || {
        if page.is_empty() {
            let query = Query { after, through: Some(through), passes: true, ..Query::last(STEP) };
            page = match seat.read(&query) {
                Ok(page) => page.entries,
                Err(problem) => return Some(Err(problem)),
            };
            through = page.first()?.seq - 1;
        }
        page.pop().map(Ok)
    })
}
