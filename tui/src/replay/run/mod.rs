//! A run's record as a source. It only ever reads the record.

mod describing;
mod indexing;
#[cfg(test)]
mod tests;
mod wording;

use std::collections::HashMap;
use std::time::{Duration, Instant, SystemTime};

use indexing::Indexer;

use substrate_bus::{Body, Data, Error, Event, Header, Record, State, Status, Timeline, kind};
use substrate_kernel::{Class, Problem};
use substrate_themes::Role;

use super::index::{Index, Seq};
use super::payload::Payload;
use super::source::{Heading, Part, Progress, Row, Source, Tab};

/// Events in one slice of work.
const SLICE: Seq = 256;
/// Events that are read together.
const BLOCK: Seq = 16;
/// A live record is looked at this often after news, and less often the longer there is none.
const SOONEST_LOOK: Duration = Duration::from_millis(10);
const LATEST_LOOK: Duration = Duration::from_millis(100);
/// How often to ask whether the file is still the same one, and whether it has a writer.
const BETWEEN_CHECKS: Duration = Duration::from_millis(250);

pub struct RunSource {
    timeline: Timeline,
    indexer: Indexer,
    is_live: bool,
    /// The whole record has been read at least once.
    is_read: bool,
    /// What became of the file.
    notice: Option<String>,
    /// When the file was last checked, and its time of change then.
    checked: (Instant, Option<SystemTime>),
    last_news: Instant,
    /// The events that were read last, and the rows that were shown lately.
    block: Vec<Event>,
    rows: HashMap<Seq, Row>,
    /// The state that was last asked for.
    state: Option<State>,
}

impl RunSource {
    pub fn open(record: &Record) -> Result<Self, Problem> {
        let (is_live, modified, now) = (record.is_live(), modified(record), Instant::now());
        let timeline = Timeline::lean(record)?;
        let indexer = Indexer::new(&timeline.event(1)?, timeline.head());
        let (is_read, notice, block, rows, state) = Default::default();
        Ok(Self {
            timeline,
            indexer,
            is_live,
            is_read,
            notice,
            checked: (now, modified),
            last_news: now,
            block,
            rows,
            state,
        })
    }

    pub fn head(&self) -> &State {
        self.timeline.head()
    }

    fn event(&mut self, seq: Seq) -> Result<Event, Error> {
        let find =
            |block: &[Event]| block.iter().find(|event| event.seq == u64::from(seq)).cloned();
        // The first event holds the whole topology, and the timeline keeps it.
        if seq > 1 && find(&self.block).is_none() {
            // Its neighbours will be wanted next, and cost next to nothing now.
            let first = (seq - seq % BLOCK).max(2);
            let block = self.timeline.events_from(first.into()).take(BLOCK as usize);
            self.block = block.map_while(Result::ok).collect();
        }
        find(&self.block).map_or_else(|| self.timeline.event(seq.into()), Ok)
    }

    /// A step forward goes on from the last state, and any other move from a checkpoint.
    fn state_at(&mut self, seq: Seq) -> Result<&State, Error> {
        let is_near = |state: &State| (state.seq..state.seq + 32).contains(&seq.into());
        let mut state = match self.state.take().filter(is_near) {
            Some(state) => state,
            None => self.timeline.state_at(seq.into())?,
        };
        while state.seq < seq.into() {
            state.apply(&self.event(state.seq as Seq + 1)?)?;
        }
        Ok(self.state.insert(state))
    }

    /// Whether the file is no longer the one that was indexed.
    fn has_changed(&mut self) -> bool {
        let now = modified(self.timeline.record());
        let was_written = std::mem::replace(&mut self.checked, (Instant::now(), now)).1 != now;
        let head = self.timeline.head();
        let on_disk = |seq| self.timeline.events_from(seq).next()?.ok();
        let holds = |seq, at| on_disk(seq).is_some_and(|event| event.at == at);
        let is_intact = || {
            holds(1, self.indexer.began)
                && holds(head.seq, head.at)
                && self.timeline.damage().is_none()
        };
        self.timeline.is_stale() || was_written && !is_intact()
    }

    fn check(&mut self) -> Progress {
        let before = (self.is_live, self.notice.clone());
        self.is_live = self.timeline.record().is_live();
        if self.has_changed() {
            let record = self.timeline.record();
            self.notice = Some(match Self::open(record) {
                Ok(anew) => {
                    *self = anew;
                    self.notice =
                        Some("The record was cut or replaced, and has been read again.".into());
                    return Progress::Restarted;
                }
                Err(_) if !record.exists() => {
                    "The record has been deleted. This is what it held.".into()
                }
                Err(problem) => format!("The record has changed. {}", problem.message),
            });
        }
        // A writer's last events come before it lets go, so look once more.
        if before == (self.is_live, self.notice.clone()) {
            Progress::Rest { has_news: false, pause: self.pause() }
        } else {
            Progress::More
        }
    }

    fn pause(&self) -> Duration {
        let quiet = self.last_news.elapsed() / 8;
        if self.is_live { quiet.clamp(SOONEST_LOOK, LATEST_LOOK) } else { BETWEEN_CHECKS }
    }

    fn damage(&self) -> Option<String> {
        let last = self.timeline.last();
        Some(match self.timeline.damage()? {
            Error::Damaged { line, cause, .. } => {
                format!(
                    "The record is damaged at line {line}: {cause}. The {last} events before it are shown."
                )
            }
            other => format!("The record can't be read past event {last}. {other}"),
        })
    }
}

/// What an event holds. A large result stands for the run's end, which would be a copy of it.
fn payload(event: &Event) -> Data {
    match &event.body {
        Body::RunEnded(ended) if ended.result.is_stored() => ended.result.clone(),
        _ => event.data(),
    }
}

fn modified(record: &Record) -> Option<SystemTime> {
    std::fs::metadata(record.path()).and_then(|file| file.modified()).ok()
}

/// Whether it is a seat's turn that a graph would tell nothing about: one job, or a model with its tools.
pub fn is_of_one_agent(header: &Header) -> bool {
    let mut names: Vec<_> = header.topology.producers.iter().map(|it| it.name.as_str()).collect();
    names.sort_unstable();
    header.options.contains_key("seat") && matches!(names[..], [_] | ["lost", "model", "tool"])
}

pub fn status_role(status: Status) -> Role {
    match status {
        Status::Running => Role::StateRunning,
        Status::Completed => Role::StateDone,
        Status::Waiting | Status::Paused => Role::FloorPaused,
        Status::Cancelled | Status::Exhausted => Role::StateCancelled,
        Status::Failed | Status::Crashed | Status::Damaged => Role::StateFailed,
    }
}

impl Source for RunSource {
    fn index(&self) -> &Index {
        &self.indexer.index
    }

    fn advance(&mut self) -> Progress {
        let was_damaged = self.timeline.damage().is_some();
        let taken =
            self.timeline.advance(SLICE.into(), |event, state| self.indexer.take(event, state));
        if taken == u64::from(SLICE) {
            return Progress::More;
        }
        self.is_read = true;
        if taken > 0 || was_damaged != self.timeline.damage().is_some() {
            self.is_live = self.is_live || self.timeline.record().is_live();
            self.last_news = Instant::now();
            return Progress::Rest { has_news: true, pause: self.pause() };
        }
        if self.checked.0.elapsed() < BETWEEN_CHECKS {
            Progress::Rest { has_news: false, pause: self.pause() }
        } else {
            self.check()
        }
    }

    fn heading(&self) -> Heading {
        let (head, record, damage) = (self.head(), self.timeline.record(), self.damage());
        let status = match head.status_if(self.is_live) {
            _ if damage.is_some() => Some(Status::Damaged),
            _ if !self.is_read && !self.is_live => None,
            status => Some(status),
        };
        let is_open = status.is_some_and(|status| !status.has_ended() && status != Status::Damaged);
        let question =
            head.questions().first().map(|asked| (asked.instance.to_string(), asked.text.clone()));
        let notice = self.notice.clone().map(|notice| (Role::Warning, notice));
        Heading {
            name: head.spec().name.clone(),
            detail: format!("run {}", head.header.run),
            status: status.map_or("reading".into(), |status| status.to_string()),
            status_role: status.map(status_role),
            is_live: self.is_live && is_open,
            is_room: false,
            notice: damage.map(|damage| (Role::Error, damage)).or(notice),
            damage: self.timeline.damage().map(|error| {
                let hint = "Restore the run's folder from a copy.";
                Problem::new(Class::Damaged, "damaged_record", error.to_string(), hint)
            }),
            question: question.filter(|_| is_open),
            record: Some(record.clone()),
            can_cancel: is_open && record.path().is_file(),
        }
    }

    fn row(&mut self, seq: Seq, cursor: Seq) -> Row {
        let unreadable = |_| Row { text: "(no longer in the file)".into(), ..Row::default() };
        self.describe_row(seq, cursor).unwrap_or_else(unreadable)
    }

    fn row_of(&self, seq: Seq) -> Seq {
        self.indexer.stream_at(seq).map_or(seq, |(row, _)| row)
    }

    fn inspect(&mut self, tab: Tab, seq: Seq) -> Result<Vec<Part>, Problem> {
        Ok(match tab {
            Tab::Data => self.describe_data(seq)?,
            Tab::Why => self.describe_why(seq)?,
            Tab::Views => {
                let state = self.state_at(seq)?.clone();
                wording::views(&self.timeline, &state)?
            }
        })
    }

    fn cause(&mut self, seq: Seq) -> Option<Seq> {
        Some(self.event(seq).ok()?.cause? as Seq)
    }

    fn whole(&mut self, seq: Seq) -> Result<Payload, Problem> {
        // Read afresh, so that a large payload is not kept.
        let event = self.timeline.event(seq.into())?;
        if let Some((_, stream)) = self.indexer.stream_at(seq) {
            let start = event.start().unwrap_or_default() as Seq;
            return Ok(Payload::text(&self.pieces(seq, start..=stream.last)?));
        }
        Payload::of(payload(&event))
    }

    fn nested_run(&mut self, seq: Seq) -> Option<Record> {
        let index = self.index();
        let lane = index.lanes[index.lane_of(seq)? as usize];
        let is_composed = index.shape.nodes[lane.node as usize].sort == "topology";
        is_composed.then(|| self.timeline.record().child(lane.start.into())).filter(Record::exists)
    }

    fn scan(&mut self, first: Seq, each: &mut dyn FnMut(Seq, [&str; 2])) -> Seq {
        // Streams are joined, with some overlap, as a word may be cut into pieces.
        let (from, last) =
            (first.saturating_sub(32).max(1), self.index().last().min(first + SLICE));
        let mut streams: HashMap<Seq, String> = HashMap::new();
        let events = self.timeline.events_from(from.into()).take((last + 1 - from) as usize);
        for event in events.map_while(Result::ok) {
            let (seq, data) = (event.seq as Seq, payload(&event));
            let opening = || format!("{} {} {} ", event.sender, event.subject(), event.kind());
            match self.indexer.stream_at(seq).filter(|_| event.kind() == kind::DELTA) {
                Some((row, _)) => {
                    *streams.entry(row).or_insert_with(opening) += &data.text().unwrap_or_default()
                }
                None if seq < first => {}
                // The first event holds the whole topology, and so nearly every word.
                None if event.cause.is_none() && event.kind() == "run_started" => {
                    each(seq, [&opening(), ""])
                }
                None => each(seq, [&opening(), data.json().unwrap_or_default()]),
            }
        }
        streams.iter().for_each(|(row, words)| each(*row, ["", words]));
        last
    }
}
