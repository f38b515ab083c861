//! Places the room's panes. As the terminal narrows, the side panes fold into the header.

use std::rc::Rc;
use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::text::Line;
use ratatui::widgets::Padding;
use substrate_text::harmless_line;
use substrate_themes::{Role, Theme};
use substrate_turns::{Activity, Phase, Time};

use super::transcript::tally_rows;
use super::{Focus, RoomScreen, floor, header, tail};
use crate::app::Cx;
use crate::visit::Action;
use crate::{fit, pane};

const SIDE_FROM: u16 = 100;
const ROOMS_FROM: u16 = 116;
/// Below this height the transcript has no frame.
const FRAMES_FROM: u16 = 11;

impl RoomScreen {
    pub(super) fn draw_panes(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        let theme = cx.theme.clone();
        let is_roomy = area.height >= FRAMES_FROM;
        let has_side = is_roomy && area.width >= SIDE_FROM;
        let has_rooms = is_roomy && area.width >= ROOMS_FROM && self.rooms.count() > 1;
        let mut head = vec![header::row(&self.visit, area.width.into(), &theme)];
        if is_roomy && !has_side {
            head.extend(self.folded_side(usize::from(area.width).saturating_sub(2), &theme));
        }
        let draft_rows =
            self.composer.height(area.width.saturating_sub(4), (area.height / 3).clamp(1, 12));
        let [top, middle, composer] =
            Layout::vertical([Length(head.len() as u16), Fill(1), Length(draft_rows + 2)])
                .areas(area);
        let rooms_width = if has_rooms { (area.width / 7).min(26) } else { 0 };
        let side_width = if has_side { (area.width * 3 / 10).min(52) } else { 0 };
        let [rooms, transcript, side] =
            Layout::horizontal([Length(rooms_width), Fill(1), Length(side_width)]).areas(middle);
        self.places = super::Places { rooms, composer };
        if !has_rooms && self.focus == Focus::Rooms {
            self.focus = Focus::Composer;
        }

        pane::rows(frame, top, &head);
        if has_rooms {
            self.rooms.draw(
                frame,
                rooms,
                &self.visit,
                self.focus == Focus::Rooms && !cx.is_covered(),
                &theme,
            );
        }
        if has_side {
            self.draw_side(frame, side, &theme);
        }
        self.draw_transcript(frame, transcript, is_roomy, cx);
        self.draw_composer(frame, composer, cx);
        self.draw_suggestions(frame, middle, cx);
        self.keep_clocks_going(cx);
    }

    /// Only a clock that is on screen wakes an idle room.
    fn keep_clocks_going(&self, cx: &mut Cx) {
        let status = &self.visit.status;
        if status.next_alarm().is_some()
            || matches!(self.visit.awaited(), Some(Activity::Writing { .. }))
        {
            let into_second = Time::now().since(status.turn_started).subsec_millis();
            cx.wake_in(Duration::from_millis((1005 - into_second).into()));
        }
    }

    fn folded_side(&mut self, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let mut rows = vec![floor::strip(&self.visit, &mut self.transcript.authors, width, theme)];
        rows.extend(self.pinned.last().map(|(_, text)| {
            fit::cut(
                vec![
                    theme.span(Role::EntryDecision, "◆ "),
                    theme.span(Role::Text, harmless_line(text)),
                ],
                width,
            )
        }));
        rows.iter_mut().for_each(|row| row.spans.insert(0, fit::spaces(1)));
        rows
    }

    fn draw_side(&mut self, frame: &mut Frame, mut area: Rect, theme: &Theme) {
        let (status, width) = (&self.visit.status, usize::from(area.width - 4));
        let most_seats = usize::from(area.height / 2).max(3);
        let mut panes = vec![(
            "Floor".to_owned(),
            floor::rows(&self.visit, &mut self.transcript.authors, (width, most_seats), theme),
        )];
        let wrap = |role, text: &str| fit::wrap(vec![theme.span(role, harmless_line(text))], width);
        match (&status.stage, &status.tally) {
            (Some(stage), _) if !stage.options.is_empty() => {
                let options = stage.options.iter().flat_map(|option| {
                    fit::hang(
                        theme.span(Role::Accent, "○ "),
                        vec![theme.span(Role::Muted, harmless_line(option))],
                        width,
                    )
                });
                panes.push((
                    "Poll".into(),
                    wrap(Role::Text, &stage.prompt).into_iter().chain(options).collect(),
                ));
            }
            (Some(stage), _) if !stage.prompt.is_empty() => {
                panes.push(("This round".into(), wrap(Role::Text, &stage.prompt)))
            }
            (_, Some(tally)) => {
                panes.push((
                    "Last poll".into(),
                    [wrap(Role::Text, &tally.question), tally_rows(tally, width, theme)].concat(),
                ));
            }
            _ => {}
        }
        if !self.pinned.is_empty() {
            let rows = self.pinned.iter().rev().flat_map(|(seq, text)| {
                let mut spans =
                    fit::cut(theme.span(Role::Text, harmless_line(text)), 3 * width).spans;
                spans.push(theme.span(Role::EntryDetail, format!(" #{seq}")));
                fit::hang(theme.span(Role::EntryDecision, "◆ "), spans, width)
            });
            panes.push((format!("Decisions · {}", status.decisions.len()), rows.collect()));
        }
        let count = panes.len();
        for (index, (title, rows)) in panes.into_iter().enumerate() {
            let still_to_come = 3 * (count - 1 - index) as u16;
            let wanted =
                if still_to_come == 0 { area.height } else { rows.len().min(200) as u16 + 2 };
            let height = wanted.min(area.height.saturating_sub(still_to_come).max(3));
            let [place, rest] = Layout::vertical([Length(height), Fill(1)]).areas(area);
            let block = pane::block(&title, false, theme).padding(Padding::horizontal(1));
            pane::rows(frame, block.inner(place), &rows);
            frame.render_widget(block, place);
            area = rest;
        }
    }

    fn draw_transcript(&mut self, frame: &mut Frame, area: Rect, has_frame: bool, cx: &mut Cx) {
        let theme = cx.theme.clone();
        let inside = if has_frame { area.inner(Margin::new(2, 1)) } else { area };
        self.transcript.fit(inside, &theme);
        let tail = tail::block(&self.visit, &mut self.transcript.look());
        self.transcript.set_tail(Rc::new(tail));
        let focused = self.focus == Focus::Transcript;
        let (start, end) = self.transcript.draw(frame, focused);
        if !has_frame {
            return;
        }
        let mut block = pane::block("Transcript", focused && !cx.is_covered(), &theme);
        if let Some((author, seq)) =
            self.transcript.entry_cut_off().map(|entry| (entry.author.clone(), entry.seq))
        {
            let label = vec![
                self.transcript.authors.name(&author, &theme),
                theme.span(Role::EntryDetail, format!(" #{seq} ↑")),
            ];
            block = block.title(pane::label(label).right_aligned());
        }
        if let Some(unseen) = self.transcript.unseen() {
            let key = if focused {
                cx.keymap.how_to(Action::Bottom)
            } else {
                cx.keymap.how_to(Action::Compose)
            };
            let news = match unseen {
                0 => theme.span(Role::Muted, "↓ latest"),
                _ => theme.span(Role::Badge, format!(" ↓ {unseen} new ")),
            };
            block = block.title_bottom(
                pane::label(vec![news, theme.span(Role::HintKey, format!(" {key}"))])
                    .right_aligned(),
            );
        }
        frame.render_widget(block, area);
        if self.transcript.unseen().is_some() || self.visit.status.status == Phase::Ended || focused
        {
            pane::scrollbar(
                frame,
                Rect { x: area.right().saturating_sub(1), width: 1, ..inside },
                start,
                end,
                &theme,
            );
        }
    }
}
