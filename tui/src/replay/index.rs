//! What the panes need to know of a whole history, in a few bytes for each event.
//!
//! It only grows, and every question about one moment is a binary search, so a frame costs the same
//! at any length. Runs and rooms both fill it in.

use std::collections::HashMap;
use std::time::Duration;

use super::graph::{Edge, InstanceCounts, Moment, Node, Shape};
pub use super::sign::Sign;

/// An event's number, from 1.
pub type Seq = u32;

const NO_LANE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Back,
    On,
}

/// One instance, or one turn.
#[derive(Clone, Copy, Debug)]
pub struct Lane {
    pub start: Seq,
    /// `Seq::MAX` while it goes on.
    pub end: Seq,
    pub node: u32,
    /// The node that led to it.
    from: u32,
    /// Among those of its node.
    pub number: u32,
    /// How it ended.
    pub sign: Sign,
}

/// All that one node did. Every list is in order.
#[derive(Default)]
pub struct Track {
    pub lanes: Vec<u32>,
    starts: Vec<Seq>,
    /// For each of `Sign::ENDS`.
    pub ends: [Vec<Seq>; 4],
    /// What it did outside its lanes, as a moderator does.
    pub acts: Vec<Seq>,
    /// Each time that it waited for a person: the lane, from when, and until when.
    asks: Vec<(u32, Seq, Seq)>,
    tokens: Total,
    /// The most lanes that were open at once.
    pub peak: usize,
}

impl Track {
    pub fn started(&self, seq: Seq) -> usize {
        through(&self.starts, seq)
    }

    pub fn open(&self, seq: Seq) -> usize {
        self.started(seq) - self.ends.iter().map(|ends| through(ends, seq)).sum::<usize>()
    }

    fn asking(&self, seq: Seq) -> impl Iterator<Item = u32> {
        self.asks.iter().filter(move |ask| (ask.1..ask.2).contains(&seq)).map(|ask| ask.0)
    }

    pub fn standing(&self, seq: Seq) -> InstanceCounts {
        let ended = Sign::ENDS.map(|sign| (sign, through(&self.ends[sign as usize], seq)));
        let asking = self.asking(seq).count();
        let open = [(Sign::Running, self.open(seq) - asking), (Sign::Asking, asking)];
        let counts: Vec<_> = open.into_iter().chain(ended).filter(|count| count.1 > 0).collect();
        let latest = |&&(sign, count): &&(Sign, usize)| match sign {
            _ if sign.is_open() => Seq::MAX,
            // Stragglers that were called off don't undo the work of the rest.
            Sign::Cancelled => 0,
            _ => self.ends[sign as usize][count - 1],
        };
        let sign = counts.iter().max_by_key(latest).map_or(Sign::Waiting, |count| count.0);
        InstanceCounts { sign, counts, tokens: self.tokens.at(seq) }
    }
}

/// A sum, as it stood at each event that added to it.
#[derive(Default)]
struct Total(Vec<(Seq, u64)>);

impl Total {
    fn add(&mut self, seq: Seq, amount: u64) {
        self.0.push((seq, self.at(seq).saturating_add(amount)));
    }

    fn at(&self, seq: Seq) -> u64 {
        self.0[..self.0.partition_point(|step| step.0 <= seq)].last().map_or(0, |step| step.1)
    }
}

/// How many of `sorted` are `seq` or before it.
pub fn through(sorted: &[Seq], seq: Seq) -> usize {
    sorted.partition_point(|it| *it <= seq)
}

/// What the event list makes of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowKind {
    /// It adds to an earlier row.
    Folded,
    Plain,
    Decision,
    Trouble,
}

#[derive(Default)]
pub struct Index {
    pub shape: Shape,
    /// For each node.
    pub tracks: Vec<Track>,
    /// In the order in which they began.
    pub lanes: Vec<Lane>,
    /// For the lanes that have a key in place of a number.
    pub keys: HashMap<u32, Box<str>>,
    /// The events that have a row of their own.
    pub rows: Vec<Seq>,
    /// Troubles included.
    pub decisions: Vec<Seq>,
    pub troubles: Vec<Seq>,
    /// For each event, its place on the time axis in microseconds. No two are the same.
    ticks: Vec<u64>,
    lane_of: Vec<u32>,
    first_taken: HashMap<Edge, Seq>,
    nodes: HashMap<String, usize>,
    tokens: Total,
}

/// Reading.
impl Index {
    pub fn last(&self) -> Seq {
        self.ticks.len() as Seq
    }

    /// Past the end, the tick of the last event.
    pub fn tick(&self, seq: Seq) -> u64 {
        self.ticks[..seq.min(self.last()) as usize].last().copied().unwrap_or(0)
    }

    /// The last event at or before `tick`.
    pub fn seq_at(&self, tick: u64) -> Seq {
        self.ticks.partition_point(|it| *it <= tick) as Seq
    }

    pub fn lane_of(&self, seq: Seq) -> Option<u32> {
        self.lane_of.get((seq as usize).checked_sub(1)?).copied().filter(|lane| *lane != NO_LANE)
    }

    pub fn node_of(&self, seq: Seq) -> Option<usize> {
        self.lane_of(seq).map(|lane| self.lanes[lane as usize].node as usize)
    }

    pub fn node_named(&self, name: &str) -> Option<usize> {
        self.nodes.get(name).copied()
    }

    pub fn tokens(&self, seq: Seq) -> u64 {
        self.tokens.at(seq)
    }

    pub fn sign_of(&self, id: u32, seq: Seq) -> Sign {
        let lane = self.lanes[id as usize];
        match seq {
            _ if seq < lane.start => Sign::Waiting,
            _ if seq >= lane.end => lane.sign,
            _ if self.tracks[lane.node as usize].asking(seq).any(|it| it == id) => Sign::Asking,
            _ => Sign::Running,
        }
    }

    pub fn latest_lane(&self, seq: Seq) -> Option<&Lane> {
        self.lanes[..self.lanes.partition_point(|lane| lane.start <= seq)].last()
    }

    pub fn moment(&self, seq: Seq) -> Moment {
        let latest = self.latest_lane(seq);
        let is_taken = |edge| self.first_taken.get(edge).is_some_and(|first| *first <= seq);
        let last = latest.filter(|lane| seq < lane.end && lane.from != NO_LANE);
        Moment {
            nodes: self.tracks.iter().map(|track| track.standing(seq)).collect(),
            taken: self.shape.edges.iter().map(is_taken).collect(),
            last: last.map(|lane| Edge { from: lane.from as usize, to: lane.node as usize }),
            current: self.node_of(seq).or(latest.map(|lane| lane.node as usize)),
            chosen: None,
        }
    }
}

/// Writing. All but `push` are about the event that was pushed last.
impl Index {
    /// Adds the node unless there is one for `key`.
    pub fn node(&mut self, key: &str, node: impl FnOnce() -> Node) -> usize {
        self.node_named(key).unwrap_or_else(|| {
            self.shape.nodes.push(node());
            self.tracks.push(Track::default());
            self.nodes.insert(key.to_owned(), self.tracks.len() - 1);
            self.tracks.len() - 1
        })
    }

    pub fn push(&mut self, since_last: Duration, weight: RowKind, lane: Option<u32>) {
        let step = u64::try_from(since_last.as_micros()).unwrap_or(u64::MAX).clamp(1, 1 << 40);
        self.ticks.push(self.ticks.last().map_or(0, |tick| tick.saturating_add(step)));
        self.lane_of.push(lane.unwrap_or(NO_LANE));
        let seq = self.last();
        self.rows.extend((weight != RowKind::Folded).then_some(seq));
        self.decisions
            .extend(matches!(weight, RowKind::Decision | RowKind::Trouble).then_some(seq));
        self.troubles.extend((weight == RowKind::Trouble).then_some(seq));
    }

    /// The number that the next lane to begin will have.
    pub fn next_lane(&self) -> u32 {
        self.lanes.len() as u32
    }

    /// Returns the edge that led to it, if it has never been taken before.
    pub fn begin(&mut self, node: usize, number: Option<u32>, from: Option<usize>) -> Option<Edge> {
        let (start, id) = (self.last(), self.next_lane());
        let track = &mut self.tracks[node];
        track.lanes.push(id);
        track.starts.push(start);
        let ended: usize = track.ends.iter().map(Vec::len).sum();
        track.peak = track.peak.max(track.starts.len() - ended);
        self.lanes.push(Lane {
            start,
            end: Seq::MAX,
            node: node as u32,
            from: from.map_or(NO_LANE, |from| from as u32),
            number: number.unwrap_or(track.lanes.len() as u32),
            sign: Sign::Running,
        });
        let edge = Edge { from: from?, to: node };
        (*self.first_taken.entry(edge).or_insert(start) == start).then_some(edge)
    }

    /// `sign` is one of `Sign::ENDS`.
    pub fn end(&mut self, id: u32, sign: Sign) {
        let (end, lane) = (self.last(), self.lanes[id as usize]);
        if lane.end == Seq::MAX {
            self.set_asking(id, false);
            self.lanes[id as usize] = Lane { end, sign, ..lane };
            self.tracks[lane.node as usize].ends[sign as usize].push(end);
        }
    }

    pub fn set_asking(&mut self, id: u32, asking: bool) {
        let (seq, lane) = (self.last(), self.lanes[id as usize]);
        let asks = &mut self.tracks[lane.node as usize].asks;
        match asks.iter_mut().rfind(|ask| ask.0 == id && ask.2 == Seq::MAX) {
            Some(open) if !asking => open.2 = seq,
            None if asking && lane.end == Seq::MAX => asks.push((id, seq, Seq::MAX)),
            _ => {}
        }
    }

    pub fn act(&mut self, node: usize) {
        let seq = self.last();
        self.tracks[node].acts.push(seq);
    }

    pub fn spend(&mut self, node: usize, tokens: u64) {
        let seq = self.last();
        self.tracks[node].tokens.add(seq, tokens);
        self.tokens.add(seq, tokens);
    }
}
