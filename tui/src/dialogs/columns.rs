//! Several texts to compare: side by side where there is room, and otherwise in tabs. Each one's
//! summary stays in view either way.

use crossterm::event::{MouseButton, MouseEventKind};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Position, Rect};
use ratatui::text::Line;
use substrate_kernel::Problem;
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};

use crate::app::{Cx, Input, Layer, Offer, Outcome};
use crate::commands::commands;
use crate::{fit, pane};

/// Below this width there are always tabs.
const WIDE: u16 = 100;
const NARROWEST_COLUMN: u16 = 32;
const SUMMARY_ROWS: usize = 3;

commands! {
    pub enum Compare in "columns", "Answers side by side" {
        Previous { name: "previous", keys: "left shift+tab h", hint: "switch", about: "The one before", key_only: true }
        Next { name: "next", keys: "right tab l", hint: "switch", about: "The next one", key_only: true }
        Up { name: "up", keys: "up k", hint: "scroll", about: "Scroll up", key_only: true }
        Down { name: "down", keys: "down j", hint: "scroll", about: "Scroll down", key_only: true }
        PageUp { name: "page-up", keys: "pageup", about: "A page up", key_only: true }
        PageDown { name: "page-down", keys: "pagedown space", about: "A page down", key_only: true }
        Top { name: "top", keys: "home g", about: "To the start", key_only: true }
        Bottom { name: "bottom", keys: "end G", about: "To the end, and follow", key_only: true }
        Review { name: "diff", keys: "d enter", hint: "diff", about: "Open its patch, to read or comment on it", key_only: true }
        Adopt { name: "adopt", keys: "A", hint: "adopt", about: "Apply its patch to your files", key_only: true }
        Copy { name: "copy", keys: "c y", hint: "copy", about: "Copy its text", key_only: true }
        Close { name: "close", keys: "esc q ctrl+c", hint: "close", about: "Back to the room", key_only: true }
    }
}

type Rows = Vec<Line<'static>>;

pub struct Column {
    pub title: String,
    /// A word or two beside the title, such as `answering…`.
    pub state: String,
    /// What it comes to, such as a conclusion.
    pub summary: (Role, String),
    pub text: String,
    /// Gives the text's rows for a width.
    pub lay_out: fn(&str, usize, &Theme) -> Rows,
    /// Its text is still coming, so its end is shown until the user scrolls.
    pub is_growing: bool,
}

/// All that is shown.
#[derive(Default)]
pub struct Comparison {
    pub title: String,
    /// A line below the title, such as the result.
    pub note: String,
    pub columns: Vec<Column>,
    /// For each column of an attempt, the entry that has its patch.
    pub patches: Vec<Option<u64>>,
}

#[derive(Clone, Copy)]
pub enum OnPatch {
    Review,
    Adopt,
}

type Source = Box<dyn FnMut(&mut Cx) -> Result<Comparison, Problem>>;

#[derive(Default)]
struct Scroll {
    /// The text and the width that `rows` are for.
    laid_out: (String, u16),
    rows: Rows,
    /// `None` until the user scrolls.
    chosen_top: Option<usize>,
    top: usize,
    area: Rect,
}

pub struct Columns {
    source: Source,
    shown: Comparison,
    scrolls: Vec<Scroll>,
    chosen: usize,
    /// The first column in view, and the first tab.
    first: (usize, usize),
    tabs: Rect,
    on_patch: Option<fn(OnPatch, u64, &mut Cx)>,
}

impl Columns {
    /// `source` is asked at each refresh.
    pub fn new(source: impl FnMut(&mut Cx) -> Result<Comparison, Problem> + 'static) -> Self {
        let (shown, scrolls, chosen, first, tabs) = Default::default();
        Self { source: Box::new(source), shown, scrolls, chosen, first, tabs, on_patch: None }
    }

    pub fn with_patches(self, on_patch: fn(OnPatch, u64, &mut Cx)) -> Self {
        Self { on_patch: Some(on_patch), ..self }
    }

    fn chosen_patch(&self) -> Option<u64> {
        self.on_patch.and(*self.shown.patches.get(self.chosen)?)
    }

    fn use_patch(&self, wanted: OnPatch, cx: &mut Cx) {
        if let Some((on_patch, seq)) = self.on_patch.zip(self.chosen_patch()) {
            on_patch(wanted, seq, cx);
        }
    }

    fn scroll(&mut self, index: usize, by: isize) {
        if let Some(scroll) = self.scrolls.get_mut(index) {
            scroll.top = scroll.top.saturating_add_signed(by);
            scroll.chosen_top = Some(scroll.top);
        }
    }

    /// One row for each, with its summary.
    fn draw_tabs(&mut self, frame: &mut Frame, theme: &Theme) {
        let (columns, area) = (&self.shown.columns, self.tabs);
        let widest = columns.iter().map(|it| fit::width(&it.title)).max().unwrap_or(0).min(24);
        self.first.1 = pane::keep_in_view(self.first.1, self.chosen, area.height.into());
        let row = |(index, column): (usize, &Column)| {
            let is_chosen = index == self.chosen;
            let title = if is_chosen { Role::Selection } else { Role::Strong };
            let mut spans = vec![theme.span(Role::Accent, if is_chosen { " ▸ " } else { "   " })];
            spans.extend(fit::column(theme.span(title, escape_line(&column.title)), widest));
            spans.push(
                theme.span(column.summary.0, format!("  {}", escape_line(&column.summary.1))),
            );
            fit::cut(spans, area.width.into())
        };
        let rows: Rows = columns.iter().enumerate().skip(self.first.1).map(row).collect();
        pane::rows(frame, area, &rows);
    }

    /// `summary_rows` is zero where the tabs show the summary whole.
    fn draw_column(&mut self, frame: &mut Frame, index: usize, summary_rows: u16, theme: &Theme) {
        let (column, scroll) = (&self.shown.columns[index], &mut self.scrolls[index]);
        let state = Some(&column.state).filter(|it| !it.is_empty());
        let state = Vec::from_iter(state.map(|it| theme.span(Role::EntryDetail, escape_line(it))));
        let inside =
            pane::framed(frame, scroll.area, &column.title, state, index == self.chosen, theme);
        let rule = Length(summary_rows.min(1));
        let [summary, rule, body] =
            Layout::vertical([Length(summary_rows), rule, Fill(1)]).areas(inside);
        pane::rows(frame, summary, &summary_of(column, inside.width, theme));
        pane::rows(frame, rule, [&theme.span(Role::Rule, "─".repeat(rule.width.into())).into()]);

        if (&scroll.laid_out.0, scroll.laid_out.1) != (&column.text, body.width) {
            scroll.rows = (column.lay_out)(&column.text, body.width.into(), theme);
            scroll.laid_out = (column.text.clone(), body.width);
        }
        let last_top = scroll.rows.len().saturating_sub(body.height.into());
        let natural = if column.is_growing { last_top } else { 0 };
        scroll.top = scroll.chosen_top.unwrap_or(natural).min(last_top);
        pane::rows(frame, body, &scroll.rows[scroll.top..]);
        pane::list_scrollbar(frame, body, scroll.top, scroll.rows.len(), theme);
    }
}

fn summary_of(column: &Column, width: u16, theme: &Theme) -> Rows {
    let (width, (role, text)) = (usize::from(width), &column.summary);
    let most = fit::cut(
        theme.span(*role, escape_line(text)),
        (width * SUMMARY_ROWS).saturating_sub(width / 2),
    );
    fit::wrap(most.spans, width).into_iter().take(SUMMARY_ROWS).collect()
}

impl Layer for Columns {
    type Action = Compare;

    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        let (theme, count) = (&cx.theme, self.shown.columns.len());
        let fitting =
            if area.width < WIDE { 1 } else { usize::from(area.width / NARROWEST_COLUMN) };
        let in_view = fitting.min(count);
        let tabs = if in_view < count { count.min((area.height / 3).into()) as u16 } else { 0 };
        let lines = [(Role::Strong, &self.shown.title), (Role::Muted, &self.shown.note)];
        let line = |(role, text): (Role, &String)| {
            fit::cut(theme.span(role, format!(" {}", escape_line(text))), area.width.into())
        };
        let (heading, body);
        [heading, self.tabs, body] =
            Layout::vertical([Length(2), Length(tabs), Fill(1)]).areas(area);
        pane::rows(frame, heading, &lines.map(line));
        self.draw_tabs(frame, theme);

        self.first.0 = pane::keep_in_view(self.first.0, self.chosen, in_view).min(count - in_view);
        let places = Layout::horizontal(vec![Fill(1); in_view]).split(body);
        let shown = self.first.0..self.first.0 + in_view;
        let rows = |(index, place): (usize, &Rect)| {
            summary_of(&self.shown.columns[index], place.width.saturating_sub(4), theme).len()
        };
        let summary_rows = shown.clone().zip(&*places).map(rows).max().unwrap_or(0) as u16;
        let summary_rows =
            if tabs > 0 && in_view == 1 && summary_rows == 1 { 0 } else { summary_rows };
        self.scrolls.iter_mut().for_each(|scroll| scroll.area = Rect::ZERO);
        for (index, place) in shown.zip(&*places) {
            self.scrolls[index].area = *place;
            self.draw_column(frame, index, summary_rows, theme);
        }
    }

    fn run(&mut self, action: Compare, _: &str, cx: &mut Cx) -> Outcome {
        let (chosen, count) = (self.chosen, self.shown.columns.len());
        let height = self.scrolls.get(chosen).map_or(0, |scroll| scroll.area.height);
        let page = height.saturating_sub(SUMMARY_ROWS as u16 + 4).max(1) as isize;
        match action {
            Compare::Previous => self.chosen = pane::cycle(chosen, -1, count),
            Compare::Next => self.chosen = pane::cycle(chosen, 1, count),
            Compare::Up => self.scroll(chosen, -1),
            Compare::Down => self.scroll(chosen, 1),
            Compare::PageUp => self.scroll(chosen, -page),
            Compare::PageDown => self.scroll(chosen, page),
            Compare::Top => self.scroll(chosen, isize::MIN),
            Compare::Bottom => self.scroll(chosen, isize::MAX),
            Compare::Copy => self
                .shown
                .columns
                .get(chosen)
                .into_iter()
                .for_each(|it| cx.copy("the column", &it.text)),
            Compare::Review => self.use_patch(OnPatch::Review, cx),
            Compare::Adopt => self.use_patch(OnPatch::Adopt, cx),
            Compare::Close => cx.close(),
        }
        Ok(())
    }

    fn offer(&self, action: Compare) -> Offer {
        match action {
            Compare::Previous | Compare::Next => Offer::Hinted.when(self.shown.columns.len() > 1),
            Compare::Review | Compare::Adopt => Offer::Hinted.when(self.chosen_patch().is_some()),
            _ => Offer::Hinted,
        }
    }

    fn input(&mut self, input: Input, _: &mut Cx) -> Outcome {
        let Input::Mouse(mouse) = input else { return Ok(()) };
        let at = Position::new(mouse.column, mouse.row);
        let under = self.scrolls.iter().position(|scroll| scroll.area.contains(at));
        match mouse.kind {
            MouseEventKind::ScrollUp => self.scroll(under.unwrap_or(self.chosen), -3),
            MouseEventKind::ScrollDown => self.scroll(under.unwrap_or(self.chosen), 3),
            MouseEventKind::Down(MouseButton::Left) => {
                let tab =
                    pane::row_at(self.tabs, self.first.1, at).filter(|it| *it < self.scrolls.len());
                self.chosen = tab.or(under).unwrap_or(self.chosen);
            }
            _ => {}
        }
        Ok(())
    }

    fn refresh(&mut self, cx: &mut Cx) -> Outcome {
        self.shown = (self.source)(cx)?;
        self.scrolls.resize_with(self.shown.columns.len(), Scroll::default);
        self.chosen = self.chosen.min(self.scrolls.len().saturating_sub(1));
        Ok(())
    }
}
