//! Blanking texts in the copies that a fork makes of entries.

use regex::Regex;
use serde_json::Value;
use substrate_kernel::Problem;
use substrate_rooms::{AttachmentFile, AttachmentId, EntryFile, MAX_BODY_BYTES, Name, Room};

use crate::storage::attachments;
use crate::wording::refusal::list;
use crate::{Entry, MediaType, State, file_problem};

const BLANK: &str = "[redacted]";
/// Fields that hold nobody's words. A text that is in one by chance is left there.
const NOT_WORDS: [&str; 8] =
    ["kind", "at", "forked", "hash", "sha256", "order", "media_type", "changes"];

/// The texts to blank.
pub struct Redaction(Regex);

/// What a redaction found in a room.
#[derive(Debug, Default)]
pub struct Redacted {
    pub places: u64,
    /// The seats whose agents took a turn once the text was in the room.
    pub sent_to: Vec<Name>,
    pub has_media: bool,
}

impl Redaction {
    /// Each text is taken literally, but for blank space at its ends.
    pub fn new(texts: &[String]) -> Result<Self, Problem> {
        let mut texts: Vec<_> =
            texts.iter().map(|text| substrate_text::unix_line_ends(text.trim())).collect();
        if texts.iter().any(|text| text.is_empty()) {
            let hint = "Give the secret itself, as it stands in the room.";
            return Err(Problem::usage("empty_text", "The text to blank is empty.", hint));
        }
        // Of two that begin alike, the longer one is blanked.
        texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
        let pattern = texts.iter().map(|text| regex::escape(text)).collect::<Vec<_>>().join("|");
        Regex::new(&pattern).map(Self).map_err(|_| {
            Problem::usage("too_large", "The text to blank is too long.", "Blank it in parts.")
        })
    }

    /// Returns how many places were blanked.
    pub(crate) fn apply(&self, file: &mut EntryFile, attached: &mut [AttachmentFile]) -> u64 {
        // Its record has the whole prompt, and all that the tools read.
        file.fields.shift_remove("run");
        let in_files: u64 = attached.iter_mut().map(|it| self.blank_attachment(it, file)).sum();
        let in_fields = file.fields.iter_mut().map(|(key, value)| self.blank_field(key, value));
        in_files + in_fields.sum::<u64>() + self.blank(&mut file.body)
    }

    /// The entry names the file by its hash, so that changes too. Images and PDFs stay as they are.
    fn blank_attachment(&self, file: &mut AttachmentFile, entry: &mut EntryFile) -> u64 {
        let text = str::from_utf8(&file.content).ok();
        let is_text = file.id.extension == MediaType::Text.extension();
        let Some(mut text) = text.filter(|_| is_text).map(str::to_owned) else { return 0 };
        let places = self.blank(&mut text);
        let id = AttachmentId::of(text.as_bytes(), file.id.extension);
        let named = entry.fields.get_mut("attachments").and_then(Value::as_array_mut);
        for about in named.into_iter().flatten().filter(|it| it["sha256"] == file.id.sha256) {
            about["sha256"] = id.sha256.clone().into();
            about["bytes"] = text.len().into();
            about["lines"] = text.lines().count().into();
        }
        *file = AttachmentFile { id, content: text.into_bytes() };
        places
    }

    fn blank_field(&self, key: &str, value: &mut Value) -> u64 {
        match value {
            Value::String(text) if !NOT_WORDS.contains(&key) => self.blank(text),
            Value::Array(items) => items.iter_mut().map(|it| self.blank_field(key, it)).sum(),
            Value::Object(fields) if key != "origin" => {
                fields.iter_mut().map(|(key, it)| self.blank_field(key, it)).sum()
            }
            _ => 0,
        }
    }

    fn blank(&self, text: &mut String) -> u64 {
        let places = self.0.find_iter(text).count() as u64;
        if places > 0 {
            *text = self.0.replace_all(text, regex::NoExpand(BLANK)).into_owned();
        }
        places
    }

    /// Tries it on the entries up to `last`, and fails unless the copy would be a sound room.
    pub(crate) fn rehearse(&self, room: &Room, last: u64) -> Result<Redacted, Problem> {
        let (mut found, mut state) = (Redacted::default(), None::<State>);
        for file in room.entries(1, last) {
            let mut file = file.map_err(file_problem)?;
            let (seq, was_driven) = (file.seq(), file.fields.contains_key("run"));
            let mut attached = attachments::of_entry(room, &file);
            found.places += self.apply(&mut file, &mut attached);
            let mut entry = Entry::from_file(room, file).map_err(|_| needed(seq))?;
            found.has_media |= entry.attachments.iter().any(|it| !it.media_type.is_text());
            if was_driven && found.places > 0 {
                let stopped = entry.derived.stopped.iter().map(|it| it.seat.clone());
                let author = entry.kind().is_answer().then(|| entry.author.clone());
                for seat in stopped.chain(author) {
                    if !found.sent_to.contains(&seat) {
                        found.sent_to.push(seat);
                    }
                }
            }
            if entry.body.len() > MAX_BODY_BYTES {
                let message = format!("With its blanks, entry {seq} would be over 1 MiB.");
                return Err(Problem::usage("too_large", message, "Blank a longer text."));
            }
            match &mut state {
                Some(state) => state.step(&mut entry).map_err(|_| needed(seq))?,
                None => state = Some(State::open(&entry).map_err(|_| needed(seq))?),
            }
        }
        if found.places == 0 {
            let message = format!("That text is nowhere in `{}`. No room was made.", room.name());
            let hint = "Give it as it stands in the room, in the same letter case.";
            return Err(Problem::usage("no_match", message, hint));
        }
        Ok(found)
    }
}

fn needed(seq: u64) -> Problem {
    let message = format!("That text is part of a name or a poll's option in entry {seq}.");
    Problem::usage("cannot_redact", message, "Those must stay apart. Give more of the secret.")
}

impl Redacted {
    /// Where the text may still be, a sentence each. `original` is the room that was copied.
    pub fn warnings(&self, original: &Name, is_in_git: bool) -> Vec<String> {
        let git = format!(
            "If {original} was ever committed, git's history and every clone still hold the text."
        );
        let providers = match self.sent_to.is_empty() {
            true => "Whoever has read it, and any agent's provider, may have kept it.".to_owned(),
            false => format!(
                "It was sent to {}, and a model's provider may keep what it is sent.",
                list(&self.sent_to)
            ),
        };
        let revoke = "If it is a key or a password, revoke it.".to_owned();
        let media = self.has_media.then(|| "Images and PDFs were copied as they are.".to_owned());
        media.into_iter().chain(is_in_git.then_some(git)).chain([providers, revoke]).collect()
    }
}
