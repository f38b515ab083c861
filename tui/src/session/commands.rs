//! The commands that write no entry, as far as they are the same on the screen and in plain mode.

use std::fs::{File, Permissions};
use std::io::{BufWriter, Write};
use std::ops::ControlFlow;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use substrate_kernel::Problem;
use substrate_turns::export::{self, Format};
use substrate_turns::{Entry, Found, Name, Query, Refusal, Search, Space, parse_name, transcript};

use super::typed::first_word;
use super::{Place, Session, entry_number};

/// More than anyone reads through before typing another letter.
const MAX_FOUND: usize = 200;
/// How much of its line is shown before a match, and after it.
const CONTEXT_BYTES: (usize, usize) = (24, 200);

impl Session {
    pub fn entry(&self, seq: u64) -> Result<Entry, Problem> {
        let missing = || self.in_our_words(self.status.refusal(&Refusal::NoSuchEntry(seq)));
        self.place.seat.entry(seq)?.ok_or_else(missing)
    }

    pub fn decisions(&self) -> Result<Vec<Entry>, Problem> {
        transcript(&*self.place.seat, Query::decisions(&self.status)).collect()
    }

    /// Returns a sentence that says what was done.
    pub fn toggle_hand(&mut self) -> Result<&'static str, Problem> {
        let raise = !self.presence_of(&self.me).is_some_and(|presence| presence.hand);
        self.place.seat.raise_hand(raise).map_err(|problem| self.in_our_words(problem))?;
        self.look();
        Ok(if raise { "Your hand is up." } else { "Your hand is down." })
    }

    /// A fork that can be made on another thread, and gives its name. `argument` is that name, and
    /// perhaps the entry to copy up to.
    pub fn forker(
        &self,
        argument: &str,
        chosen: Option<u64>,
    ) -> Result<impl FnOnce() -> Result<Name, Problem> + Send + use<>, Problem> {
        let (name, at) = first_word(argument);
        let (name, at) =
            (parse_name(name)?, if at.is_empty() { chosen } else { Some(entry_number(at)?) });
        at.map(|seq| self.entry(seq)).transpose()?;
        let (space, room, me) = (self.space()?.clone(), self.status.room.clone(), self.me.clone());
        Ok(move || space.fork(room.as_str(), &name, at, Some(me)).map(|_| name))
    }

    /// An export that can run on another thread, and says where it went. It never replaces a file.
    pub fn exporter(
        &self,
        file: &str,
        folder: &Path,
    ) -> Result<impl FnOnce() -> Result<String, Problem> + Send + use<>, Problem> {
        let named = if file.contains('.') {
            file.to_owned()
        } else {
            format!("{}.{}", self.status.room, if file.is_empty() { "html" } else { file })
        };
        let format = match named.rsplit('.').next().unwrap_or_default().to_lowercase().as_str() {
            "html" | "htm" => Format::Html,
            "md" => Format::Md,
            "jsonl" => Format::Jsonl,
            _ => {
                return Err(Problem::usage(
                    "bad_format",
                    format!("`{file}` names no format."),
                    "End the file's name with .html, .md or .jsonl.",
                ));
            }
        };
        let home = named.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        let (seat, path) = (self.place.seat.clone(), home.unwrap_or_else(|| folder.join(&named)));
        Ok(move || {
            let failed = |error| {
                Problem::failed(
                    "export",
                    format!("{named} could not be written: {error}."),
                    "Give another name, as in `/export notes.html`.",
                )
            };
            // Through a temporary file, so that half an export never passes for a whole one.
            let folder = path.parent().unwrap_or(&path);
            let file = tempfile::Builder::new()
                .permissions(Permissions::from_mode(0o666))
                .tempfile_in(folder)
                .map_err(failed)?;
            let mut out = BufWriter::new(file.as_file());
            for part in export::parts(&*seat, format, &|_| Ok(None))? {
                out.write_all(part?.as_bytes()).map_err(failed)?;
            }
            out.into_inner().map_err(Into::into).and_then(File::sync_all).map_err(failed)?;
            file.persist_noclobber(&path).map_err(|error| failed(error.error))?;
            Ok(format!("Saved as {named}."))
        })
    }

    /// A search that can run on another thread. It gives this room's matches first.
    pub fn searcher(&self) -> impl Fn(&str) -> Result<Vec<Found>, Problem> + Clone + Send + use<> {
        let (place, room, reader) = (self.place.clone(), self.status.room.clone(), self.me.clone());
        move |text: &str| search(&place, &room, &reader, text)
    }
}

/// Says so when there are more than were gathered.
pub fn how_many(matches: &[Found]) -> String {
    format!("{}{}", if matches.len() < MAX_FOUND { "" } else { "the first " }, matches.len())
}

/// The part of a match's line that is worth a row.
pub fn excerpt(found: &Found) -> String {
    found.excerpt(CONTEXT_BYTES.0, CONTEXT_BYTES.1).concat()
}

fn search(place: &Place, first: &Name, reader: &Name, text: &str) -> Result<Vec<Found>, Problem> {
    let mut rooms = place.space.as_ref().map_or(Ok(vec![first.clone()]), Space::room_names)?;
    rooms.sort_by_key(|room| room != first);
    let (mut matches, mut outcome) = (Vec::new(), Ok(()));
    for room in rooms {
        let search = Search {
            text: text.into(),
            room: Some(room.to_string()),
            author: None,
            reader: Some(reader.clone()),
        };
        outcome = outcome.and((place.search)(&search, &mut |mut found| {
            found.entry.body = String::new();
            matches.push(found);
            if matches.len() < MAX_FOUND {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        }));
        if matches.len() >= MAX_FOUND {
            break;
        }
    }
    // A damaged room does not hide what the others hold.
    if matches.is_empty() { outcome.map(|()| matches) } else { Ok(matches) }
}
