//! Places the room's panes. The side panes fold into the header when they have little to show, or the
//! terminal is narrow.

use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::text::Line;
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};
use substrate_turns::{Activity, Phase, Time};

use super::live::Live;
use super::{Focus, RoomScreen, floor, header, tail};
use crate::app::Cx;
use crate::session::Action;
use crate::{fit, pane};

const SIDE_FROM: u16 = 100;
const ROOMS_FROM: u16 = 116;
/// Below this height the transcript has no frame, and the composer only the top of one.
const FRAMES_FROM: u16 = 11;
const LIVE_FROM: u16 = 14;

impl RoomScreen {
    pub(super) fn draw_panes(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        let theme = cx.theme.clone();
        let is_roomy = area.height >= FRAMES_FROM;
        let side_width =
            if is_roomy && area.width >= SIDE_FROM { self.side_width(area.width) } else { 0 };
        let has_side = side_width > 0;
        let has_rooms = is_roomy && area.width >= ROOMS_FROM && self.rooms.count() > 1;
        let mut head = vec![header::row(&self.session, area.width.into(), &theme)];
        if is_roomy && !has_side {
            head.extend(self.folded_side(usize::from(area.width).saturating_sub(2), &theme));
        }
        head.extend(
            header::left_out(&self.session, area.width.into(), &theme).filter(|_| is_roomy),
        );
        let draft_rows =
            self.composer.height(area.width.saturating_sub(4), (area.height / 3).clamp(1, 12));
        let [top, middle, composer] = Layout::vertical([
            Length(head.len() as u16),
            Fill(1),
            Length(draft_rows + 1 + u16::from(is_roomy)),
        ])
        .areas(area);
        let middle = self.draw_attached(frame, middle, cx);
        let rooms_width = if has_rooms { (area.width / 7).min(26) } else { 0 };
        let [rooms, transcript, side] =
            Layout::horizontal([Length(rooms_width), Fill(1), Length(side_width)]).areas(middle);
        self.places = super::Places { rooms, side, composer };
        if !has_rooms && self.focus == Focus::Rooms {
            self.focus = Focus::Composer;
        }

        pane::rows(frame, top, &head);
        if has_rooms {
            self.rooms.draw(
                frame,
                rooms,
                &self.session,
                self.focus == Focus::Rooms && !cx.is_covered(),
                &theme,
            );
        }
        if has_side {
            self.draw_side(frame, side, &theme);
        }
        let transcript =
            if has_side { transcript } else { self.draw_live_above(frame, transcript, &theme) };
        self.draw_transcript(frame, transcript, is_roomy, cx);
        self.draw_composer(frame, composer, is_roomy, cx);
        self.draw_suggestions(frame, middle, cx);
        self.keep_clocks_going(cx);
    }

    /// Only a clock that is on screen wakes an idle room.
    fn keep_clocks_going(&self, cx: &mut Cx) {
        let status = &self.session.status;
        if status.next_alarm().is_some()
            || matches!(self.session.awaited(), Some(Activity::Writing { .. }))
        {
            let into_second = Time::now().since(status.turn_started).subsec_millis();
            cx.wake_in(Duration::from_millis((1005 - into_second).into()));
        }
    }

    fn folded_side(&mut self, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let mut rows =
            vec![floor::strip(&self.session, &mut self.transcript.authors, width, theme)];
        rows.extend(self.pinned.last().map(|(_, text)| {
            fit::cut(
                vec![
                    theme.span(Role::EntryDecision, "◆ "),
                    theme.span(Role::Text, escape_line(text)),
                ],
                width,
            )
        }));
        rows.iter_mut().for_each(|row| row.spans.insert(0, fit::spaces(1)));
        rows
    }

    /// Without a side, only a topology at work is worth the rows. Returns what is left of `area`.
    fn draw_live_above(&mut self, frame: &mut Frame, area: Rect, theme: &Theme) -> Rect {
        let is_worth_it = |live: &&mut Live| {
            live.is_current && live.graph.nodes() > 1 && area.height >= LIVE_FROM
        };
        let Some(live) = self.live.as_mut().filter(is_worth_it) else { return area };
        let [place, rest] =
            Layout::vertical([Length(live.height(area.width, area.height / 2)), Fill(1)])
                .areas(area);
        live.draw(frame, place, theme);
        rest
    }

    fn draw_transcript(&mut self, frame: &mut Frame, area: Rect, has_frame: bool, cx: &mut Cx) {
        let theme = cx.theme.clone();
        let inside = if has_frame { area.inner(Margin::new(2, 1)) } else { area };
        self.transcript.fit(inside, &theme);
        let tail = tail::block(
            &self.session,
            self.live.as_ref(),
            &self.remote_turn,
            &self.streams,
            &mut self.transcript.look(),
        );
        self.transcript.set_tail(tail);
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
        if self.transcript.unseen().is_some()
            || self.session.status.status == Phase::Ended
            || focused
        {
            pane::scrollbar(frame, inside, start, end, &theme);
        }
    }
}
