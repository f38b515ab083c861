//! The part of a room's history that fits one seat's context, kept up to date from turn to turn.
//!
//! Each entry is read once. When the window is full its start jumps a quarter ahead and then
//! stays, so that most turns have the prefix of the turn before.

use std::collections::{HashMap, HashSet, VecDeque};

use serde_json::Value;
use substrate_kernel::Problem;
use substrate_turns::{Entry, Kind, Query, Seat, Status, cited};

use super::attachments::{self, with_texts};
use super::conversation::{self, Conversation};
use super::outline::stretches;
use super::wording::{self, Ask, Persona};
use super::{Caching, Outline};
use crate::media::Media;

/// The bytes of an entry's tags, and of an act's or a note's words, generously.
const TAG_BYTES: usize = 48;
const SENTENCE_BYTES: usize = 160;
const SMALLEST_TRANSCRIPT: usize = 1024;

#[derive(Default)]
pub(crate) struct Window {
    /// The opening entry, then the decisions and summary that have left `recent`.
    pinned: Vec<Entry>,
    /// Without the entries that were replaced.
    recent: VecDeque<Entry>,
    /// The entries that were left out, each with the first of `recent` that cites it.
    cited: Vec<(u64, Entry)>,
    /// It holds the room as it was before this entry, whose turn is tried again.
    retrying: Option<u64>,
    /// Everything up to here has been read. It stays before an answer that is still withheld.
    cursor: u64,
    /// The last entry that is no longer in `recent`.
    left_out: u64,
    conversation: Conversation,
    pub caching: Caching,
    /// The images and PDFs of the last briefing.
    pub media: Vec<Media>,
}

impl Window {
    /// For a new driver: goes on from the briefing behind the seat's last answer, which its
    /// provider may still have cached.
    pub fn after(last: Outline, capacity: usize) -> Self {
        let is_same_size = last.longest == Some(longest_entry(capacity));
        let first = last.recent.first().filter(|_| is_same_size);
        let left_out = first.map_or(0, |(first, _)| first.saturating_sub(1));
        Self { left_out, conversation: Conversation::after(last), ..Self::default() }
    }

    pub fn is_new(&self) -> bool {
        self.pinned.is_empty()
    }

    /// Reads what is new, backwards and only as far as `capacity` bytes go.
    fn catch_up(
        &mut self,
        seat: &dyn Seat,
        status: &Status,
        capacity: usize,
    ) -> Result<(), Problem> {
        if self.retrying != status.retrying {
            let caching = std::mem::take(&mut self.caching);
            *self = Self { retrying: status.retrying, caching, ..Self::default() };
        }
        let head = status.retrying.map_or(status.head, |seq| status.first_version(seq) - 1);
        if self.is_new() {
            self.pinned.extend(seat.entry(1)?.map(|it| with_texts(seat, it)).transpose()?);
            (self.cursor, self.left_out) = (1, self.left_out.clamp(1, head));
        }
        // A summary stands in for all that came before it.
        let summarized = status.summary.filter(|seq| *seq <= head).map_or(0, |seq| seq - 1);
        let after = self.cursor.max(summarized).max(self.left_out);
        let (mut new, mut through, mut bytes) = (VecDeque::new(), head, 0);
        while through > after && bytes <= capacity {
            let range = Query::range(after + 1, through).with_passes(true);
            let page =
                seat.read(&Query { last: Some(usize::MAX), max_bytes: 64 << 10, ..range })?;
            through =
                page.entries.first().filter(|_| page.more).map_or(after, |first| first.seq - 1);
            let mut attached = 0;
            for entry in page.entries.into_iter().rev() {
                // A page is measured without its attachments, which may be far larger.
                if attached > capacity {
                    through = entry.seq;
                    break;
                }
                let entry = with_texts(seat, entry)?;
                let size = size(&entry, longest_entry(capacity));
                attached += if entry.attachments.is_empty() { 0 } else { size };
                bytes += self::size(&entry, capacity);
                new.push_front(entry);
            }
        }
        let unread = if through > after { through } else { summarized };
        self.recent.retain(|entry| entry.seq <= after && entry.seq > unread);
        self.recent.append(&mut new);
        self.left_out = self.left_out.max(unread);
        self.cursor = status.blind_since.unwrap_or(head);
        if status.retrying.is_some() {
            self.prepare_retry(seat, status, head + 1)?;
        }
        self.drop_replaced();
        self.pin(seat, status, capacity)
    }

    /// Hides what a blind round hid from the turn of entry `first`, and adds the later corrections.
    fn prepare_retry(
        &mut self,
        seat: &dyn Seat,
        status: &Status,
        first: u64,
    ) -> Result<(), Problem> {
        if seat.entry(first)?.is_some_and(|entry| entry.derived.blind) {
            let began = self
                .recent
                .iter()
                .rposition(|entry| entry.derived.stage.is_some() || entry.kind() == Kind::Poll);
            let began = began.map_or(0, |place| self.recent[place].seq);
            self.recent.retain(|entry| entry.seq <= began || !entry.derived.blind);
        }
        let mut corrections = Vec::new();
        self.recent.retain(|entry| {
            let latest = status.latest_version(entry.seq);
            corrections.extend(Some(latest).filter(|latest| *latest > first));
            latest == entry.seq
        });
        corrections.sort_unstable();
        corrections.dedup();
        for seq in corrections {
            self.recent.extend(seat.entry(seq)?);
        }
        Ok(())
    }

    /// The request for a retry goes too, unless it lists the files of a turn that it stopped.
    fn drop_replaced(&mut self) {
        let replaced: HashSet<_> = self.recent.iter().flat_map(|it| it.derived.replaces).collect();
        let is_request = |entry: &Entry| entry.kind() == Kind::Retry && !entry.work.has_files();
        self.recent.retain(|entry| !replaced.contains(&entry.seq) && !is_request(entry));
    }

    /// Fetches the summary, and as many of the latest decisions as could ever fit.
    fn pin(&mut self, seat: &dyn Seat, status: &Status, capacity: usize) -> Result<(), Problem> {
        let wanted = status.summary.iter().chain(status.decisions.iter().rev());
        let (mut pinned, mut bytes) = (Vec::new(), 0);
        for seq in wanted.filter(|seq| **seq <= self.left_out) {
            let known = self.pinned.iter().find(|entry| entry.seq == *seq).cloned();
            let Some(entry) = known.map_or_else(|| seat.entry(*seq), |entry| Ok(Some(entry)))?
            else {
                continue;
            };
            bytes += size(&entry, capacity / 4);
            if bytes > capacity / 2 && !pinned.is_empty() {
                break;
            }
            pinned.push(entry);
        }
        pinned.sort_by_key(|entry| entry.seq);
        self.pinned.truncate(1);
        self.pinned.append(&mut pinned);
        self.fetch_cited(seat, status, capacity)
    }

    /// Fetches the old entries that `recent` cites, for the newest message first, as far as they fit.
    fn fetch_cited(
        &mut self,
        seat: &dyn Seat,
        status: &Status,
        capacity: usize,
    ) -> Result<(), Problem> {
        let longest = longest_entry(capacity);
        let fixed = self.pinned.iter().chain(self.recent.back()).map(|it| size(it, longest)).sum();
        let mut room = (capacity / 4 * 3).saturating_sub(fixed).min(capacity / 2 + 4 * TAG_BYTES);
        let known = std::mem::take(&mut self.cited).into_iter();
        let mut known: HashMap<_, _> = known.map(|(_, entry)| (entry.seq, entry)).collect();
        // A summary is there to stand in for the entries that it names.
        let citing = self.recent.iter().rev().filter(|it| !it.derived.summary);
        let citations = citing.flat_map(|it| cited(&it.body).into_iter().map(|seq| (it.seq, seq)));
        for (by, seq) in citations {
            // Only a message that was written after a replacement can mean the old version.
            let is_outdated = status.replacement_of(seq).is_some_and(|new| new >= by);
            let seq = if is_outdated { status.latest_version(seq) } else { seq };
            let is_missing = seq <= self.left_out || status.replacement_of(seq).is_some();
            if !is_missing || self.pinned.iter().any(|entry| entry.seq == seq) {
                continue;
            }
            if let Some((first, _)) = self.cited.iter_mut().find(|(_, entry)| entry.seq == seq) {
                *first = by;
            } else if let Some(entry) =
                known.remove(&seq).map_or_else(|| seat.entry(seq), |it| Ok(Some(it)))?
            {
                let Some(left) = room.checked_sub(size(&entry, longest)) else { break };
                room = left;
                self.cited.push((by, entry));
            }
        }
        self.cited.sort_by_key(|(by, entry)| (*by, entry.seq));
        Ok(())
    }

    /// The last entry that the briefing has no room for, if no summary stands in for it.
    pub fn left_out(&self, status: &Status) -> Option<u64> {
        Some(self.left_out).filter(|seq| *seq > status.summary.unwrap_or(1))
    }

    /// This turn's briefing as one text, of at most about `capacity` bytes.
    pub fn brief(
        &mut self,
        seat: &dyn Seat,
        status: &Status,
        persona: &Persona,
        ask: &Ask,
        capacity: usize,
    ) -> Result<Outline, Problem> {
        self.catch_up(seat, status, capacity)?;
        let roles = self.pinned.first().map_or(&[][..], |opening| opening.details.roles());
        let instructions = wording::instructions(status, persona, roles);
        let cue = wording::cue(status, persona, ask);
        let room = capacity.saturating_sub(instructions.len() + cue.len()).max(SMALLEST_TRANSCRIPT);

        let cues = self.conversation.bytes;
        let is_whole = self.left_out <= 1 && self.size(usize::MAX) + cues <= room;
        let longest = if is_whole { usize::MAX } else { longest_entry(capacity) };
        if self.size(longest) + cues > room {
            self.conversation = Conversation::default();
            // Decisions that leave the window come back pinned, so it may take a second go.
            while self.drop_oldest(room / 4 * 3, longest) {
                self.pin(seat, status, capacity)?;
            }
        }

        let pinned: Vec<_> = self.pinned.iter().map(|entry| entry.seq).collect();
        Ok(Outline {
            room: status.room.clone(),
            seat: persona.name.clone(),
            instructions,
            gap: (self.left_out > 1).then(|| wording::gap(status, self.left_out, &pinned)),
            pinned,
            recent: stretches(self.recent.iter()),
            cited: self.cited.iter().map(|(by, entry)| (*by, entry.seq)).collect(),
            longest: (!is_whole).then_some(longest),
            media: Vec::new(),
            cue,
            earlier_cues: None,
        })
    }

    /// Gives `outline` its images and PDFs, if the agent `takes_media`, and says in its cue which
    /// are missing. Returns the names of what the entries after `seen` attach and it does not show
    /// whole.
    pub fn add_media(
        &mut self,
        seat: &dyn Seat,
        outline: &mut Outline,
        takes_media: bool,
        seen: u64,
    ) -> Result<Vec<String>, Problem> {
        let shown = || self.entries().filter(|entry| outline.names(entry.seq));
        let wanted = if takes_media { attachments::choose(shown()) } else { Vec::new() };
        self.media = attachments::load(seat, &wanted, std::mem::take(&mut self.media))?;
        let sent: Vec<_> = self.media.iter().map(|media| (media.entry, media.number)).collect();

        let (mut missing, mut unseen) = (Vec::new(), Vec::new());
        for entry in self.entries().filter(|entry| outline.names(entry.seq)) {
            let names = attachments::left_out(entry, &sent);
            if entry.seq > seen {
                unseen.extend(attachments::cut_texts(entry, outline.longest).chain(names.clone()));
            }
            missing.extend(names);
        }
        outline.cue.insert_str(0, &wording::not_shown(&missing));
        outline.media = sent;
        Ok(unseen)
    }

    /// The same briefing for a model, as the sequel of the last one that this gave.
    pub fn as_conversation(&mut self, text: &Outline) -> Outline {
        self.conversation.next(text, self.recent.make_contiguous())
    }

    /// Whether that conversation began as the one before it.
    pub fn is_sequel(&self) -> bool {
        self.conversation.is_sequel
    }

    /// Writes out one of this turn's outlines.
    pub fn fill(&self, outline: &Outline) -> Value {
        conversation::fill(outline, self.with_cited(), &self.media)
    }

    /// Oldest first.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.pinned.iter().chain(&self.recent)
    }

    /// All that the seat may read after entry `seq`, unless some of that is left out.
    pub fn after_entry(&self, seq: u64) -> Option<impl Iterator<Item = &Entry>> {
        (self.left_out <= seq).then(|| self.recent.iter().filter(move |entry| entry.seq > seq))
    }

    /// Until it is down to `room` bytes, or to the latest entry. False if it already was.
    fn drop_oldest(&mut self, room: usize, longest: usize) -> bool {
        let (mut excess, count) = (self.size(longest).saturating_sub(room), self.recent.len());
        while excess > 0
            && self.recent.len() > 1
            && let Some(entry) = self.recent.pop_front()
        {
            excess = excess.saturating_sub(size(&entry, longest));
            self.left_out = entry.seq;
        }
        self.recent.len() < count
    }

    fn size(&self, longest: usize) -> usize {
        self.with_cited().map(|entry| size(entry, longest)).sum()
    }

    fn with_cited(&self) -> impl Iterator<Item = &Entry> {
        self.entries().chain(self.cited.iter().map(|(_, entry)| entry))
    }
}

fn longest_entry(capacity: usize) -> usize {
    capacity.max(SMALLEST_TRANSCRIPT) / 4
}

fn size(entry: &Entry, longest: usize) -> usize {
    let Entry { details, derived, .. } = entry;
    let sentences = usize::from(entry.kind() != Kind::Message)
        + usize::from(derived.tally.is_some() || derived.stage.is_some())
        + usize::from(!entry.work.changed.is_empty())
        + entry.attachments.len()
        + details.roles().len();
    // A pass is not shown, but must count for something, or a window of passes would never fill.
    let sentences = if entry.is_visible() { sentences } else { 0 };
    let reason = details.reason().map_or(0, str::len);
    TAG_BYTES
        + sentences * SENTENCE_BYTES
        + reason
        + (entry.body.len() + attachments::media_size(entry)).min(longest)
}
