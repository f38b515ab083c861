//! Folding. An entry is either folded or unfolded as a whole: its long body, and whatever else went
//! through `Look::fold`.

use ratatui::text::{Line, Span};
use substrate_themes::Role;
use substrate_turns::Entry;

use super::look::{Block, Folding, Look};
use crate::fit;
use crate::markdown::Sections;

/// A body of more rows than this is folded.
const LONG_BODY: usize = 30;
/// The same for an agent's answer that the reader has yet to respond to, and so means to read.
const LONG_ANSWER: usize = 80;
/// The end stays in view too, since a question often follows a paste, and a conclusion an argument.
const KEPT_ROWS: (usize, usize) = (10, 4);

const FOLDED: &str = "▸ ";
const UNFOLDED: &str = "▾ ";

/// Whether a click on this row folds or unfolds its entry.
pub(super) fn is_handle(row: &Line) -> bool {
    row.spans.first().is_some_and(|span| [FOLDED, UNFOLDED].contains(&&*span.content))
}

impl Look<'_> {
    /// One row with `summary`, and under it the `inside` if the reader has unfolded the entry.
    pub fn fold(
        &mut self,
        summary: Vec<Span<'static>>,
        inside: impl FnOnce(&mut Self) -> Vec<Line<'static>>,
    ) -> Vec<Line<'static>> {
        let is_open = self.folding == Folding::Unfolded;
        let sign = self.theme.span(Role::Accent, if is_open { UNFOLDED } else { FOLDED });
        let mut rows = vec![fit::cut([vec![sign], summary].concat(), self.width)];
        if is_open {
            rows.extend(inside(self));
        }
        rows
    }

    /// An entry that another has replaced, while it is folded.
    pub(super) fn replaced(&mut self, entry: &Entry, by: u64) -> Block {
        let Entry { seq, author, .. } = entry;
        let summary = vec![
            self.theme.span(Role::Faint, format!("{author} #{seq}, replaced by #{by}")),
            self.theme.span(Role::Faint, format!("  /unfold {seq}")),
        ];
        let rows = [vec![Line::default()], self.fold(summary, |_| Vec::new())].concat();
        Block { rows, ..Block::default() }
    }

    /// One section of the body. A folded entry has only its first, which then stands for them all.
    pub(super) fn body(
        &mut self,
        entry: &Entry,
        sections: &Sections,
        index: usize,
    ) -> Vec<Line<'static>> {
        let render =
            |index| self.highlighter.render(&entry.body, (sections, index), self.width, self.theme);
        let (mut rows, last) = (render(index), sections.all.len() - 1);
        let longest = match self.folding {
            Folding::Unfolded => return rows,
            Folding::Unread if entry.work.run.is_some() => LONG_ANSWER,
            Folding::Unread | Folding::Folded => LONG_BODY,
        };
        if last == 0 && rows.len() <= longest {
            return rows;
        }
        let (first, closing) = KEPT_ROWS;
        let (hidden, mut end) = match last {
            0 => (format!("{} more lines", rows.len() - first - closing), rows.split_off(first)),
            _ => (format!("the rest of {} KB", entry.body.len() / 1000), render(last)),
        };
        let summary = vec![
            self.theme.span(Role::Muted, hidden),
            self.theme.span(Role::HintKey, format!("  /unfold {}", entry.seq)),
        ];
        rows.truncate(first);
        rows.extend(self.fold(summary, |_| Vec::new()));
        rows.extend(end.drain(end.len().saturating_sub(closing)..));
        rows
    }
}
