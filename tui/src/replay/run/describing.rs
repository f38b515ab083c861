//! What the event list and the inspector say about a run's events.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde_json::Value;
use substrate_bus::{Body, Event, Header, Result, Started, explain, kind};
use substrate_text::shortened;
use substrate_themes::Role;

use super::wording::{add_piece, costs, fields, is_conventional, rules, said, stream, summary};
use super::{RunSource, is_of_one_agent, status_role};
use crate::figures::{grouped, spell, stopwatch};
use crate::fit::tail;
use crate::replay::index::Seq;
use crate::replay::source::{Part, Row, Source};

const LONGEST_CHAIN: usize = 9;
/// How many events back an instance's last word is sought.
const LOOK_BACK: usize = 10_000;
/// How many events on the rest of a stream is sought.
const LOOK_AHEAD: Seq = 512;
const KEPT_ROWS: usize = 1_024;
const ROW_BYTES: usize = 300;

impl RunSource {
    pub(super) fn describe_row(&mut self, seq: Seq, cursor: Seq) -> Result<Row> {
        if !self.rows.contains_key(&seq) {
            if self.rows.len() > KEPT_ROWS {
                self.rows.clear();
            }
            let event = self.event(seq)?;
            self.rows.insert(seq, self.plain_row(&event));
        }
        let mut row = self.rows[&seq].clone();
        if let Some((_, stream)) = self.indexer.stream_at(seq).filter(|stream| stream.0 == seq) {
            let may_grow = self.is_live && self.indexer.is_streaming(seq);
            row.kind = "stream".into();
            row.text = shortened(&stream.opening, ROW_BYTES);
            row.is_streaming = seq <= cursor && (cursor < stream.last || may_grow);
            if row.is_streaming {
                row.text = shortened(tail(&self.streamed(seq, cursor)?, ROW_BYTES), ROW_BYTES);
            }
        }
        Ok(row)
    }

    fn plain_row(&self, event: &Event) -> Row {
        Row {
            time: stopwatch((event.at - self.indexer.began).to_std().unwrap_or_default()),
            who: event.subject().to_string(),
            node: self.index().node_named(event.subject().kind()),
            kind: event.kind().into(),
            text: match &event.body {
                Body::Started(started) if self.is_briefed(started) => "its briefing".into(),
                Body::Started(started) => started.input.as_ref().map(summary).unwrap_or_default(),
                Body::Cancelled(_) | Body::Interrupted(_) => String::new(),
                Body::Emitted { kind, data } if !is_conventional(kind) || data.is_stored() => {
                    summary(data)
                }
                _ => explain::gist(event),
            },
            is_streaming: false,
        }
    }

    /// A seat's model starts with no messages but its briefing, which is in its settings.
    fn is_briefed(&self, started: &Started) -> bool {
        let input = started.input.as_ref().and_then(|input| input.json().ok());
        input == Some(r#"{"messages":[]}"#) && is_of_one_agent(&self.head().header)
    }

    /// What the instance that sent event `piece` streamed within `range`, read from the record.
    pub(super) fn pieces(&self, piece: Seq, range: RangeInclusive<Seq>) -> Result<String> {
        let (index, mut text) = (self.index(), String::new());
        for event in self.timeline.events_from((*range.start()).into()).take(range.count()) {
            let event = event?;
            let is_own = index.lane_of(event.seq as Seq) == index.lane_of(piece);
            if let Some(data) = event.emitted(kind::DELTA).filter(|_| is_own) {
                add_piece(&mut text, data);
            }
        }
        Ok(text)
    }

    /// At least the end of what that instance had streamed as of `seq`.
    fn streamed(&mut self, piece: Seq, seq: Seq) -> Result<Arc<String>> {
        let start =
            self.index().lane_of(piece).map_or(0, |lane| self.index().lanes[lane as usize].start);
        let mut as_of = |seq| {
            let state = self.state_at(seq)?;
            Ok(state.instance(start.into()).and_then(|it| it.text.clone()).unwrap_or_default())
        };
        // What has just been withdrawn is still what it wrote.
        as_of(seq)
            .and_then(|text| if text.is_empty() && seq > 1 { as_of(seq - 1) } else { Ok(text) })
    }

    pub(super) fn describe_data(&mut self, seq: Seq) -> Result<Vec<Part>> {
        let event = self.event(seq)?;
        let who = event.subject();
        if let Some((last, pieces)) = self.indexer.stream_at(seq).map(|it| (it.1.last, it.1.pieces))
        {
            let (arrived, coming) =
                (self.streamed(seq, seq)?, self.pieces(seq, seq + 1..=last.min(seq + LOOK_AHEAD))?);
            let title = format!(
                "{who} streams {} piece{}",
                grouped(pieces),
                if pieces == 1 { "" } else { "s" }
            );
            return Ok(vec![Part::Text(Role::Strong, title), stream(&arrived, &coming)]);
        }
        let told = |text: String| Part::Text(Role::Strong, text);
        let mut parts = match &event.body {
            Body::RunStarted(header) => return Ok(self.overview(header)),
            Body::Started(_) | Body::Trigger(_) | Body::Cancelled(_) | Body::Stopping(_) => {
                self.decision(&event)?
            }
            Body::Emitted { kind, data } if is_conventional(kind) && **kind != *kind::USAGE => {
                let verb =
                    explain::narrate(&event).split(' ').nth(1).unwrap_or_default().to_owned();
                [vec![told(format!("{who} {verb}"))], said(fields(data)?)].concat()
            }
            Body::Emitted { kind, data } if **kind == *kind::USAGE => {
                let mut spent = fields(data)?;
                spent.retain(|part| !matches!(part, Part::Field(_, count) if *count == 0));
                [vec![told(explain::narrate(&event))], spent].concat()
            }
            Body::Emitted { kind, data } => {
                [vec![told(format!("{who} emitted {kind}"))], fields(data)?].concat()
            }
            Body::Failed(failure) => vec![
                Part::Text(Role::StateFailed, format!("{who} failed: {}", failure.code)),
                Part::Text(Role::Text, failure.message.clone()),
                Part::Text(Role::Muted, failure.hint.clone()),
            ],
            Body::RunEnded(ended) => {
                let mut parts = vec![Part::Text(
                    status_role(ended.status),
                    format!("the run ended, {}", ended.status),
                )];
                parts.extend(said(fields(&ended.result)?).into_iter().filter_map(
                    |part| match part {
                        Part::Field(name, Value::Null) if name == "=" => None,
                        Part::Field(name, result) if name == "=" => {
                            Some(Part::Field("result".into(), result))
                        }
                        other => Some(other),
                    },
                ));
                parts.extend([Part::Gap, Part::Text(Role::Muted, ended.reason.clone())]);
                [parts, costs(self.state_at(seq)?)].concat()
            }
            Body::Message(_) => {
                [vec![told(format!("{who} sent a message"))], fields(&event.data())?].concat()
            }
            _ => vec![told(explain::narrate(&event))],
        };
        if let Some(lane) = self.index().lane_of(seq).filter(|_| event.ends_instance()) {
            parts.extend(self.looking_back(lane, &event)?);
        }
        Ok(parts)
    }

    /// At an instance's end: when it started, and the last thing that it gave.
    fn looking_back(&mut self, lane: u32, end: &Event) -> Result<Vec<Part>> {
        let start = self.index().lanes[lane as usize].start;
        let length = spell((end.at - self.event(start)?.at).to_std().unwrap_or_default());
        let mut parts = vec![Part::Link(start, format!("it started {length} earlier"))];
        let earlier = (start + 1..end.seq as Seq).rev().take(LOOK_BACK);
        let own: Vec<Seq> =
            earlier.filter(|seq| self.index().lane_of(*seq) == Some(lane)).take(8).collect();
        for seq in own {
            match self.event(seq)?.body {
                Body::Emitted { kind, .. } if *kind == *kind::USAGE => {}
                Body::Emitted { kind, data } => {
                    parts.push(Part::Link(seq, format!("its last event, `{kind}`:")));
                    match *kind == *kind::DELTA {
                        true => parts.push(stream(&self.streamed(seq, seq)?, "")),
                        false => parts
                            .extend(said(fields(&data)?).into_iter().filter(|_| !data.is_stored())),
                    }
                    break;
                }
                _ => {}
            }
        }
        Ok(parts)
    }

    /// A decision, with what it saw; for a start, then its input.
    fn decision(&self, event: &Event) -> Result<Vec<Part>> {
        let Body::Started(started) = &event.body else {
            let reason = explain::why(&self.timeline, event.seq, 1)?.remove(0);
            let details =
                reason.details.into_iter().map(|detail| Part::Detail(Role::Muted, detail));
            return Ok([Part::Text(Role::Strong, reason.text)]
                .into_iter()
                .chain(details)
                .collect());
        };
        let mut parts = vec![Part::Text(Role::Strong, format!("{} started", started.instance))];
        if let Some(cause) = event.cause.filter(|cause| *cause > 1) {
            parts.push(Part::Link(cause as Seq, explain::narrate(&self.timeline.event(cause)?)));
        }
        match started.input.as_ref().filter(|_| !self.is_briefed(started)) {
            Some(input) => parts.extend(fields(input)?),
            None => parts.push(Part::Text(
                Role::Faint,
                "The record only names its input. Enter rebuilds it.".into(),
            )),
        }
        Ok(parts)
    }

    /// The first event stands for the whole run.
    fn overview(&self, header: &Header) -> Vec<Part> {
        let (spec, head) = (&header.topology, self.head());
        let mut parts = vec![Part::Text(
            Role::Strong,
            if spec.about.is_empty() { &spec.name } else { &spec.about }.clone(),
        )];
        if self.is_read && head.header.run == header.run {
            let ending = head.ended.iter().map(|it| {
                Part::Text(status_role(it.status), format!("{}: {}", it.status, it.reason))
            });
            parts.extend(costs(head).into_iter().chain(ending));
        }
        parts.push(Part::Gap);
        parts.extend(
            header.made_by.iter().map(|maker| Part::Field("made by".into(), maker.as_str().into())),
        );
        let named = header.references.keys().map(|name| (name, "(kept outside the record)".into()));
        let inputs = header.input.iter().map(|(name, value)| (name, value.clone())).chain(named);
        parts.extend(inputs.map(|(name, value)| Part::Field(name.clone(), value)));
        parts
    }

    pub(super) fn describe_why(&mut self, seq: Seq) -> Result<Vec<Part>> {
        if let Body::RunStarted(header) = self.event(seq)?.body {
            return Ok(rules(&header.topology));
        }
        let chain = explain::why(&self.timeline, seq.into(), LONGEST_CHAIN)?;
        let mut parts = Vec::new();
        for (place, reason) in chain.iter().enumerate() {
            // Inputs are long, and the data tab has them.
            let because = reason.text.rfind(" because ").or(reason.text.rfind(" as one of "));
            let text = match because.filter(|_| reason.kind == "started") {
                Some(at) => format!("{} started{}", reason.subject, &reason.text[at..]),
                None => reason.text.clone(),
            };
            parts.push(if place == 0 {
                Part::Text(Role::Strong, text)
            } else {
                Part::Link(reason.seq as Seq, text)
            });
            parts.extend(
                reason.details.iter().map(|detail| Part::Detail(Role::Muted, detail.clone())),
            );
        }
        let earlier = chain.last().and_then(|reason| reason.cause);
        parts.extend(
            earlier.map(|seq| Part::Link(seq as Seq, "and so on, back to the start".into())),
        );
        Ok(parts)
    }
}
