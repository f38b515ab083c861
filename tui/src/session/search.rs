//! Searches every room of the space.

use std::ops::ControlFlow;

use substrate_kernel::Problem;
use substrate_turns::{Found, Name, Search, Space};

use super::{Place, Session};

/// More than anyone reads through before typing another letter.
const MAX_FOUND: usize = 200;
/// How much of its line is shown before a match, and after it.
const CONTEXT_BYTES: (usize, usize) = (24, 200);

impl Session {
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
