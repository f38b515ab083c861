//! An index of a record, for jumping to any event. It keeps checkpoints and no events, and is built
//! in slices, so a screen can draw the start of a long record at once and follow a live one.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::plan::Plan;
use crate::{Error, Event, Position, Reader, Record, Result, Seq, State};

/// A seek reads about this many events, and more only where the state is large.
const STRIDE: u64 = 256;
/// How much of a streamed text a lean checkpoint keeps.
const TEXT_BYTES: usize = 8 << 10;

pub struct Timeline {
    record: Record,
    reader: Reader,
    /// It holds the topology, so it may be large, and it is the cause of many.
    first: Event,
    head: State,
    /// The place before every `STRIDE`th event.
    positions: Vec<Position>,
    checkpoints: Vec<(State, Position)>,
    next_checkpoint: Seq,
    damage: Option<Error>,
    is_lean: bool,
}

impl Timeline {
    /// Reads only the first event.
    pub fn open(record: &Record) -> Result<Self> {
        let mut reader = record.reader()?;
        let first = reader.read()?.ok_or_else(|| Error::Empty(record.path().into()))?;
        let head = State::new(&first)?;
        let checkpoints = vec![(head.clone(), reader.position())];
        let (record, positions) = (record.clone(), vec![Position::default()]);
        Ok(Self {
            record,
            reader,
            first,
            head,
            positions,
            checkpoints,
            next_checkpoint: STRIDE,
            damage: None,
            is_lean: false,
        })
    }

    /// As `open`, in memory that does not grow with what the views collect. Its states' collections
    /// have no items; `recent` reads them from the record. A view names a stored payload in place of
    /// loading it. Before the head, a long streamed text may lack its beginning.
    pub fn lean(record: &Record) -> Result<Self> {
        let mut timeline = Self::open(record)?;
        timeline.is_lean = true;
        Arc::make_mut(&mut timeline.head.views).make_lean(timeline.head.header.is_on_bus());
        timeline.checkpoints[0].0 = timeline.head.clone();
        Ok(timeline)
    }

    /// Up to `limit` of the last items of a view, in one of this timeline's states.
    pub fn recent(
        &self,
        state: &State,
        view: &str,
        limit: usize,
    ) -> Result<Vec<(Seq, serde_json::Value)>> {
        state.views.recent(view, limit, &state.run, |seq| self.event(seq))
    }

    /// Indexes up to `limit` further events, and shows `each` every one with the state after it.
    /// Returns how many there were: fewer at the end of what is written, and at damage.
    pub fn advance(&mut self, limit: u64, mut each: impl FnMut(&Event, &State)) -> u64 {
        let mut taken = 0;
        while taken < limit && self.damage.is_none() {
            match self.step() {
                Ok(Some(event)) => each(&event, &self.head),
                Ok(None) => break,
                Err(error) => {
                    self.damage = Some(error);
                    break;
                }
            }
            taken += 1;
        }
        taken
    }

    fn step(&mut self) -> Result<Option<Event>> {
        let Some(event) = self.reader.read()? else { return Ok(None) };
        self.head.apply(&event)?;
        if event.seq.is_multiple_of(STRIDE) {
            self.positions.push(self.reader.position());
        }
        if event.seq >= self.next_checkpoint {
            let mut state = self.head.clone();
            if self.is_lean {
                state.running.values_mut().flat_map(|it| &mut it.text).for_each(keep_the_end);
            }
            self.next_checkpoint = event.seq + STRIDE.max(weight(&state) / 16);
            self.checkpoints.push((state, self.reader.position()));
        }
        Ok(Some(event))
    }

    pub fn record(&self) -> &Record {
        &self.record
    }

    /// The state at the last event that is indexed.
    pub fn head(&self) -> &State {
        &self.head
    }

    /// The last event that is indexed.
    pub fn last(&self) -> Seq {
        self.head.seq
    }

    /// How many of the record's bytes are indexed, and how many it has now.
    pub fn progress(&self) -> (u64, u64) {
        (self.reader.position().offset, self.reader.size())
    }

    /// What stopped the indexing, right after `last()`.
    pub fn damage(&self) -> Option<&Error> {
        self.damage.as_ref()
    }

    pub fn into_damage(self) -> Option<Error> {
        self.damage
    }

    /// Whether the record was deleted, replaced or cut since it was indexed. Open it again.
    pub fn is_stale(&self) -> bool {
        self.reader.is_stale()
    }

    pub fn state_at(&self, seq: Seq) -> Result<State> {
        self.check(seq)?;
        if seq == self.last() {
            return Ok(self.head.clone());
        }
        let before = self.checkpoints.partition_point(|(state, _)| state.seq <= seq);
        let (mut state, position) = self.checkpoints[before - 1].clone();
        let mut reader = self.reader.at(position);
        while state.seq < seq {
            state.apply(&reader.read()?.ok_or(Error::NoSuchEvent { seq, last: state.seq })?)?;
        }
        Ok(state)
    }

    /// The topology of the run that holds event `seq`.
    pub(crate) fn plan_at(&self, seq: Seq) -> Result<Arc<Plan>> {
        Ok(if seq >= self.head.first { self.head.plan.clone() } else { self.state_at(seq)?.plan })
    }

    pub fn event(&self, seq: Seq) -> Result<Event> {
        self.check(seq)?;
        if seq == 1 {
            return Ok(self.first.clone());
        }
        self.events(seq..=seq)?.pop().ok_or(Error::NoSuchEvent { seq, last: seq - 1 })
    }

    /// Those of the range that are indexed.
    pub fn events(&self, range: RangeInclusive<Seq>) -> Result<Vec<Event>> {
        let (first, last) = (1.max(*range.start()), self.last().min(*range.end()));
        self.events_from(first).take((last + 1).saturating_sub(first) as usize).collect()
    }

    /// From `first` to the last that is indexed, read as they are asked for.
    pub fn events_from(&self, first: Seq) -> impl Iterator<Item = Result<Event>> + use<> {
        let (first, last) = (first.max(1), self.last());
        let mut reader = self.reader.at(self.positions[((first.min(last) - 1) / STRIDE) as usize]);
        (first..=last)
            .map_while(move |seq| reader.skip_to(seq).and_then(|()| reader.read()).transpose())
    }

    fn check(&self, seq: Seq) -> Result<()> {
        let last = self.last();
        if (1..=last).contains(&seq) { Ok(()) } else { Err(Error::NoSuchEvent { seq, last }) }
    }
}

fn keep_the_end(text: &mut Arc<String>) {
    if let Some(excess @ 1..) = text.len().checked_sub(TEXT_BYTES) {
        *text = Arc::new(text[text.ceil_char_boundary(excess)..].to_owned());
    }
}

/// Roughly the bytes that a checkpoint of this state does not share with the next one.
fn weight(state: &State) -> u64 {
    let running: usize =
        state.running().map(|it| 128 + it.text.as_ref().map_or(0, |text| text.len())).sum();
    let views: usize = state
        .views()
        .filter(|(_, it)| it.fold != crate::Fold::Collect)
        .map(|(_, it)| size(&it.value))
        .sum();
    (running + views + 96 * state.tallies.len() + 8 * state.fired.len()) as u64
}

fn size(value: &minijinja::Value) -> usize {
    let members =
        value.as_object().and_then(|object| object.try_iter_pairs()).into_iter().flatten();
    48 + value.as_str().map_or(0, str::len)
        + members.map(|(_, member)| size(&member)).sum::<usize>()
}
