//! The calls that give a room's transcript: a wait for the turn, and a read.

use std::time::Duration;

use serde_json::json;
use substrate_kernel::Problem;
use substrate_turns::{Entry, LocalSeat, Phase, Query, Seat, Status, Withheld, markup};

use super::arguments::{Arguments, bad};
use super::page::{Page, Piece, Pinned};
use super::table::Call;
use super::transport::Argument;
use super::{Reply, RoomApi};
use crate::waiting;

const HELD_BYTES: usize = 16 << 10;
const WITHHELD: &str = "This is a blind round: the others' answers are withheld until all are in.";

impl RoomApi {
    /// Only a model gets parts of an entry.
    pub(super) fn piece(&self, entry: Entry, from: usize, limit: usize) -> Piece {
        if self.transport.is_for_models() {
            Piece::cut(entry, from, limit)
        } else {
            Piece::whole(entry)
        }
    }

    fn fit(&self, page: Page, offset: usize, bytes: usize) -> Page {
        if self.transport.is_for_models() { page.cut(offset, bytes) } else { page }
    }

    pub(super) async fn wait(&self, seat: &LocalSeat, timeout: Duration) -> Result<Reply, Problem> {
        if self.name.is_none() {
            // Someone who watches has no turn to wait for, and has missed everything.
            return self.catch_up(seat, &seat.keep_time()?, seat.entry(1)?);
        }
        // It never changes, so it is read while there is time, unless it is much to hold meanwhile.
        let opening = seat.entry(1)?.filter(|entry| entry.body.len() < HELD_BYTES);
        let there = self.has_control.then(|| seat.take_requests()).flatten();
        let is_asked = |status: &Status| there.is_some() && status.request.is_some();
        let status = waiting::for_turn(seat, timeout, is_asked).await?;
        self.note_presence(seat);
        let is_tool = self.transport.is_for_models() && !self.transport.is_urls();
        if is_tool && !status.your_turn && !is_asked(&status) && status.status != Phase::Ended {
            // An agent calls again and again, and would pay each time for the same entries.
            let describer = self.describer(&status);
            let step = describer.step(Call::Read, &[("after", &status.missed_after)]);
            let next = format!("What you miss comes with your turn; to see it now, {step}\n");
            let reply =
                Reply::new(&status, "It is not your turn yet.\n".into(), next + &describer.next());
            return Ok(reply.with(&json!({ "entries": [] })));
        }
        self.catch_up(seat, &status, if opening.is_some() { opening } else { seat.entry(1)? })
    }

    /// The first page of what the seat missed, under what always holds.
    fn catch_up(
        &self,
        seat: &LocalSeat,
        status: &Status,
        opening: Option<Entry>,
    ) -> Result<Reply, Problem> {
        let describer = self.describer(status);
        let brief =
            opening.as_ref().filter(|_| status.has_brief && !self.transport.is_for_models());
        let brief = brief.map(|entry| json!({ "brief": entry.body }));
        let (mut query, mut notes, mut pinned) =
            (Query::missed(status), Vec::new(), Pinned::default());
        if self.transport.is_for_models() {
            if let Some(summary) = status.summary.filter(|summary| *summary > query.after + 1) {
                let step = describer.step(Call::Read, &[("after", &query.after)]);
                notes.push(format!(
                    "Entry {summary} sums up what came before it. For all of that, {step}"
                ));
                query.after = summary - 1;
            }
            pinned = Pinned::of(seat, status, opening.filter(|_| query.after > 0))?;
        }
        query.max_bytes = self.transport.page_bytes() - pinned.size();
        let page = self.fit(Page::whole(seat.read(&query)?), 0, query.max_bytes);
        pinned.leave_out(&page);

        let mut words = format!("{}{}\n", describer.heading(), markup::LEGEND);
        words += &self.section("Keep in mind", &pinned.entries);
        words += &self.section("Since your last turn", &page.entries);
        notes.extend(describer.rest_of(&pinned));
        notes.extend(self.how_to_read_files(status, pinned.entries.iter().chain(&page.entries)));
        notes.extend((page.withheld > 0).then(|| WITHHELD.into()));
        notes.push(describer.next());
        notes.extend(page.more.then(|| describer.read_on(&page, &[])));
        let mut reply = Reply::new(status, words, notes.join("\n")).with(&brief);
        if !pinned.entries.is_empty() {
            reply = reply.with(&json!({ "pinned": pinned.entries }));
        }
        Ok(reply.with(&page))
    }

    pub(super) fn read(&self, seat: &LocalSeat, arguments: &Arguments) -> Result<Reply, Problem> {
        let status = seat.status()?;
        let describer = self.describer(&status);
        let (after, through) = (arguments.get("after"), arguments.get("through"));
        let (only_decisions, offset) =
            (arguments.get("decisions") == Some(true), arguments.get("offset"));
        if offset.is_some_and(|offset| offset > 0) && !self.transport.is_for_models() {
            return Err(bad("JSON has whole entries only.".into(), "Leave out `offset`.".into()));
        }
        let mut query = Query {
            through,
            passes: arguments.get("passes") == Some(true),
            max_bytes: self.transport.page_bytes(),
            // The next page begins after this one, and would never come back to a withheld answer.
            ..Query::after(after.unwrap_or(0))
        };
        if let Some(last) = arguments.get("last") {
            query.after = start_of_last(seat, &status, &query, last)?;
        }
        let page = Page::whole(seat.read(&Query { only_decisions, ..query })?);
        let page = self.fit(page, offset.unwrap_or(0), query.max_bytes);

        let mut same: Vec<Argument> = through.iter().map(|seq| ("through", seq as _)).collect();
        same.extend(only_decisions.then_some(("decisions", &true as _)));
        same.extend(query.passes.then_some(("passes", &true as _)));
        let next = match page.more {
            true => describer.read_on(&page, &same),
            false if page.withheld > 0 => format!("{WITHHELD}\n{}", describer.next()),
            false => describer.next(),
        };
        let files = self.how_to_read_files(&status, page.entries.iter());
        let next = files.map(|how| how + "\n").unwrap_or_default() + &next;
        let mut words = format!("{}{}\n", describer.heading(), markup::LEGEND);
        words += &self.section("Entries", &page.entries);
        if page.entries.is_empty() {
            words += "\nThere are no such entries.\n";
        }
        Ok(Reply::new(&status, words, next).with(&page))
    }

    /// With the latest attachment among `pieces` as the example.
    fn how_to_read_files<'a>(
        &self,
        status: &Status,
        pieces: impl Iterator<Item = &'a Piece>,
    ) -> Option<String> {
        let last = pieces.filter(|piece| !piece.entry.attachments.is_empty()).last()?;
        let step = self
            .describer(status)
            .step(Call::Attachment, &[("entry", &last.entry.seq), ("number", &1)]);
        Some(format!("To read an attachment, {step}"))
    }

    pub(super) fn section(&self, title: &str, pieces: &[Piece]) -> String {
        if pieces.is_empty() || !self.transport.is_for_models() {
            return String::new();
        }
        format!("\n{title}:\n{}", pieces.iter().map(Piece::text).collect::<String>())
    }
}

/// The `after` from which `count` entries are left, so that they too are read forwards in pages.
fn start_of_last(
    seat: &dyn Seat,
    status: &Status,
    query: &Query,
    count: usize,
) -> Result<u64, Problem> {
    let (mut through, mut wanted) = (query.through.unwrap_or(u64::MAX).min(status.head), count);
    while wanted > 0 {
        let back = Query { after: query.after, through: Some(through), ..Query::last(wanted) };
        let page = seat.read(&Query { passes: query.passes, withheld: Withheld::Stop, ..back })?;
        let Some(oldest) = page.entries.first() else { return Ok(query.after) };
        (through, wanted) = (oldest.seq - 1, wanted - page.entries.len());
    }
    Ok(through)
}
