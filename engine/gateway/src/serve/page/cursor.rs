//! What a page has been shown. The page holds it, so the server remembers nothing about pages.

use serde::{Deserialize, Serialize};
use substrate_turns::{Details, Entry, Kind, Status};

#[derive(Default, Serialize, Deserialize)]
pub struct Cursor {
    /// The last entry shown, and its hash, which tells when git has put another history in place.
    pub last: u64,
    pub hash: String,
    /// The blind round that was under way, whose answers the page may lack.
    pub blind_since: Option<u64>,
    /// The digest of the room's state.
    pub seen: u64,
    pub lost_turn: Option<LostTurn>,
    /// The reader's last note. Its entry is above the agent's steps, and so often out of sight.
    pub note: Option<u64>,
    /// The page's address ends in its token, with no slash.
    pub is_bare: bool,
}

/// How the reader's last turn ended, if not with an answer.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum LostTurn {
    Passed,
    Skipped,
}

impl Cursor {
    pub fn decode(text: &str) -> Option<Self> {
        serde_json::from_slice(&hex::decode(text).ok()?).ok()
    }

    pub fn encode(&self) -> String {
        hex::encode(serde_json::to_vec(self).expect("a cursor is JSON"))
    }

    /// The entry after which the page lacks some.
    pub fn complete_through(&self, status: &Status) -> u64 {
        let revealed = self.blind_since.filter(|since| status.blind_since != Some(*since));
        revealed.map_or(self.last, |since| since.min(self.last))
    }

    pub fn advance(&mut self, status: &Status, entries: &[Entry]) {
        self.blind_since = status.blind_since;
        for entry in entries {
            let is_yours = status.you.as_ref() == Some(&entry.author);
            match &entry.details {
                Details::Skip { seat, .. } if seat.is_some() && *seat == status.you => {
                    self.lost_turn = Some(LostTurn::Skipped);
                }
                Details::Pass(_) if is_yours => self.lost_turn = Some(LostTurn::Passed),
                _ if is_yours && entry.kind().is_answer() => self.lost_turn = None,
                _ if is_yours && entry.kind() == Kind::Note => self.note = Some(entry.seq),
                _ => {}
            }
        }
        if let Some(last) = entries.last() {
            (self.last, self.hash) = (last.seq, last.hash.clone());
        }
    }
}
