//! Lists a space's runs and the bundled records, with the graph of the chosen one.
//!
//! The runs of a blind round are kept outside the store until it is revealed, so none is listed.

use std::time::{Duration, Instant};

use chrono::{DateTime, Local, Utc};
use crossterm::event::{MouseButton, MouseEventKind};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};

use substrate_bus::{Record, Store, Summary};
use substrate_kernel::Problem;
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};
use substrate_turns::Space;

use super::LiveGraph;

use super::run::status_role;

use crate::app::{Cx, Input, Layer, Offer, Outcome};
use crate::commands::commands;
use crate::dialogs::{Item, Picker, Prompt};
use crate::figures::{grouped, spell};
use crate::{Host, fit, pane};

const BETWEEN_LISTINGS: Duration = Duration::from_secs(1);

commands! {
    pub enum Browse in "runs", "Run browser" {
        Open { name: "open", keys: "enter", hint: "replay", about: "Replay the run" }
        Up { name: "up", keys: "up k", hint: "move", about: "Up", key_only: true }
        Down { name: "down", keys: "down j", hint: "move", about: "Down", key_only: true }
        Filter { name: "filter", takes: "[WORDS]", keys: "/", hint: "filter", about: "List only the runs with these words" }
        Diff { name: "diff", keys: "d", hint: "diff", about: "Show the run beside another" }
        Back { name: "back", keys: "esc q", hint: "back", about: "Leave the filter, and then the browser" }
        PageUp { name: "page-up", keys: "pageup", about: "A page up", key_only: true }
        PageDown { name: "page-down", keys: "pagedown", about: "A page down", key_only: true }
        First { name: "first", keys: "home g", about: "The first run", key_only: true }
        Last { name: "last", keys: "end G", about: "The last run", key_only: true }
    }
}

#[derive(Clone)]
struct Listed {
    record: Record,
    summary: Summary,
    is_bundled: bool,
}

impl Listed {
    /// Its name, id, status, start, length, events and tokens.
    fn cells(&self) -> [String; 7] {
        let Summary { run, topology, status, started, updated, events, usage, .. } = &self.summary;
        let local =
            |time: &DateTime<Utc>| time.with_timezone(&Local).format("%b %d %H:%M").to_string();
        let length = started.zip(*updated).and_then(|(first, last)| (last - first).to_std().ok());
        [
            escape_line(topology).into(),
            escape_line(run).into(),
            status.to_string(),
            if self.is_bundled {
                "bundled".into()
            } else {
                started.as_ref().map(local).unwrap_or_default()
            },
            length.map(spell).unwrap_or_default(),
            grouped(*events),
            if usage.total() > 0 { grouped(usage.total()) } else { String::new() },
        ]
    }
}

/// The store's runs, newest first, and then the bundled ones.
fn list(store: Option<&Store>, host: &dyn Host) -> Result<Vec<Listed>, Problem> {
    let own = store.map(Store::list).transpose()?.into_iter().flatten();
    let own = own.map(|summary| Listed {
        record: Record::at(&summary.record),
        summary,
        is_bundled: false,
    });
    let bundled = host.bundled_records().into_iter();
    let bundled = bundled.map(|record| Listed {
        summary: Summary::of(&record, ""),
        record,
        is_bundled: true,
    });
    Ok(own.chain(bundled).collect())
}

/// Asks for a run to show beside `record`, among those of its space.
pub fn pick_other(record: &Record, cx: &mut Cx) {
    let space = record.path().ancestors().find(|folder| folder.ends_with(".substrate"));
    let (host, record) = (cx.host.clone(), record.clone());
    let here = || Space::find(&host.folder()).ok().map(|space| Store::new(space.path()));
    let store = space.map(Store::new).or_else(here);
    let list = move || list(store.as_ref(), &*host);
    cx.spawn(list, |runs, cx| offer_others(record, &runs?, cx));
}

fn offer_others(record: Record, runs: &[Listed], cx: &mut Cx) -> Outcome {
    let header = record.header()?;
    let mut others: Vec<&Listed> = runs.iter().filter(|it| it.record != record).collect();
    others.sort_by_key(|it| it.summary.topology != header.topology.name);
    let items = others.into_iter().map(|run| {
        let [name, id, status, started, ..] = run.cells();
        Item::new(run.record.clone(), name).detail(format!("{id}  {status}")).aside(started)
    });
    cx.open(Picker::new("Compare with", items, |other, _, cx| {
        super::open_diff(record, other, Default::default(), cx)
    }));
    Ok(())
}

#[derive(Default)]
pub struct Browser {
    store: Option<Store>,
    runs: Vec<Listed>,
    /// When to list again; `None` while a listing is under way.
    due: Option<Instant>,
    filter: String,
    /// Indices into `runs`.
    shown: Vec<usize>,
    chosen: usize,
    top: usize,
    list: Rect,
    preview: Option<LiveGraph>,
}

impl Browser {
    pub fn new(store: Option<Store>) -> Self {
        Self { store, due: Some(Instant::now()), ..Self::default() }
    }

    fn chosen(&self) -> Option<&Listed> {
        self.shown.get(self.chosen).map(|run| &self.runs[*run])
    }

    /// Changes the list, and keeps the chosen run chosen.
    fn change(&mut self, change: impl FnOnce(&mut Self)) {
        let chosen = self.chosen().map(|run| run.record.clone());
        change(self);
        let words: Vec<String> = self.filter.split_whitespace().map(str::to_lowercase).collect();
        let has_words = |run: &usize| {
            let holds = |text: String| words.iter().all(|word| text.contains(word));
            words.is_empty() || holds(self.runs[*run].cells()[..4].join(" ").to_lowercase())
        };
        self.shown = (0..self.runs.len()).filter(has_words).collect();
        let place =
            self.shown.iter().position(|run| Some(&self.runs[*run].record) == chosen.as_ref());
        self.chosen = place.unwrap_or(0);
    }

    /// Lists again now and then, but only while some run has not ended.
    fn keep_listing(&mut self, cx: &mut Cx) {
        let Some(due) = self.due else { return };
        if due > Instant::now() {
            return cx.wake_in(due.saturating_duration_since(Instant::now()));
        }
        self.due = None;
        let (store, host, began) = (self.store.clone(), cx.host.clone(), Instant::now());
        cx.spawn(
            move || list(store.as_ref(), &*host),
            move |runs, cx| {
                let runs = runs?;
                cx.with::<Self>(move |browser, _| {
                    let is_moving = runs
                        .iter()
                        .any(|run| run.record.path().is_file() && !run.summary.status.has_ended());
                    browser.due = is_moving
                        .then(|| Instant::now() + BETWEEN_LISTINGS.max(20 * began.elapsed()));
                    browser.change(|browser| browser.runs = runs);
                    Ok(())
                });
                Ok(())
            },
        );
    }

    fn go(&mut self, by: isize) {
        self.chosen = self.chosen.saturating_add_signed(by).min(self.shown.len().saturating_sub(1));
    }

    fn draw_list(&mut self, frame: &mut Frame, area: Rect, theme: &Theme) {
        let aside =
            (!self.filter.is_empty()).then(|| theme.span(Role::Accent, escape_line(&self.filter)));
        let title = format!("Runs ({})", grouped(self.shown.len() as u64));
        let inside = pane::framed(frame, area, &title, Vec::from_iter(aside), true, theme);
        let [heads, list] =
            Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(inside);
        let (width, height) = (usize::from(inside.width), usize::from(list.height));
        let row = |mark: &str, cells: [String; 7], roles: [Role; 3]| {
            let [name, id, status, started, length, events, tokens] = cells;
            let mut left = vec![theme.span(Role::Accent, mark)];
            left.extend(fit::column(theme.span(roles[0], name), (width / 4).clamp(12, 30) - 2));
            left.push(theme.span(roles[1], format!("{:<9}", fit::prefix(&id, 8))));
            left.push(theme.span(roles[2], format!("{status:<10}")));
            left.push(theme.span(roles[1], started));
            let right = (width >= 70)
                .then(|| theme.span(roles[1], format!("{length:>7}{events:>9}{tokens:>8}")));
            fit::spread(left, Vec::from_iter(right), width)
        };
        let names = ["topology", "run", "status", "started", "took", "events", "tokens"];
        frame.render_widget(row("  ", names.map(String::from), [Role::Faint; 3]), heads);
        (self.list, self.top) = (list, pane::keep_in_view(self.top, self.chosen, height));
        for (place, (at, run)) in list.rows().zip(self.shown.iter().enumerate().skip(self.top)) {
            let run = &self.runs[*run];
            let roles = [Role::Text, Role::Muted, status_role(run.summary.status)];
            let line = row(if at == self.chosen { "▸ " } else { "  " }, run.cells(), roles);
            frame.render_widget(
                if at == self.chosen { line.style(theme.style(Role::Selection)) } else { line },
                place,
            );
        }
        pane::list_scrollbar(frame, list, self.top, self.shown.len(), theme);
    }

    fn draw_preview(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        let Some(Listed { record, summary, .. }) = self.chosen().cloned() else { return };
        self.preview.take_if(|preview| *preview.record() != record);
        let preview = self.preview.get_or_insert_with(|| LiveGraph::new(record));
        preview.refresh(cx);
        let theme = &cx.theme;
        let maker = summary.made_by.iter().map(|maker| theme.span(Role::Muted, escape_line(maker)));
        let inside = pane::framed(frame, area, &summary.topology, maker.collect(), false, theme);
        let about =
            Some(preview.about()).filter(|about| !about.is_empty()).unwrap_or(summary.reason);
        let about = fit::paragraph(Role::Text, &about, inside.width.max(1).into(), theme);
        let [words, graph] =
            Layout::vertical([Constraint::Length(about.len().min(2) as u16), Constraint::Fill(1)])
                .areas(inside);
        pane::rows(frame, words, &about);
        let graph = graph.outer(Margin::new(1, 0)).intersection(area);
        preview.height(graph.width, graph.height);
        preview.draw(frame, graph, theme);
    }
}

impl Layer for Browser {
    type Action = Browse;

    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        self.keep_listing(cx);
        let below = if area.height >= 16 { area.height * 9 / 20 } else { 0 };
        let [list, preview] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(below)]).areas(area);
        self.draw_list(frame, list, &cx.theme);
        self.draw_preview(frame, preview, cx);
    }

    fn run(&mut self, action: Browse, typed: &str, cx: &mut Cx) -> Outcome {
        let page = self.list.height.max(2) as isize - 1;
        match (action, self.chosen().map(|run| run.record.clone())) {
            (Browse::Open, Some(record)) => {
                // The list is drawn, and so made again, only once that screen has closed.
                (self.preview, self.due) = (None, Some(Instant::now()));
                return super::open_run(record, cx);
            }
            (Browse::Diff, Some(record)) => return offer_others(record, &self.runs, cx),
            (Browse::Open | Browse::Diff, None) => {}
            (Browse::Up, _) => self.go(-1),
            (Browse::Down, _) => self.go(1),
            (Browse::PageUp, _) => self.go(-page),
            (Browse::PageDown, _) => self.go(page),
            (Browse::First, _) => self.go(isize::MIN),
            (Browse::Last, _) => self.go(isize::MAX),
            (Browse::Filter, _) if !typed.is_empty() => self.change(|it| it.filter = typed.into()),
            (Browse::Filter, _) => {
                let prompt =
                    Prompt::new("Filter", "Words of a name, an id or a status", |typed, cx| {
                        let typed = typed.to_owned();
                        cx.with::<Self>(|browser, _| {
                            browser.change(|it| it.filter = typed);
                            Ok(())
                        });
                        Ok(())
                    });
                cx.open(prompt.filled(&self.filter));
            }
            (Browse::Back, _) if self.filter.is_empty() => cx.close(),
            (Browse::Back, _) => self.change(|it| it.filter.clear()),
        }
        Ok(())
    }

    fn offer(&self, action: Browse) -> Offer {
        Offer::Hinted
            .when(self.chosen().is_some() || !matches!(action, Browse::Open | Browse::Diff))
    }

    fn input(&mut self, input: Input, cx: &mut Cx) -> Outcome {
        let Input::Mouse(mouse) = input else { return Ok(()) };
        let row = pane::row_at(self.list, self.top, Position::new(mouse.column, mouse.row));
        let row = row.filter(|row| *row < self.shown.len());
        match mouse.kind {
            MouseEventKind::ScrollUp => self.go(-1),
            MouseEventKind::ScrollDown => self.go(1),
            MouseEventKind::Down(MouseButton::Left) if row == Some(self.chosen) => {
                return self.run(Browse::Open, "", cx);
            }
            MouseEventKind::Down(MouseButton::Left) => self.chosen = row.unwrap_or(self.chosen),
            _ => {}
        }
        Ok(())
    }
}
