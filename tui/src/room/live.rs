//! The run behind the turn under way. It stays on show after that turn, until the next run starts.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::widgets::Padding;
use substrate_themes::{Role, Theme};
use substrate_turns::{Activity, Name, Phase};

use crate::app::Cx;
use crate::replay::LiveGraph;
use crate::visit::Visit;
use crate::{fit, pane};

pub(super) struct Live {
    seat: Name,
    run: String,
    pub graph: LiveGraph,
    pub is_current: bool,
}

impl Live {
    /// A seat names no run in a blind round, so nothing of its answer can show here.
    pub fn follow(live: &mut Option<Self>, visit: &Visit, cx: &mut Cx) {
        let seat = &visit.status.floor;
        let run = match visit.presence_of(seat).map(|presence| &presence.activity) {
            Some(Activity::Writing { run }) if visit.status.status != Phase::Ended => run.as_ref(),
            _ => None,
        };
        if let (Some(run), Some(space)) = (run, &visit.place.space)
            && live.as_ref().is_none_or(|live| live.run != *run)
        {
            let graph = LiveGraph::new(cx.host.record_of(space, run, false));
            *live = Some(Self { seat: seat.clone(), run: run.clone(), graph, is_current: true });
        }
        if let Some(live) = live {
            live.is_current = run == Some(&live.run);
            live.graph.refresh(cx);
        }
    }

    /// With its frame. It takes at most `most` rows, and none if the graph has no room.
    pub fn height(&mut self, width: u16, most: u16) -> u16 {
        match self.graph.height(width.saturating_sub(4), most.saturating_sub(2)) {
            0 => 0,
            rows => (rows + 2).min(most),
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, theme: &Theme) {
        let title = format!("{}: {}", if self.is_current { "Live" } else { "Last run" }, self.seat);
        let mut block = pane::block(&title, false, theme).padding(Padding::horizontal(1));
        if let tokens @ 1.. = self.graph.tokens() {
            let tokens = theme.span(Role::EntryDetail, format!("{} tokens", fit::count(tokens)));
            block = block.title_bottom(pane::label(vec![tokens]).right_aligned());
        }
        let inside = block.inner(area);
        let height = self.graph.height(inside.width, inside.height).min(inside.height);
        self.graph.draw(frame, Rect { height, ..inside }, theme);
        frame.render_widget(block, area);
    }
}
