//! Attachments in a briefing. A text becomes part of its entry, and is cut to fit as that is. Images
//! and PDFs go beside the words, the latest first for as long as there is room.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use substrate_kernel::{Class, Problem};
use substrate_turns::{Attachment, Entry, MAX_ATTACHED_BYTES, MAX_ATTACHMENTS, Name, Seat, Upload};

use crate::media::{MEDIA_BYTES, Media};

/// An entry, and a place among its attachments.
pub(crate) type Place = (u64, usize);

static CLOSING_TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)<(\s*/\s*attachment)").expect("the pattern is valid"));

/// What a record holds in place of a coding agent's or a command's files.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MediaList {
    pub room: Name,
    pub seat: Name,
    pub media: Vec<Place>,
}

/// The entry with its attached texts at the end of its body.
pub(crate) fn with_texts(seat: &dyn Seat, mut entry: Entry) -> Result<Entry, Problem> {
    for (about, number) in entry.attachments.iter().zip(1..) {
        if about.media_type.is_text() {
            let upload = read(seat, (entry.seq, number))?;
            let text = upload.as_ref().and_then(Upload::text).unwrap_or("[Its file is lost.]");
            let name = serde_json::Value::from(about.name.as_str());
            let text = CLOSING_TAG.replace_all(text.trim_end_matches('\n'), "&lt;$1");
            let gap = if entry.body.is_empty() { "" } else { "\n\n" };
            entry.body += &format!("{gap}<attachment name={name}>\n{text}\n</attachment>");
        }
    }
    Ok(entry)
}

/// `None` if its file is lost, which must not stop the room.
fn read(seat: &dyn Seat, (entry, number): Place) -> Result<Option<Upload>, Problem> {
    match seat.attachment(entry, number) {
        Err(problem) if problem.class == Class::Damaged => Ok(None),
        read => read.map(Some),
    }
}

/// `known` are those that were read for an earlier turn.
pub(crate) fn load(
    seat: &dyn Seat,
    places: &[Place],
    mut known: Vec<Media>,
) -> Result<Vec<Media>, Problem> {
    let mut all = Vec::new();
    for place @ (entry, number) in places {
        all.extend(match known.iter().position(|it| (it.entry, it.number) == *place) {
            Some(at) => Some(known.swap_remove(at)),
            None => read(seat, *place)?.map(|upload| Media::new(*entry, *number, &upload)),
        });
    }
    Ok(all)
}

fn media_of(entry: &Entry) -> impl Iterator<Item = (Place, &Attachment)> {
    let numbered = entry.attachments.iter().zip(1..);
    numbered
        .filter(|(it, _)| !it.media_type.is_text())
        .map(|(it, number)| ((entry.seq, number), it))
}

/// The names of its images and PDFs that are not among those `sent`.
pub(super) fn left_out(entry: &Entry, sent: &[Place]) -> Vec<String> {
    let media = media_of(entry).filter(|(place, _)| !sent.contains(place));
    media.map(|(_, about)| about.name.clone()).collect()
}

/// What a seat misses of an entry's texts, if its body may only be so long.
pub(super) fn cut_texts(entry: &Entry, longest: Option<usize>) -> impl Iterator<Item = String> {
    let is_cut = longest.is_some_and(|longest| entry.body.len() > longest);
    let cut = entry.attachments.iter().filter(move |it| is_cut && it.media_type.is_text());
    cut.map(|about| format!("all of {}", about.name))
}

/// As many of the latest as one entry may attach, oldest first.
pub(crate) fn choose<'a>(entries: impl DoubleEndedIterator<Item = &'a Entry>) -> Vec<Place> {
    let mut bytes = 0;
    let fits = |(_, about): &(Place, &Attachment)| {
        bytes = about.bytes.saturating_add(bytes);
        bytes <= MAX_ATTACHED_BYTES as u64
    };
    let latest = entries.rev().flat_map(media_of).take(MAX_ATTACHMENTS).take_while(fits);
    let mut places: Vec<_> = latest.map(|(place, _)| place).collect();
    places.sort_unstable();
    places
}

pub(super) fn media_size(entry: &Entry) -> usize {
    media_of(entry).count() * MEDIA_BYTES
}
