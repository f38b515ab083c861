//! Arranges the panes for the terminal's size, and draws the rows above them.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect, Size};
use ratatui::text::Line;
use substrate_text::escape_line;
use substrate_themes::{Role, Theme};

use super::{PANES, Pane, Screen};
use crate::app::Cx;
use crate::figures::grouped;
use crate::replay::panes::{Scene, scrubber};
use crate::replay::player::Goal;
use crate::replay::source::Tab;
use crate::{fit, pane};

/// From this width, the panes stand in two columns.
const WIDE: u16 = 130;
/// Below this size, only the pane that has the keys is shown.
const SMALLEST: Size = Size::new(50, 14);

impl Screen {
    pub(super) fn draw_all(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        use Constraint::{Fill, Length};
        let theme = cx.theme.clone();
        let banner = self.banner(area.width.saturating_sub(2).into(), &theme);
        let heights = [Length(1), Length(banner.len() as u16), Fill(1), Length(1)];
        let [top, notice, body, bottom] = Layout::vertical(heights).areas(area);
        frame.render_widget(self.header(top.width.into(), &theme), top);
        pane::rows(frame, notice.inner(Margin::new(1, 0)), &banner);
        self.scrubber = bottom.inner(Margin::new(1, 0));
        self.areas = self.arrange(body);

        let focus = Some(self.focus).filter(|_| !cx.is_covered());
        let [events, data, inspector, topology, lanes] = self.areas;
        let player = &mut self.player;
        if !topology.is_empty() {
            let order = player.graph.reading_order();
            let current = player.feed.lock().source.index().node_of(player.cursor);
            let kept =
                self.chosen.filter(|node| self.focus == Pane::Topology && order.contains(node));
            self.chosen = kept.or(player.lanes.opened).or(current).or(order.first().copied());
            player.draw_graph(
                frame,
                topology,
                self.chosen.filter(|_| focus == Some(Pane::Topology)),
                &theme,
            );
        }
        let mut indexed = player.feed.lock();
        scrubber::draw(frame, self.scrubber, indexed.source.index(), player.cursor, &theme);
        let mut scene = Scene {
            indexed: &mut indexed,
            heading: &player.heading,
            cursor: player.cursor,
            theme: &theme,
        };
        if !lanes.is_empty() {
            player.lanes.draw(frame, lanes, focus == Some(Pane::Lanes), &scene);
        }
        if !events.is_empty() {
            player.events.draw(frame, events, focus == Some(Pane::Events), None, &mut scene);
        }
        if !data.is_empty() {
            self.data.offer(&[Tab::Data], &theme);
            self.data.draw(frame, data, focus == Some(Pane::Data), &mut scene);
        }
        if !inspector.is_empty() {
            player.inspector.offer(&Tab::ALL[usize::from(!data.is_empty())..], &theme);
            player.inspector.draw(frame, inspector, focus == Some(Pane::Inspector), &mut scene);
        }
    }

    /// In the order of `PANES`.
    fn arrange(&mut self, body: Rect) -> [Rect; 5] {
        use Constraint::{Fill, Length};
        let player = &mut self.player;
        if self.is_zoomed || body.width < SMALLEST.width || body.height < SMALLEST.height {
            if self.focus == Pane::Topology {
                player.fit_graph(body.as_size());
            }
            return PANES.map(|pane| if pane == self.focus { body } else { Rect::ZERO });
        }
        if body.width >= WIDE {
            let [left, right] = Layout::horizontal([Fill(5), Fill(3)]).areas(body);
            let graph = player.fit_graph(Size::new(left.width, body.height / 2));
            let graph = graph + if graph + 2 < body.height / 4 { 2 } else { 0 };
            let wanted =
                player.lanes.wanted(player.feed.lock().source.index(), player.heading.is_room);
            let bars = (wanted.max(4) + 2).min(usize::from(body.height - graph) / 2);
            let heights = [Length(graph), Length(bars as u16), Fill(1)];
            let [topology, lanes, events] = Layout::vertical(heights).areas(left);
            let [data, inspector] = Layout::vertical([Fill(1), Fill(1)]).areas(right);
            return [events, data, inspector, topology, lanes];
        }
        let needed = player.fit_graph(Size::new(body.width, body.height * 2 / 5));
        let rest = body.height - needed;
        if self.focus == Pane::Data {
            self.focus = Pane::Inspector;
        }
        let heights = [Length(needed), Length(rest * 4 / 9), Fill(1)];
        let [topology, events, lower] = Layout::vertical(heights).areas(body);
        let [lanes, inspector] = Layout::horizontal([Fill(1), Fill(1)]).areas(lower);
        [events, Rect::ZERO, inspector, topology, lanes]
    }

    fn header(&self, width: usize, theme: &Theme) -> Line<'static> {
        let player = &self.player;
        let mut indexed = player.feed.lock();
        let time = indexed.source.row(player.cursor, player.cursor).time;
        let index = indexed.source.index();
        let motion = match player.clock.label(index) {
            _ if player.goal == Some(Goal::End) && player.heading.is_live => {
                theme.span(Role::StateRunning, "following")
            }
            speed if player.clock.is_playing() => theme.span(Role::Accent, format!("▶ {speed}")),
            speed => theme.span(Role::Faint, format!("‖ {speed}")),
        };
        let more = if indexed.is_whole { "" } else { "+" };
        let mut right = vec![
            motion,
            theme.span(Role::Strong, format!("  {}", grouped(player.cursor))),
            theme.span(Role::Muted, format!(" of {}{more}", grouped(player.last))),
            theme.span(Role::Text, format!("  {time}")),
        ];
        if index.tokens(player.last) > 0 {
            right.push(
                theme.span(Role::Text, format!("  {}", grouped(index.tokens(player.cursor)))),
            );
            right.push(theme.span(Role::Muted, " tokens"));
        }
        right.push(" ".into());
        // The detail goes before the name and the status are cut.
        let mut left = player.title(theme);
        if fit::line_width(&left[..2]) + fit::line_width(&right) + 20 > width {
            left.pop();
        }
        fit::spread(left, right, width)
    }

    fn banner(&self, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let heading = &self.player.heading;
        let notice =
            heading.notice.iter().map(|(role, text)| vec![theme.span(*role, escape_line(text))]);
        let question = heading.question.iter().map(|(who, text)| {
            let text = escape_line(crate::replay::source::opening(text));
            vec![
                theme.span(Role::FloorPaused, format!("? {who} asks: ")),
                theme.span(Role::Text, text),
            ]
        });
        let rows = |spans| {
            let mut rows = fit::wrap(spans, width.max(1));
            if rows.len() > 2 {
                rows[1] = fit::cut(
                    [rows[1].spans.clone(), vec![" ".into()], rows[2].spans.clone()].concat(),
                    width,
                );
            }
            rows.into_iter().take(2)
        };
        notice.chain(question).flat_map(rows).collect()
    }
}
