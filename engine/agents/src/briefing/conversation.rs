//! A briefing as a model's conversation: the instructions are the system message, the seat's own
//! answers are the model's, and all else is the user's.
//!
//! Some prompt caches hit only on a whole earlier request. So each conversation is the last one,
//! cue and all, then the seat's answer, and then whatever it has not seen yet. That lasts until the
//! start of the transcript moves, when the cache is lost anyway and the old cues are dropped.

use serde_json::{Map, Value, json};
use substrate_turns::{Details, Entry};

use super::outline::{Cues, Outline, Part};
use super::wording::{self, notes};
use crate::media::Media;

/// What one seat was last sent, so that its next conversation can go on from there.
#[derive(Default)]
pub(super) struct Conversation {
    last: Option<Outline>,
    /// The instructions as they really were at its last answer, and at its last briefing.
    known: String,
    sent: String,
    /// What the earlier cues add to the briefing.
    pub bytes: usize,
    /// The last conversation began as the one before it.
    pub is_sequel: bool,
}

impl Conversation {
    pub fn after(last: Outline) -> Self {
        let (known, sent) = (last.instructions.clone(), last.instructions.clone());
        Self { last: Some(last), known, sent, ..Self::default() }
    }

    /// The conversation that says what the text `now` says. `recent` has its entries.
    pub fn next(&mut self, now: &Outline, recent: &[Entry]) -> Outline {
        let mut next = now.clone();
        let last = self.last.take().filter(|last| begins_alike(last, now, recent));
        self.is_sequel = last.is_some();
        let cues = match last.and_then(|mut last| Some((last.earlier_cues.take()?, last))) {
            Some((mut cues, last)) => {
                if cues.add_answer_to(&last, recent) {
                    self.known = std::mem::take(&mut self.sent);
                }
                next.cue = wording::changes(&self.known, &now.instructions) + &now.cue;
                next.instructions = last.instructions;
                cues
            }
            None => {
                self.known.clone_from(&now.instructions);
                let texts = vec![wording::usual_cue(&now.seat)];
                Cues { since: now.head(), texts, unusual: vec![] }
            }
        };
        let earlier = recent.iter().filter(|entry| cues.asked_for(entry, now));
        self.bytes =
            earlier.map(|answer| cues.of(answer.seq).0.len()).sum::<usize>() + next.cue.len();
        self.sent.clone_from(&now.instructions);
        next.earlier_cues = Some(cues);
        self.last = Some(next.clone());
        next
    }
}

/// Whether all that `last` showed of the transcript is shown in the same way `now`.
fn begins_alike(last: &Outline, now: &Outline, recent: &[Entry]) -> bool {
    let shortest = [last.longest, now.longest].into_iter().flatten().min().unwrap_or(usize::MAX);
    let mut shown = recent.iter().filter(|entry| last.names(entry.seq));
    let is_kept = |old: &(u64, u64)| now.recent.iter().any(|new| new.0 <= old.0 && old.1 <= new.1);
    (&last.pinned, &last.gap) == (&now.pinned, &now.gap)
        && last.head() <= now.head()
        && last.recent.iter().all(is_kept)
        && now.cited.starts_with(&last.cited)
        && (last.longest == now.longest || shown.all(|entry| entry.body.len() <= shortest))
}

impl Cues {
    fn asked_for(&self, entry: &Entry, outline: &Outline) -> bool {
        entry.seq > self.since && entry.author == outline.seat && entry.kind().is_answer()
    }

    /// The cue of an answer, and the entries before it that the seat had not seen.
    fn of(&self, answer: u64) -> (&str, &[u64]) {
        let found = self.unusual.binary_search_by_key(&answer, |(answer, ..)| *answer).ok();
        let (text, unseen) = match found.map(|place| &self.unusual[place]) {
            Some((_, text, unseen)) => (*text, &unseen[..]),
            None => (0, &[][..]),
        };
        (self.texts.get(text).map_or("", String::as_str), unseen)
    }

    /// False if the briefing `last` got no answer. Its cue is then dropped, since a model would
    /// take any stand-in for the missing answer as an example.
    fn add_answer_to(&mut self, last: &Outline, recent: &[Entry]) -> bool {
        let is_answer = |entry: &Entry| entry.seq > last.head() && self.asked_for(entry, last);
        let Some(place) = recent.iter().position(is_answer) else { return false };
        let unseen = recent[..place].iter().filter(|it| it.is_visible() && !last.names(it.seq));
        let unseen: Vec<_> = unseen.map(|entry| entry.seq).collect();
        let text = self.texts.iter().position(|text| *text == last.cue).unwrap_or_else(|| {
            self.texts.push(last.cue.clone());
            self.texts.len() - 1
        });
        if text > 0 || !unseen.is_empty() {
            self.unusual.push((recent[place].seq, text, unseen));
        }
        true
    }
}

/// The briefing, from those of `entries` that `outline` names. But for those that are only cited,
/// they come oldest first.
pub(super) fn fill<'a>(
    outline: &'a Outline,
    entries: impl Iterator<Item = &'a Entry>,
    media: &[Media],
) -> Value {
    let (named, others): (Vec<_>, Vec<_>) = entries.partition(|entry| outline.names(entry.seq));
    let with_cited = |entry: &'a Entry| {
        let cited = outline.cited.iter().filter(|(by, _)| *by == entry.seq);
        let cited = cited.filter_map(|(_, old)| others.iter().copied().find(|it| it.seq == *old));
        let mut parts: Vec<_> = cited.map(|old| Part::Cited(old, entry.seq)).collect();
        // What came before the seat's own answer must stay as it was sent.
        parts
            .insert(if entry.author == outline.seat { 0 } else { parts.len() }, Part::Entry(entry));
        parts
    };
    let (pinned, recent): (Vec<_>, Vec<_>) =
        named.into_iter().partition(|entry| outline.pinned.contains(&entry.seq));
    let parts = (pinned.into_iter().map(Part::Entry))
        .chain(outline.gap.as_deref().map(Part::Gap))
        .chain(recent.into_iter().flat_map(with_cited));
    match &outline.earlier_cues {
        Some(cues) => messages(outline, cues, parts, media),
        None => outline.text(parts).into(),
    }
}

/// A list of `{role, content}`. Neighbours of one role are the blocks of one turn.
fn messages<'a>(
    outline: &Outline,
    cues: &Cues,
    parts: impl Iterator<Item = Part<'a>>,
    media: &[Media],
) -> Value {
    let mut writer = Writer { messages: Vec::new(), waiting: Vec::new(), since: cues.since, media };
    writer.push("system", outline.instructions.clone());
    for part in parts {
        let entry = match part {
            Part::Entry(entry) => entry,
            Part::Cited(entry, by) => {
                writer.waiting.push((by, outline.tagged_as_cited(entry, by)));
                continue;
            }
            Part::Gap(gap) => {
                writer.waiting.push((0, format!("{gap}\n")));
                continue;
            }
        };
        if cues.asked_for(entry, outline) {
            let (cue, unseen) = cues.of(entry.seq);
            writer.show_all_but(unseen);
            writer.push("user", cue.into());
        } else if outline.is_own_message(entry) {
            writer.show_all_but(&[]);
        } else {
            writer.waiting.extend(entry.is_visible().then(|| (entry.seq, outline.tagged(entry))));
            continue;
        }
        writer.push("assistant", as_answered(outline, entry));
        writer.waiting.push((entry.seq, notes(entry)));
    }
    writer.show_all_but(&[]);
    writer.push("user", outline.cue.clone());
    writer.messages.into()
}

/// In the form that the cue asked for.
fn as_answered(outline: &Outline, entry: &Entry) -> String {
    match &entry.details {
        Details::Pass(_) => "PASS".into(),
        Details::Vote { option } => {
            format!("{}\n{}", wording::one_line(option), outline.body(entry))
        }
        _ => outline.body(entry),
    }
}

struct Writer<'a> {
    messages: Vec<Value>,
    /// The entries that have yet to be shown, in their tags.
    waiting: Vec<(u64, String)>,
    since: u64,
    media: &'a [Media],
}

impl Writer<'_> {
    fn push(&mut self, role: &str, mut content: String) {
        content.truncate(content.trim_end().len());
        if !content.is_empty() {
            let fields = [("role".into(), role.into()), ("content".into(), content.into())];
            self.messages.push(Map::from_iter(fields).into());
        }
    }

    /// Each new entry is a block of its own, since a block that grew would miss the cache.
    fn show_all_but(&mut self, unseen: &[u64]) {
        let mut old = String::new();
        for (seq, text) in std::mem::take(&mut self.waiting) {
            if unseen.contains(&seq) {
                self.waiting.push((seq, text));
                continue;
            }
            if seq <= self.since {
                old += &text;
            } else {
                self.push("user", std::mem::take(&mut old));
                self.push("user", text);
            }
            for media in self.media.iter().filter(|media| media.entry == seq) {
                self.push("user", std::mem::take(&mut old));
                self.messages.push(json!({"role": "user", "content": [media.to_block()]}));
            }
        }
        self.push("user", old);
    }
}
