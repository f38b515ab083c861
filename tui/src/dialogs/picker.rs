//! A list to choose from, narrowed by typing.

use std::cmp::Reverse;

use crossterm::event::{MouseButton, MouseEventKind};
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use ratatui::text::{Line, Span};
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};

use super::Dialog;
use crate::app::{Cx, Input, Layer, Offer, Outcome};
use crate::editor::Editor;
use crate::session::leading_choice;
use crate::{fit, pane};

pub struct Item<T> {
    pub value: T,
    label: String,
    /// Set if words may be typed after it: how much of the label is its name.
    name_bytes: Option<usize>,
    detail: String,
    aside: String,
}

impl<T> Item<T> {
    pub fn new(value: T, label: impl AsRef<str>) -> Self {
        let label = escape_line(label.as_ref()).into_owned();
        Self { value, label, name_bytes: None, detail: String::new(), aside: String::new() }
    }

    /// Lets words be typed after it. `argument`, such as `[NAME]`, is shown after the label.
    pub fn taking(self, argument: &str) -> Self {
        let label = format!("{} {argument}", self.label).trim_end().to_owned();
        Self { name_bytes: Some(self.label.len()), label, ..self }
    }

    /// Shown in a second column.
    pub fn detail(self, detail: impl AsRef<str>) -> Self {
        Self { detail: escape_line(detail.as_ref()).into_owned(), ..self }
    }

    /// Shown at the right edge.
    pub fn aside(self, aside: impl AsRef<str>) -> Self {
        Self { aside: escape_line(aside.as_ref()).into_owned(), ..self }
    }

    /// One row of a list whose labels take `column` cells. `marked` is picked out of the detail.
    pub fn row(
        &self,
        chosen: bool,
        (column, width): (usize, usize),
        marked: &str,
        theme: &Theme,
    ) -> Line<'static> {
        let label = theme.span(if chosen { Role::Strong } else { Role::Text }, &self.label);
        let mut left = vec![theme.span(Role::Accent, if chosen { "▸ " } else { "  " })];
        left.extend(fit::column(label, column));
        left.push(Span::raw("  "));
        let detail = &self.detail;
        let found = detail.to_ascii_lowercase().find(&marked.to_ascii_lowercase());
        let (start, end) = found.map_or((0, 0), |start| (start, start + marked.len()));
        left.push(theme.span(Role::Muted, &detail[..start]));
        left.push(theme.span(Role::Match, &detail[start..end]));
        left.push(theme.span(Role::Muted, &detail[end..]));
        let row = fit::spread(left, vec![theme.span(Role::Accent, &self.aside)], width);
        if chosen { row.style(theme.style(Role::Selection)) } else { row }
    }

    /// The cells to give to the labels of `items`, in a list `width` wide.
    pub fn column(items: &[Self], width: usize) -> usize {
        let widest = items.iter().map(|item| fit::width(&item.label)).max().unwrap_or(0);
        let has_details = items.iter().any(|item| !item.detail.is_empty());
        widest.min(if has_details { width * 2 / 5 } else { width.saturating_sub(4) })
    }
}

type OnPick<T> = Box<dyn FnOnce(T, &str, &mut Cx) -> Outcome>;
type OnMove<T> = Box<dyn Fn(Option<&T>, &mut Cx)>;
type OnQuery = Box<dyn FnMut(&str, &mut Cx)>;

pub struct Picker<T> {
    title: String,
    items: Vec<Item<T>>,
    /// Indices into `items`, best match first.
    shown: Vec<usize>,
    chosen: usize,
    top: usize,
    query: Editor,
    list: Rect,
    on_pick: Option<OnPick<T>>,
    on_move: Option<OnMove<T>>,
    on_query: Option<OnQuery>,
    /// The items are for an earlier query.
    is_waiting: bool,
    /// Shown beside the query.
    pub note: String,
}

impl<T: 'static> Picker<T> {
    /// `on_pick` also gets the words that were typed after an item that is `taking` some.
    pub fn new(
        title: impl Into<String>,
        items: impl IntoIterator<Item = Item<T>>,
        on_pick: impl FnOnce(T, &str, &mut Cx) -> Outcome + 'static,
    ) -> Self {
        let mut picker = Self {
            title: title.into(),
            items: Vec::new(),
            shown: Vec::new(),
            chosen: 0,
            top: 0,
            query: Editor::field(""),
            list: Rect::ZERO,
            on_pick: Some(Box::new(on_pick)),
            on_move: None,
            on_query: None,
            is_waiting: false,
            note: String::new(),
        };
        picker.set_items(items);
        picker
    }

    pub fn starting_at(self, chosen: usize) -> Self {
        Self { chosen, ..self }
    }

    /// `on_move` gets each item that the user comes to, and `None` if the user cancels.
    pub fn previewing(self, on_move: impl Fn(Option<&T>, &mut Cx) + 'static) -> Self {
        Self { on_move: Some(Box::new(on_move)), ..self }
    }

    /// Leaves the matching to `on_query`, which answers with `set_items`.
    pub fn searching(self, query: &str, on_query: impl FnMut(&str, &mut Cx) + 'static) -> Self {
        Self {
            query: Editor::field(query),
            on_query: Some(Box::new(on_query)),
            is_waiting: true,
            ..self
        }
    }

    pub fn query(&self) -> &str {
        self.query.text().trim()
    }

    pub fn set_items(&mut self, items: impl IntoIterator<Item = Item<T>>) {
        self.items = items.into_iter().collect();
        self.is_waiting = false;
        self.narrow();
    }

    /// Says that better items are on their way.
    pub fn await_items(&mut self) {
        self.is_waiting = true;
    }

    /// The item that the query starts with, and the rest of the query.
    fn named(&self) -> Option<(usize, &str)> {
        let names =
            self.items.iter().map(|it| &it.label[..it.name_bytes.unwrap_or(it.label.len())]);
        leading_choice(self.query().trim_start_matches('/'), names)
            .filter(|(index, rest)| rest.is_empty() || self.items[*index].name_bytes.is_some())
    }

    fn narrow(&mut self) {
        (self.chosen, self.top) = (0, 0);
        let query = self.query().trim_start_matches('/');
        if self.on_query.is_some() || query.is_empty() {
            return self.shown = (0..self.items.len()).collect();
        }
        let pattern = |kind| Pattern::new(query, CaseMatching::Ignore, Normalization::Smart, kind);
        let (fuzzy, words) = (pattern(AtomKind::Fuzzy), pattern(AtomKind::Substring));
        let (mut matcher, mut letters) = (Matcher::default(), Vec::new());
        let mut score = |pattern: &Pattern, text: &str| {
            pattern.score(Utf32Str::new(text, &mut letters), &mut matcher)
        };
        let named = self.named().map(|(index, _)| index);
        let scores = self.items.iter().enumerate().map(|(index, item)| {
            let in_label = score(&fuzzy, &item.label);
            let in_row = score(&words, &format!("{} {}", item.label, item.detail));
            (Reverse((named == Some(index), in_label, in_row)), index)
        });
        let mut ranked: Vec<_> =
            scores.filter(|(score, _)| score.0 != (false, None, None)).collect();
        ranked.sort();
        self.shown = ranked.into_iter().map(|(_, index)| index).collect();
    }

    fn go_to(&mut self, row: usize, cx: &mut Cx) {
        self.chosen = row.min(self.shown.len().saturating_sub(1));
        if let (Some(on_move), Some(index)) = (&self.on_move, self.shown.get(self.chosen)) {
            on_move(Some(&self.items[*index].value), cx);
        }
    }

    fn pick(&mut self, cx: &mut Cx) -> Outcome {
        let Some(&index) = self.shown.get(self.chosen) else { return Ok(()) };
        let rest = self
            .named()
            .filter(|(named, _)| *named == index)
            .map_or("", |(_, rest)| rest)
            .to_owned();
        cx.close();
        let value = self.items.swap_remove(index).value;
        self.on_pick.take().map_or(Ok(()), |on_pick| on_pick(value, &rest, cx))
    }
}

impl<T: 'static> Layer for Picker<T> {
    type Action = Dialog;
    const IS_DIALOG: bool = true;

    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        let theme = &cx.theme;
        let is_search = self.on_query.is_some();
        let is_wide = is_search || self.items.iter().any(|item| item.detail.len() > 40);
        let rows = if is_search { usize::MAX } else { self.items.len().max(1) };
        let height = rows.min(usize::from(area.height * 2 / 3).max(4)) as u16;
        let size = (if is_wide { 92 } else { 58 }, height + 2);
        let open = if self.on_move.is_some() { pane::dialog_over_view } else { pane::dialog };
        let inside = open(frame, area, &self.title, size, theme);
        let heights = [Constraint::Length(1), Constraint::Length(1), Constraint::Fill(1)];
        let [query, rule, list] = Layout::vertical(heights).areas(inside);
        let widths = [
            Constraint::Length(2),
            Constraint::Fill(1),
            Constraint::Length(fit::width(&self.note) as u16),
        ];
        let [mark, query, note] = Layout::horizontal(widths).areas(query);
        frame.render_widget(theme.span(Role::Faint, &self.note), note);
        frame.render_widget(theme.span(Role::Accent, "›"), mark);
        let cursor = self.query.draw(
            frame,
            query,
            if is_search { "Type to search" } else { "Type to narrow" },
            theme,
        );
        frame.render_widget(theme.span(Role::Border, "─".repeat(rule.width.into())), rule);
        if !cx.is_covered() {
            frame.set_cursor_position(cursor);
        }

        self.list = list;
        self.top = pane::keep_in_view(self.top, self.chosen, list.height.into());
        let widths = (Item::column(&self.items, list.width.into()), list.width.into());
        let shown = self.shown.iter().enumerate().skip(self.top);
        for (place, (row, index)) in list.rows().zip(shown) {
            frame.render_widget(
                self.items[*index].row(row == self.chosen, widths, self.query(), theme),
                place,
            );
        }
        if self.shown.is_empty() && !self.query().is_empty() {
            let why = if self.is_waiting { "  Searching…" } else { "  Nothing matches." };
            frame.render_widget(theme.span(Role::Faint, why), list);
        }
        pane::list_scrollbar(frame, list, self.top, self.shown.len(), theme);
    }

    fn offer(&self, action: Dialog) -> Offer {
        use Dialog::*;
        Offer::Hinted.when(matches!(action, Accept | Up | Down | PageUp | PageDown | Cancel))
    }

    fn is_typing(&self) -> bool {
        true
    }

    fn run(&mut self, action: Dialog, _: &str, cx: &mut Cx) -> Outcome {
        let (count, page) = (self.shown.len(), usize::from(self.list.height));
        match action {
            Dialog::Accept => return self.pick(cx),
            Dialog::Up => self.go_to(pane::cycle(self.chosen, -1, count), cx),
            Dialog::Down => self.go_to(pane::cycle(self.chosen, 1, count), cx),
            Dialog::PageUp => self.go_to(self.chosen.saturating_sub(page), cx),
            Dialog::PageDown => self.go_to(self.chosen + page, cx),
            _ => {
                cx.close();
                self.on_move.iter().for_each(|on_move| on_move(None, cx));
            }
        }
        Ok(())
    }

    fn input(&mut self, input: Input, cx: &mut Cx) -> Outcome {
        if let Input::Mouse(mouse) = input {
            let row = pane::row_at(self.list, self.top, Position::new(mouse.column, mouse.row));
            match mouse.kind {
                MouseEventKind::ScrollUp => self.go_to(self.chosen.saturating_sub(1), cx),
                MouseEventKind::ScrollDown => self.go_to(self.chosen + 1, cx),
                MouseEventKind::Down(MouseButton::Left)
                    if let Some(row) = row.filter(|row| *row < self.shown.len()) =>
                {
                    self.chosen = row;
                    return self.pick(cx);
                }
                _ => {}
            }
        }
        if self.query.input(&input, &cx.keymap) {
            self.narrow();
            self.go_to(0, cx);
            if let Some(on_query) = &mut self.on_query {
                self.is_waiting = true;
                on_query(self.query.text().trim(), cx);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn among_items_with_one_label_a_word_of_the_detail_decides() {
        let items = ["708e", "e74c"].map(|run| Item::new((), "panel").detail(run));
        let mut picker = Picker::new("Compare with", items, |_, _, _| Ok(()));
        picker.query.set_text("panel e74");
        picker.narrow();
        assert_eq!(picker.shown, [1]);
    }
}
