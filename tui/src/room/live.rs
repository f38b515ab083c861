//! The run behind the turn under way. It stays on show after that turn, until the next run starts.

use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::widgets::Padding;
use substrate_kernel::StepFeed;
use substrate_themes::{Role, Theme};
use substrate_turns::{Activity, Name, Phase};

use crate::app::Cx;
use crate::figures::{rounded, short_cost};
use crate::pane;
use crate::replay::LiveGraph;
use crate::session::Session;

/// More would be spent on boxes, where the latest events tell more.
const MAX_GRAPH_ROWS: u16 = 11;
const BETWEEN_LOOKS: Duration = Duration::from_millis(20);

pub(super) struct Live {
    seat: Name,
    run: String,
    pub graph: LiveGraph,
    pub steps: Box<dyn StepFeed>,
    pub is_current: bool,
    graph_rows: u16,
}

impl Live {
    /// A seat names no run in a blind round, so nothing of its answer can show here.
    pub fn follow(live: &mut Option<Self>, session: &Session, cx: &mut Cx) {
        let seat = &session.status.floor;
        let run = match session.presence_of(seat).map(|presence| &presence.activity) {
            Some(Activity::Writing { run }) if session.status.status != Phase::Ended => {
                run.as_ref()
            }
            _ => None,
        };
        if let (Some(run), Some(space)) = (run, &session.place.space)
            && live.as_ref().is_none_or(|live| live.run != *run)
        {
            let record = cx.host.record_of(space, run, false);
            let (steps, graph) = (cx.host.steps_of(&record, false), LiveGraph::new(record));
            *live = Some(Self {
                seat: seat.clone(),
                run: run.clone(),
                graph,
                steps,
                is_current: true,
                graph_rows: 0,
            });
        }
        if let Some(live) = live {
            live.is_current = run == Some(&live.run);
            live.graph.refresh(cx);
            // The graph wakes the screen at each event. A long record takes several looks.
            if live.is_current && live.steps.advance().unwrap_or(false) {
                cx.wake_in(BETWEEN_LOOKS);
            }
        }
    }

    /// Lays the graph out, and returns the rows that it needs with its frame: at most `most`, and
    /// none before the record is there. Call it before `draw`.
    pub fn height(&mut self, width: u16, most: u16) -> u16 {
        let most = most.saturating_sub(2).min(MAX_GRAPH_ROWS);
        self.graph_rows = self.graph.height(width.saturating_sub(4), most).min(most);
        if self.graph_rows == 0 { 0 } else { self.graph_rows + 2 }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, theme: &Theme) {
        let title = format!("{}: {}", if self.is_current { "Live" } else { "Last run" }, self.seat);
        let mut block = pane::block(&title, false, theme).padding(Padding::horizontal(1));
        let usage = self.graph.usage();
        if usage.total() > 0 {
            let used = format!("{} tokens · {}", rounded(usage.total()), short_cost(usage));
            let tokens = theme.span(Role::EntryDetail, used);
            block = block.title_bottom(pane::label(vec![tokens]).right_aligned());
        }
        let inside = block.inner(area);
        let height = self.graph_rows.min(inside.height);
        self.graph.draw(frame, Rect { height, ..inside }, theme);
        let [_, events] = Layout::vertical([Length(height + 1), Fill(1)]).areas(inside);
        pane::rows(
            frame,
            events,
            &self.graph.latest(events.height.into(), events.width.into(), theme),
        );
        frame.render_widget(block, area);
    }
}
