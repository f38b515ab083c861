//! Fills the index from a run's events.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use chrono::{DateTime, Utc};
use substrate_bus::explain::{self, EdgeKind};
use substrate_bus::{Body, Event, Spent, State, Status, kind};
use substrate_text::escape_line;

use super::wording::add_piece;
use crate::replay::graph::{Edge, Node};
use crate::replay::index::{Index, RowKind, Seq, Sign};

/// On the time axis, a pause or a person's thinking takes at most this long.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const OPENING_BYTES: usize = 160;
const START: usize = 0;

/// An instance's deltas in a row, which share the row of the first.
pub struct Stream {
    pub last: Seq,
    pub pieces: u32,
    pub opening: String,
}

pub struct Indexer {
    pub index: Index,
    pub began: DateTime<Utc>,
    at: DateTime<Utc>,
    /// By their lane and their row.
    streams: BTreeMap<(u32, Seq), Stream>,
    /// The row of each lane's stream that may still grow.
    flowing: HashMap<u32, Seq>,
    was_waiting: bool,
    /// Those of the shape.
    edges: HashSet<Edge>,
}

impl Indexer {
    pub fn new(first: &Event, state: &State) -> Self {
        let (index, streams, flowing, was_waiting, edges) = Default::default();
        let mut indexer =
            Self { index, began: first.at, at: first.at, streams, flowing, was_waiting, edges };
        indexer.take(first, state);
        indexer
    }

    /// The stream that the event is a piece of, and its row.
    pub fn stream_at(&self, seq: Seq) -> Option<(Seq, &Stream)> {
        let lane = self.index.lane_of(seq)?;
        let ((_, row), stream) = self.streams.range((lane, 0)..=(lane, seq)).next_back()?;
        let is_piece = seq == *row || self.index.rows.binary_search(&seq).is_err();
        is_piece.then_some((*row, stream))
    }

    pub fn is_streaming(&self, row: Seq) -> bool {
        self.index.lane_of(row).is_some_and(|lane| self.flowing.get(&lane) == Some(&row))
    }

    /// `state` has the event in it already.
    pub fn take(&mut self, event: &Event, state: &State) {
        let index = &mut self.index;
        let caused_by = event.cause.and_then(|cause| index.lane_of(cause as Seq));
        // A trigger counts to the lane whose event set it off, which is how a start finds its edge.
        let lane = match &event.body {
            Body::Started(_) => Some(index.next_lane()),
            Body::Trigger(_) | Body::Message(_) => caused_by,
            _ => event.start().and_then(|start| index.lane_of(start as Seq)),
        };
        let mut gap = (event.at - self.at).to_std().unwrap_or_default();
        if self.was_waiting || matches!(event.body, Body::Resumed | Body::RunStarted(_)) {
            gap = gap.min(LONGEST_PAUSE);
        }
        self.at = event.at;
        let weight = self.weigh(event, lane);
        let index = &mut self.index;
        index.push(gap, weight, lane);

        match (&event.body, lane) {
            (Body::RunStarted(_), _) => plan(index, &mut self.edges, state),
            (Body::Started(started), _) => {
                let node = index.node_named(started.instance.kind()).unwrap_or(START);
                let from = caused_by.map_or(START, |lane| index.lanes[lane as usize].node as usize);
                let number = started.instance.key().and_then(|key| key.parse().ok());
                let key = started.instance.key().filter(|_| number.is_none());
                index.keys.extend(key.map(|key| (index.lanes.len() as u32, key.into())));
                let edge = index.begin(node, number, Some(from));
                index.shape.edges.extend(edge.filter(|edge| self.edges.insert(*edge)));
            }
            (Body::Finished, Some(lane)) => index.end(lane, Sign::Done),
            (Body::Cancelled(_), Some(lane)) => index.end(lane, Sign::Cancelled),
            (Body::Failed(_) | Body::Interrupted(_), Some(lane)) => index.end(lane, Sign::Failed),
            (Body::Message(_), Some(lane)) if event.is_answer() => index.set_asking(lane, false),
            (Body::Emitted { kind, data }, Some(lane)) => match &**kind {
                kind::QUESTION => index.set_asking(lane, true),
                kind::USAGE => {
                    let spent: Spent = data.parse().unwrap_or_default();
                    index.spend(index.lanes[lane as usize].node as usize, spent.usage.total());
                }
                _ => {}
            },
            _ => {}
        }
        self.was_waiting = state.is_waiting();
    }

    fn weigh(&mut self, event: &Event, lane: Option<u32>) -> RowKind {
        let seq = event.seq as Seq;
        if let Some((lane, data)) = lane.zip(event.emitted(kind::DELTA)) {
            let row = *self.flowing.entry(lane).or_insert(seq);
            let fresh = || Stream { last: seq, pieces: 0, opening: String::new() };
            let stream = self.streams.entry((lane, row)).or_insert_with(fresh);
            (stream.last, stream.pieces) = (seq, stream.pieces + 1);
            if stream.opening.len() < OPENING_BYTES && stream.pieces < 256 && !data.is_stored() {
                add_piece(&mut stream.opening, data);
                stream.opening.truncate(stream.opening.floor_char_boundary(2 * OPENING_BYTES));
                stream.opening.shrink_to(2 * OPENING_BYTES);
            }
            return if row == seq { RowKind::Plain } else { RowKind::Folded };
        }
        match (&event.body, lane) {
            (Body::Resumed, _) => self.flowing.clear(),
            (_, None) => {}
            (_, Some(lane)) => drop(self.flowing.remove(&lane)),
        }
        match &event.body {
            Body::Failed(_) | Body::Interrupted(_) | Body::Refused(_) => RowKind::Trouble,
            Body::RunEnded(ended) if ended.status == Status::Failed => RowKind::Trouble,
            Body::Emitted { kind, .. } if **kind == *kind::QUESTION => RowKind::Decision,
            Body::Started(_) | Body::Emitted { .. } | Body::Message(_) | Body::Finished => {
                RowKind::Plain
            }
            _ => RowKind::Decision,
        }
    }
}

/// Adds a run's producers, and the edges by which they start each other. On a persistent bus, a
/// later run may bring more.
fn plan(index: &mut Index, edges: &mut HashSet<Edge>, state: &State) {
    let (graph, spec, known) = (state.graph(), state.spec(), index.shape.nodes.len());
    let nodes = graph.nodes.iter().enumerate().map(|(at, it)| {
        let node = || Node {
            name: escape_line(&it.name).into(),
            sort: escape_line(&it.kind).into(),
            is_start: at == START,
        };
        // No producer's name is empty.
        (at == START || it.producer.is_some())
            .then(|| index.node(if at == START { "" } else { &it.name }, node))
    });
    let nodes: Vec<Option<usize>> = nodes.collect();
    if index.shape.nodes.len() == known {
        return;
    }

    let starts: Vec<&explain::Edge> =
        graph.edges.iter().filter(|it| it.kind == EdgeKind::Starts).collect();
    let is_open = |node: usize| {
        graph.nodes[node].producer.is_some_and(|it| spec.producers[it].emits.is_none())
    };
    let edge = |it: &explain::Edge| Some(Edge { from: nodes[it.from]?, to: nodes[it.to]? });
    let shape = &mut index.shape;
    for group in starts.chunk_by(|a, b| (a.trigger, a.to) == (b.trigger, b.to)) {
        // Where any producer might set a trigger off, only the record can say which ones do.
        let names_none = group[0].trigger.is_some_and(|it| spec.triggers[it].from.is_empty());
        let is_vague =
            group.iter().all(|it| is_open(it.from)) || group.len() == spec.producers.len().max(4);
        if names_none && is_vague && group.len() > 1 {
            let declared_before = group.iter().rfind(|it| it.from < it.to);
            shape.guesses.extend(edge(declared_before.unwrap_or(&group[group.len() - 1])));
        } else {
            shape
                .edges
                .extend(group.iter().filter_map(|it| edge(it)).filter(|it| edges.insert(*it)));
        }
    }
    shape.planned = shape.edges.len();
}
