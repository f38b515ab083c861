//! The list of events around the cursor. Only the rows in view are read.

use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use regex::Regex;
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};

use super::Scene;
use crate::figures::grouped;
use crate::replay::feed::{Indexed, Matches};
use crate::replay::index::{Index, Seq, through};
use crate::replay::source::Row;
use crate::{fit, pane};

#[derive(Default)]
pub struct Events {
    top: usize,
    inside: Rect,
    shown: Vec<Seq>,
    /// The widest time, sender and kind so far, so that the columns stand still.
    widths: [usize; 3],
}

impl Events {
    pub fn page(&self) -> isize {
        self.inside.height.max(2) as isize - 1
    }

    pub fn seq_at(&self, at: Position) -> Option<Seq> {
        self.shown.get(usize::from(at.y.checked_sub(self.inside.y)?)).copied()
    }

    fn widen_columns(&mut self, rows: &[Row], index: &Index) {
        let names = index.shape.nodes.iter().map(|node| fit::width(&node.name) + 2);
        self.widths[1] = names.chain([self.widths[1]]).max().unwrap_or(0);
        self.widths[2] = self.widths[2].max(8);
        for row in rows {
            let cells = [&row.time, &row.who, &row.kind].map(|text| fit::width(text));
            self.widths = std::array::from_fn(|at| self.widths[at].max(cells[at]));
        }
    }

    /// `parting` is marked as the event at which two runs part.
    pub fn draw(
        &mut self,
        frame: &mut Frame,
        area: Rect,
        focused: bool,
        parting: Option<Seq>,
        scene: &mut Scene,
    ) {
        let Scene { indexed, cursor, theme, .. } = scene;
        let last = indexed.source.index().last();

        let title = if scene.heading.is_room { "Entries" } else { "Events" };
        self.inside = pane::framed(frame, area, title, sought(indexed, theme), focused, theme);

        let (rows, height) = (indexed.rows(), usize::from(self.inside.height));
        let here = through(rows, *cursor).saturating_sub(1);
        let around = height / 3;
        self.top = pane::keep_in_view(self.top, here + around, height);
        self.top = self.top.min(here.saturating_sub(around)).min(rows.len().saturating_sub(height));
        self.shown = rows.iter().skip(self.top).take(height).copied().collect();
        let own = Some(indexed.source.row_of(*cursor)).filter(|row| self.shown.contains(row));
        let chosen = own.or(rows.get(here).copied().filter(|seq| seq <= cursor));
        pane::list_scrollbar(frame, self.inside, self.top, rows.len(), theme);
        if rows.is_empty() && indexed.filter.as_ref().is_some_and(|filter| filter.scanned >= last) {
            frame.render_widget(
                theme.span(Role::Faint, "Nothing matches. Esc shows all."),
                self.inside,
            );
        }

        let rows: Vec<Row> =
            self.shown.iter().map(|seq| indexed.source.row(*seq, *cursor)).collect();
        let width = usize::from(self.inside.width);
        self.widen_columns(&rows, indexed.source.index());

        let digits = last.max(1).ilog10() as usize + 2;
        let words =
            [&indexed.search, &indexed.filter].into_iter().flatten().flat_map(|it| &it.wanted);
        let words: Vec<&Regex> = words.collect();
        for ((place, seq), row) in self.inside.rows().zip(&self.shown).zip(rows) {
            let (seq, index) = (*seq, indexed.source.index());
            let role = match () {
                _ if index.troubles.binary_search(&seq).is_ok() => Role::StateFailed,
                _ if index.decisions.binary_search(&seq).is_ok() => Role::EventDecision,
                _ => Role::EventKind,
            };
            let mark = match () {
                _ if chosen == Some(seq) => theme.span(Role::Accent, "▸"),
                _ if parting == Some(seq) => theme.span(Role::Warning, "≠"),
                _ => Span::raw(" "),
            };
            let mut spans = vec![theme.span(Role::EntryDetail, format!("{seq:>digits$} "))];
            if width >= 60 {
                spans.push(
                    theme.span(Role::EntryDetail, format!(" {:>1$}  ", row.time, self.widths[0])),
                );
            }
            let who = row.node.map_or(theme.style(Role::Muted), |node| theme.author(node));
            let (sender, kind) =
                (self.widths[1].min(width / 4 + 2), self.widths[2].min(width / 6 + 3));
            spans.extend(fit::column(
                Span::styled(escape_line(&row.who).into_owned(), who),
                sender + 1,
            ));
            spans.extend(fit::column(theme.span(role, escape_line(&row.kind)), kind + 1));
            spans.extend(text(&row, width.saturating_sub(fit::line_width(&spans)), &words, theme));
            if seq > *cursor {
                let is_plain = |span: &&mut Span| span.style != theme.style(Role::Match);
                spans
                    .iter_mut()
                    .filter(is_plain)
                    .for_each(|span| span.style = theme.style(Role::Faint));
            }
            spans.insert(0, mark);
            let style = if own == Some(seq) { theme.style(Role::Selection) } else { Style::new() };
            // The mark takes the pane's padding.
            let place = Rect { x: place.x.saturating_sub(1), width: place.width + 2, ..place };
            frame.render_widget(Line::from(spans).style(style), place.intersection(area));
        }
    }
}

/// The filter and the search, each with how much it has found.
fn sought(indexed: &Indexed, theme: &Theme) -> Vec<Span<'static>> {
    let last = indexed.source.index().last();
    let noted = |label: &str, matches: &Matches| {
        let more = if matches.scanned < last { "…" } else { "" };
        let count = grouped(matches.rows.len() as u64);
        [
            theme.span(Role::Muted, label),
            theme.span(Role::Accent, escape_line(&matches.typed)),
            theme.span(Role::Muted, format!(" ({count}{more})")),
        ]
    };
    let mut aside = Vec::from_iter(indexed.filter.iter().flat_map(|filter| noted("only ", filter)));
    let label = if aside.is_empty() { "find " } else { " · find " };
    aside.extend(indexed.search.iter().flat_map(|search| noted(label, search)));
    aside
}

fn text(row: &Row, width: usize, words: &[&Regex], theme: &Theme) -> Vec<Span<'static>> {
    let text = escape_line(&row.text);
    if row.is_streaming {
        let excess = (fit::width(&text) + 1).saturating_sub(width);
        let hidden = fit::prefix(&text, if excess > 0 { excess + 2 } else { 0 }).len();
        let shown = format!("{}{}", if hidden > 0 { "…" } else { "" }, &text[hidden..]);
        return vec![theme.span(Role::Text, shown), theme.span(Role::Accent, "▌")];
    }
    let found =
        words.iter().filter_map(|word| word.find(&text)).map(|it| (it.start(), it.end())).min();
    let (start, end) = found.unwrap_or_default();
    let pieces = [
        (Role::Text, &text[..start]),
        (Role::Match, &text[start..end]),
        (Role::Text, &text[end..]),
    ];
    fit::cut(pieces.map(|(role, piece)| theme.span(role, piece)).to_vec(), width).spans
}
