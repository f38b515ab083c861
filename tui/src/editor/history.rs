//! Undo and redo. Each step holds only what changed.

use std::ops::Range;

#[derive(Default)]
pub(super) struct History {
    done: Vec<Change>,
    undone: Vec<Change>,
    version: u64,
}

struct Change {
    at: usize,
    removed: String,
    inserted: String,
}

impl History {
    /// Grows with every change to the text.
    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn apply(&mut self, text: &mut String, range: Range<usize>, inserted: &str) {
        if &text[range.clone()] == inserted {
            return;
        }
        let (at, removed) = (range.start, text[range.clone()].to_owned());
        text.replace_range(range, inserted);
        self.version += 1;
        self.undone.clear();
        let is_typed = removed.is_empty() && inserted.chars().count() == 1;
        let goes_on_with_word = |last: &Change| {
            last.removed.is_empty()
                && last.at + last.inserted.len() == at
                && !last.inserted.ends_with(char::is_whitespace)
        };
        match self.done.last_mut() {
            Some(last) if is_typed && goes_on_with_word(last) => last.inserted.push_str(inserted),
            _ => self.done.push(Change { at, removed, inserted: inserted.to_owned() }),
        }
    }

    /// Returns where the cursor belongs.
    pub fn undo(&mut self, text: &mut String) -> Option<usize> {
        self.version += 1;
        Self::reverse(&mut self.done, &mut self.undone, text)
    }

    pub fn redo(&mut self, text: &mut String) -> Option<usize> {
        self.version += 1;
        Self::reverse(&mut self.undone, &mut self.done, text)
    }

    fn reverse(from: &mut Vec<Change>, to: &mut Vec<Change>, text: &mut String) -> Option<usize> {
        let Change { at, removed, inserted } = from.pop()?;
        text.replace_range(at..at + inserted.len(), &removed);
        let cursor = at + removed.len();
        to.push(Change { at, removed: inserted, inserted: removed });
        Some(cursor)
    }
}
