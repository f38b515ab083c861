//! A room's history as a source: seats are the nodes, turns are the lanes, and the floor moves along
//! the edges.
//!
//! It reads through the viewer's own seat and stops before the first answer that is withheld from
//! that seat, so neither a blind answer nor the run behind it shows early.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use chrono::Local;
use substrate_bus::Record;
use substrate_kernel::Problem;
use substrate_themes::Role;
use substrate_turns::{
    Details, Entry, Kind, Meeting, Name, Phase, Query, Seat, SeatChange, State, transcript,
};

use super::graph::{Edge, Node};
use super::index::{Index, RowKind, Seq, Sign};
use super::payload::Payload;
use super::source::{Heading, Part, Progress, Row, Source, Tab, opening};
use crate::figures::{grouped, spell};

/// Entries between checkpoints, and in one slice of work.
const STRIDE: Seq = 64;
/// Where entries are long, a checkpoint comes after this much text.
const STRIDE_BYTES: usize = 256 << 10;
const BETWEEN_LOOKS: Duration = Duration::from_millis(250);
/// Entries are spaced evenly, since a room may stand still for days.
const PACE: Duration = Duration::from_secs(1);

/// Finds the record of a run by its id.
pub type FindRun = Box<dyn Fn(&str) -> Option<Record> + Send>;

pub struct RoomSource {
    seat: Arc<dyn Seat>,
    name: Name,
    find_run: FindRun,
    index: Index,
    head: Option<State>,
    /// The state after entry 1, and after each stride more.
    checkpoints: Vec<State>,
    bytes_in_stride: usize,
    notice: Option<(Role, String)>,
    /// Entries that were shown lately, with long bodies cut.
    shown: HashMap<Seq, Entry>,
}

impl RoomSource {
    pub fn open(seat: Arc<dyn Seat>, find_run: FindRun) -> Result<Self, Problem> {
        let name = seat.status()?.room;
        let (index, head, checkpoints, bytes_in_stride, notice, shown) = Default::default();
        Ok(Self { seat, name, find_run, index, head, checkpoints, bytes_in_stride, notice, shown })
    }

    fn entries(&self, first: Seq, last: Seq) -> impl Iterator<Item = Result<Entry, Problem>> {
        transcript(
            &*self.seat,
            Query::range(first.into(), last.min(self.index.last()).into()).with_passes(true),
        )
    }

    fn entry(&self, seq: Seq) -> Result<Entry, Problem> {
        let missing =
            || Problem::failed("no_such_entry", format!("Entry {seq} can't be read."), "");
        self.entries(seq, seq).next().ok_or_else(missing)?
    }

    fn brief(&mut self, seq: Seq) -> Option<&Entry> {
        if !self.shown.contains_key(&seq) {
            let mut entry = self.entry(seq).ok()?;
            entry.body = opening(&entry.body).to_owned();
            self.shown.retain(|kept, _| kept.abs_diff(seq) < 512);
            self.shown.insert(seq, entry);
        }
        self.shown.get(&seq)
    }

    pub fn state_at(&self, seq: Seq) -> Result<State, Problem> {
        let reached = self.checkpoints.partition_point(|it| it.meeting().head <= seq.max(1).into());
        let checkpoint = self.checkpoints[..reached].last();
        let mut state = checkpoint.ok_or_else(|| broken(seq.into()))?.clone();
        for entry in self.entries(state.meeting().head as Seq + 1, seq) {
            let mut entry = entry?;
            state.step(&mut entry).map_err(|_| broken(entry.seq))?;
        }
        Ok(state)
    }

    /// Returns whether there is more to read.
    fn read_on(&mut self) -> Result<bool, Problem> {
        let after = u64::from(self.index.last());
        let through = after + u64::from(STRIDE);
        let page = self
            .seat
            .read(&Query { through: Some(through), ..Query::after(after).with_passes(true) })?;
        let withheld =
            "A blind round is under way. The history goes on when its answers are revealed.";
        self.notice = (page.withheld > 0).then(|| (Role::Warning, withheld.into()));
        page.entries.into_iter().try_for_each(|entry| self.take(entry))?;
        Ok(page.more || page.cursor == through)
    }

    fn take(&mut self, mut entry: Entry) -> Result<(), Problem> {
        match &mut self.head {
            Some(state) => state.step(&mut entry),
            None => State::open(&entry).map(|state| self.head = Some(state)),
        }
        .map_err(|_| broken(entry.seq))?;
        let (state, index) = (self.head.as_ref().expect("it was just set"), &mut self.index);
        let meeting = state.meeting();
        if matches!(entry.details, Details::Open(_) | Details::Seat { change: SeatChange::Add(_) })
        {
            seat_all(index, meeting);
        }

        let lane = index.next_lane().checked_sub(1);
        let holder = lane.map(|lane| index.lanes[lane as usize].node as usize);
        let weight = match entry.kind() {
            _ if entry.author.is_system() => RowKind::Trouble,
            kind if kind.is_answer() && entry.notes().is_empty() => RowKind::Plain,
            _ => RowKind::Decision,
        };
        index.push(PACE, weight, lane);
        let author = index.node_named(&entry.author.key());
        if let Some((node, usage)) = author.or(holder).zip(entry.work.usage) {
            index.spend(node, usage.total());
        }
        author.filter(|_| !entry.kind().is_answer()).into_iter().for_each(|node| index.act(node));
        if meeting.turn == entry.seq || meeting.status == Phase::Ended {
            let sign = match entry.kind() {
                Kind::Pass => Sign::Passed,
                Kind::Skip if entry.author.is_system() => Sign::Failed,
                _ if author == holder => Sign::Done,
                _ => Sign::Cancelled,
            };
            lane.into_iter().for_each(|lane| index.end(lane, sign));
            let next =
                index.node_named(&meeting.floor.key()).filter(|_| meeting.status != Phase::Ended);
            let from = match entry.details {
                Details::Redirect { to: Some(_), .. }
                | Details::Summarize { .. }
                | Details::Retry { .. } => author,
                _ => holder,
            };
            next.map(|node| index.begin(node, None, from.filter(|from| *from != node)));
        }
        self.bytes_in_stride += entry.body.len();
        if (index.last() - 1).is_multiple_of(STRIDE) || self.bytes_in_stride >= STRIDE_BYTES {
            self.bytes_in_stride = 0;
            self.checkpoints.push(state.clone());
        }
        Ok(())
    }

    fn text(&self, seq: Seq) -> Result<Vec<Part>, Problem> {
        let entry = self.entry(seq)?;
        let mut facts =
            vec![entry.at.0.with_timezone(&Local).format("%Y-%m-%d %H:%M:%S").to_string()];
        facts.extend(entry.tags());
        facts.extend(entry.work.usage.map(|usage| format!("{} tokens", grouped(usage.total()))));
        facts.extend(entry.work.usage.map(|usage| usage.cost()));
        facts.extend(entry.work.duration_ms.map(|length| spell(Duration::from_millis(length))));
        let mut parts =
            vec![Part::Text(Role::Strong, entry.headline().unwrap_or(entry.author.to_string()))];
        parts.extend((!entry.body.is_empty()).then(|| Part::Markdown(entry.body.clone())));
        parts.extend(entry.notes().into_iter().map(|note| Part::Text(Role::EntryAct, note)));
        parts.extend(
            entry
                .work
                .changed
                .iter()
                .map(|path| Part::Text(Role::Muted, format!("changed {path}"))),
        );
        parts.push(Part::Text(Role::EntryDetail, facts.join(" · ")));
        Ok(parts)
    }

    fn why(&mut self, seq: Seq) -> Result<Vec<Part>, Problem> {
        let entry = self.entry(seq)?;
        if seq == 1 {
            return Ok(vec![Part::Text(Role::Text, "The room begins here.".into())]);
        }
        let before = self.state_at(seq - 1)?;
        let (meeting, author) = (before.meeting(), &entry.author);
        let reason = match () {
            _ if author.is_system() => {
                format!("The rules stepped in while {} had the floor.", meeting.floor)
            }
            _ if *author != meeting.floor => {
                format!("{author} moderates, and may act while {} has the floor.", meeting.floor)
            }
            _ if meeting.extra => format!("{author} had been lent the floor for one turn."),
            _ if *author == meeting.moderator => {
                format!("{author} had the floor, to open round {}.", meeting.round)
            }
            _ => format!(
                "{author} had the floor, as the seat that was due in round {}.",
                meeting.round
            ),
        };
        let mut parts = vec![Part::Text(Role::Strong, reason)];
        let mut cause = self.cause(seq);
        while let Some(seq) = cause.filter(|_| parts.len() < 12) {
            let told =
                self.brief(seq).map(|it| it.headline().unwrap_or(format!("{} spoke", it.author)));
            parts.push(Part::Link(seq, told.unwrap_or_default()));
            cause = self.cause(seq);
        }
        Ok(parts)
    }
}

/// The plan of a room is its round: from the moderator through the seats, and back.
fn seat_all(index: &mut Index, meeting: &Meeting) {
    for name in meeting.participants() {
        let sort = if *name == meeting.moderator { "moderator" } else { "seat" };
        index.node(&name.key(), || Node {
            name: name.to_string(),
            sort: sort.into(),
            is_start: false,
        });
    }
    let count = index.shape.nodes.len();
    index.shape.edges = (0..count).map(|from| Edge { from, to: (from + 1) % count }).collect();
    index.shape.planned = count;
}

fn standing(meeting: &Meeting) -> Vec<Part> {
    let names = |names: &[Name]| names.iter().map(Name::to_string).collect::<Vec<_>>().join(", ");
    let decisions = meeting.decisions.iter().map(|seq| format!("#{seq}")).collect::<Vec<_>>();
    let fields = [
        ("topic", Some(meeting.topic.clone())),
        ("status", Some(format!("{}, in round {}", meeting.status, meeting.round))),
        ("reason", meeting.reason.clone()),
        (
            "floor",
            (meeting.status != Phase::Ended)
                .then(|| format!("{}, then {}", meeting.floor, meeting.next())),
        ),
        ("seats", Some(format!("{} ({} order)", names(&meeting.seats), meeting.order))),
        ("stage", meeting.stage.as_ref().map(ToString::to_string)),
        ("poll", meeting.tally.as_ref().map(ToString::to_string)),
        ("decisions", (!decisions.is_empty()).then(|| decisions.join(", "))),
        ("tokens", meeting.usage.map(|usage| grouped(usage.total()))),
        ("cost", meeting.usage.map(|usage| usage.cost())),
    ];
    fields
        .into_iter()
        .filter_map(|(name, text)| Some(Part::Field(name.into(), text?.into())))
        .collect()
}

fn broken(seq: u64) -> Problem {
    let message = format!("Entry {seq} does not follow from the entries before it.");
    Problem::failed("damaged_room", message, "`substrate verify` says more.")
}

impl Source for RoomSource {
    fn index(&self) -> &Index {
        &self.index
    }

    fn advance(&mut self) -> Progress {
        let before = (self.index.last(), self.notice.clone());
        match self.read_on() {
            Ok(true) => return Progress::More,
            Ok(false) => {}
            Err(problem) => {
                self.notice = Some((Role::Error, format!("{} {}", problem.message, problem.hint)))
            }
        }
        let has_news = before != (self.index.last(), self.notice.clone());
        Progress::Rest { has_news, pause: BETWEEN_LOOKS }
    }

    fn heading(&self) -> Heading {
        let meeting = self.head.as_ref().map(State::meeting);
        Heading {
            name: self.name.to_string(),
            detail: meeting.map(|meeting| meeting.topic.clone()).unwrap_or_default(),
            status: meeting.map(|meeting| meeting.status.to_string()).unwrap_or_default(),
            is_live: meeting.is_some_and(|meeting| meeting.status != Phase::Ended),
            is_room: true,
            notice: self.notice.clone(),
            ..Heading::default()
        }
    }

    fn row(&mut self, seq: Seq, _: Seq) -> Row {
        let Some(entry) = self.brief(seq).cloned() else { return Row::default() };
        let author = entry.author.to_string();
        let deed = entry
            .headline()
            .map(|deed| deed.strip_prefix(&author).unwrap_or(&deed).trim().to_owned());
        let kind = entry.kind().to_string();
        let words =
            [deed.unwrap_or_default(), entry.body].into_iter().filter(|words| !words.is_empty());
        Row {
            time: entry.at.0.with_timezone(&Local).format("%H:%M:%S").to_string(),
            node: self.index.node_named(&entry.author.key()),
            who: author,
            kind,
            text: words.collect::<Vec<_>>().join(": "),
            is_streaming: false,
        }
    }

    fn inspect(&mut self, tab: Tab, seq: Seq) -> Result<Vec<Part>, Problem> {
        match tab {
            Tab::Data => self.text(seq),
            Tab::Why => self.why(seq),
            Tab::Views => Ok(standing(self.state_at(seq)?.meeting())),
        }
    }

    fn cause(&mut self, seq: Seq) -> Option<Seq> {
        self.index.lane_of(seq).map(|lane| self.index.lanes[lane as usize].start)
    }

    fn whole(&mut self, seq: Seq) -> Result<Payload, Problem> {
        let entry = self.entry(seq)?;
        Ok(Payload::text(&entry.headline().filter(|_| entry.body.is_empty()).unwrap_or(entry.body)))
    }

    fn nested_run(&mut self, seq: Seq) -> Option<Record> {
        let run = self.brief(seq)?.work.run.clone()?;
        (self.find_run)(&run)
    }

    fn scan(&mut self, first: Seq, each: &mut dyn FnMut(Seq, [&str; 2])) -> Seq {
        let last = self.index.last().min(first + STRIDE);
        for entry in self.entries(first, last).flatten() {
            let headline = entry.headline().unwrap_or_default();
            each(
                entry.seq as Seq,
                [&format!("{} {} {headline}", entry.author, entry.kind()), &entry.body],
            );
        }
        last
    }
}
