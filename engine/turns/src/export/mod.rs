//! A room as one document, for someone who was not there: first its result, then its story.
//!
//! It is made an entry at a time, so memory does not grow with the room.

mod attachments;
pub mod html;
mod links;
mod markdown;
mod polls;

use serde::{Deserialize, Serialize};
use substrate_kernel::{Problem, Usage};

use self::attachments::Attached;
use self::polls::Poll;
use crate::{Entry, Query, Seat, Status, Tally, transcript};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Md,
    Html,
    /// Every entry, passes too, as `--json` prints it.
    Jsonl,
}

/// The run behind a driven turn.
#[derive(Debug, Default, Serialize)]
pub struct RunAccount {
    /// What the seat was told, with the entries that the record only names.
    pub briefing: Option<String>,
    pub narration: Vec<String>,
    pub events: Vec<serde_json::Value>,
}

/// Finds the run behind an entry, where there is one and it is wanted.
pub type Runs<'a> = &'a dyn Fn(&Entry) -> Result<Option<RunAccount>, Problem>;

type Parts<'a> = Box<dyn Iterator<Item = Result<String, Problem>> + 'a>;

/// What differs between the formats that people read.
trait Document {
    fn opening(&self, status: &Status, first: &Entry) -> String;
    fn decision(&self, entry: &Entry, poll: Option<&Poll>) -> String;
    /// Between the decisions and the transcript.
    fn middle(&self, last_poll: Option<&Tally>) -> String;
    fn entry(
        &self,
        status: &Status,
        entry: &Entry,
        attached: &[Attached],
        run: Option<RunAccount>,
    ) -> String;
    fn closing(&self, status: &Status, last_hash: Option<&str>) -> String;
}

/// The document, in pieces to write one after another. It has only what `seat` may read.
pub fn parts<'a>(seat: &'a dyn Seat, format: Format, runs: Runs<'a>) -> Result<Parts<'a>, Problem> {
    let status = seat.status()?;
    let entries = transcript(seat, Query::range(1, status.head).with_passes(true));
    let document: &dyn Document = match format {
        Format::Md => &markdown::Markdown,
        Format::Html => &html::Html,
        Format::Jsonl => {
            return Ok(Box::new(entries.map(move |entry| json_line(seat, &entry?, runs))));
        }
    };
    let opening = seat.entry(1)?.map(|first| document.opening(&status, &first)).unwrap_or_default();
    let results = results(seat, &status, document);
    let closing =
        document.closing(&status, seat.entry(status.head)?.map(|last| last.hash).as_deref());
    // A pass that paused the room is part of its story.
    let is_told = |entry: &Entry| entry.is_visible() || entry.derived.outcome.is_some();
    let story =
        entries.filter(move |entry| entry.as_ref().map_or(true, is_told)).map(move |entry| {
            entry.and_then(|entry| {
                Ok(document.entry(&status, &entry, &attachments::of(seat, &entry)?, runs(&entry)?))
            })
        });
    Ok(Box::new([Ok(opening)].into_iter().chain(results).chain(story).chain([Ok(closing)])))
}

/// Each decision with its poll, then the last poll if no decision had it.
fn results<'a>(seat: &'a dyn Seat, status: &Status, document: &'static dyn Document) -> Parts<'a> {
    let (has_polls, mut last_poll, mut previous) =
        (status.tally.is_some(), status.tally.clone(), 0);
    let decisions = transcript(seat, Query::decisions(status)).map(Some).chain([None]);
    Box::new(decisions.map(move |decision| {
        let Some(decision) = decision.transpose()? else {
            return Ok(document.middle(last_poll.as_ref()));
        };
        let poll = if has_polls { Poll::of(seat, &decision, previous)? } else { None };
        last_poll.take_if(|last| poll.as_ref().is_some_and(|poll| poll.tally == *last));
        previous = decision.seq;
        Ok(document.decision(&decision, poll.as_ref()))
    }))
}

fn json_line(seat: &dyn Seat, entry: &Entry, runs: Runs) -> Result<String, Problem> {
    #[derive(Serialize)]
    struct Line<'a> {
        #[serde(flatten)]
        entry: &'a Entry,
        #[serde(skip_serializing_if = "Option::is_none")]
        record: Option<RunAccount>,
    }
    let line = Line { entry, record: runs(entry)? };
    if entry.attachments.is_empty() {
        return Ok(serde_json::to_string(&line).expect("an entry is JSON") + "\n");
    }
    let mut fields = serde_json::json!(line);
    fields["attachments"] =
        attachments::of(seat, entry)?.iter().map(attachments::as_json).collect();
    Ok(format!("{fields}\n"))
}

/// Who took part, when, and how far the room had come.
fn facts(status: &Status, first: &Entry) -> Vec<String> {
    let mut facts = vec![
        format!("Room {}, {}", status.room, status.status),
        format!("opened {}", when(first)),
        format!("moderated by {}", status.moderator),
    ];
    facts.extend(status.usage.as_ref().map(Usage::tokens_and_cost));
    facts
}

fn when(entry: &Entry) -> String {
    entry.at.0.format("%Y-%m-%d %H:%M UTC").to_string()
}

/// What stands beside an author's name.
fn labels(status: &Status, entry: &Entry) -> Vec<String> {
    let replaced = status.replacement_of(entry.seq).map(|seq| format!("replaced by #{seq}"));
    entry
        .tags()
        .into_iter()
        .chain(replaced)
        .chain(entry.work.usage.as_ref().map(Usage::tokens_and_cost))
        .collect()
}

fn closing_words(status: &Status, last_hash: Option<&str>) -> String {
    let mut words = format!(
        "This is the room {} up to entry {}. Passes are left out.",
        status.room, status.head
    );
    if status.blind_since.is_some() {
        words += " A blind round was under way, so some answers may be missing.";
    }
    if let Some(hash) = last_hash {
        words += &format!(" The hash of that entry is {hash}.");
    }
    words
}
