//! The list of the space's rooms, kept fresh by a thread that reads only the rooms that changed.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread::Thread;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use ratatui::Frame;
use ratatui::layout::{Margin, Position, Rect};
use substrate_themes::{Role, Theme};
use substrate_turns::{Name, Phase, Seat, Space};

use crate::app::Waker;
use crate::dialogs::Item;
use crate::figures::rounded;
use crate::session::Session;
use crate::{fit, pane};

const LOOK_EVERY: Duration = Duration::from_millis(1500);

#[derive(Clone, PartialEq)]
struct Listed {
    name: Name,
    changed: Option<SystemTime>,
    is_archived: bool,
    /// `None` for a room that cannot be read.
    state: Option<State>,
}

#[derive(Clone, PartialEq)]
struct State {
    topic: String,
    phase: Phase,
    /// Who holds the floor, or the moderator while a request is open.
    awaited: Name,
    head: u64,
}

#[derive(Default)]
pub(super) struct Rooms {
    found: Arc<Mutex<Option<Vec<Listed>>>>,
    /// Known before the first frame, so that the layout does not jump.
    count: usize,
    /// Those that are put away come last.
    listed: Vec<Listed>,
    lister: Option<Thread>,
    /// Each room's last entry when it was first listed or last shown.
    seen: HashMap<Name, u64>,
    chosen: usize,
    top: usize,
    /// How many the pane last had.
    shown: usize,
    area: Rect,
}

fn list(space: &Space, known: &[Listed]) -> Vec<Listed> {
    let known: HashMap<&Name, &Listed> =
        known.iter().map(|listed| (&listed.name, listed)).collect();
    let look = |name: Name| {
        let (changed, is_archived) = (space.last_written(&name), space.is_archived(&name));
        if let Some(listed) = known.get(&name).filter(|listed| listed.changed == changed) {
            return Listed { is_archived, name, ..(*listed).clone() };
        }
        let meeting = space
            .seat(&name, None)
            .and_then(|seat| seat.status())
            .ok()
            .map(|status| status.meeting);
        let state = meeting.map(|m| State {
            topic: m.topic,
            phase: m.status,
            awaited: if m.request.is_some() { m.moderator } else { m.floor },
            head: m.head,
        });
        Listed { name, changed, is_archived, state }
    };
    space.room_names().unwrap_or_default().into_iter().map(look).collect()
}

/// The room on the screen stays in the list, archived or not.
fn is_put_away(listed: &Listed, session: &Session) -> bool {
    listed.is_archived && listed.name != session.status.room
}

impl Rooms {
    pub fn watch(space: Option<Space>, waker: Waker) -> Self {
        let Some(space) = space else { return Self::default() };
        let rooms =
            Self { count: space.room_names().map_or(0, |names| names.len()), ..Self::default() };
        let found = Arc::downgrade(&rooms.found);
        let lister = std::thread::spawn(move || {
            let mut known = Vec::new();
            while let Some(found) = found.upgrade() {
                let listed = list(&space, &known);
                if listed != known {
                    known.clone_from(&listed);
                    *found.lock() = Some(listed);
                    waker.wake();
                }
                drop(found);
                std::thread::park_timeout(LOOK_EVERY);
            }
        });
        Self { lister: Some(lister.thread().clone()), ..rooms }
    }

    /// For after a command, which may have changed them.
    pub fn look_again(&self) {
        self.lister.iter().for_each(Thread::unpark);
    }

    pub fn catch_up(&mut self, session: &Session) {
        if let Some(mut listed) = self.found.lock().take() {
            listed.sort_by_key(|listed| is_put_away(listed, session));
            for room in &listed {
                self.seen
                    .entry(room.name.clone())
                    .or_insert(room.state.as_ref().map_or(0, |state| state.head));
            }
            (self.count, self.listed) = (listed.len(), listed);
            self.chosen = self.chosen.min(self.count.saturating_sub(1));
        }
        self.seen.insert(session.status.room.clone(), session.status.head);
    }

    pub fn has(&self, room: &Name) -> bool {
        self.listed.iter().any(|listed| listed.name == *room)
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn chosen(&self) -> Option<&Name> {
        self.listed.get(self.chosen).map(|listed| &listed.name)
    }

    pub fn is_chosen_archived(&self) -> bool {
        self.listed.get(self.chosen).is_some_and(|listed| listed.is_archived)
    }

    pub fn step(&mut self, by: isize) {
        self.chosen =
            self.chosen.saturating_add_signed(by).min(self.listed.len().saturating_sub(1));
    }

    pub fn page(&mut self, pages: isize) {
        self.step(pages * (self.area.height as isize - 1).max(1));
    }

    pub fn room_at(&self, position: Position) -> Option<&Name> {
        let row = pane::row_at(self.area, self.top, position).filter(|row| *row < self.shown)?;
        self.listed.get(row).map(|listed| &listed.name)
    }

    fn mark(&self, listed: &Listed, me: &Name) -> (Role, String) {
        if listed.is_archived {
            return (Role::Faint, "archived".into());
        }
        let Some(state) = &listed.state else { return (Role::Error, "!".into()) };
        let unseen =
            state.head.saturating_sub(self.seen.get(&listed.name).copied().unwrap_or(state.head));
        match state.phase {
            Phase::Ended => (Role::FloorEnded, "■".into()),
            Phase::Paused => (Role::FloorPaused, "‖".into()),
            Phase::Active if state.awaited == *me => (Role::FloorYours, "▶".into()),
            Phase::Active if unseen > 0 => (Role::Accent, rounded(unseen)),
            Phase::Active => (Role::Text, String::new()),
        }
    }

    pub fn items(&self, me: &Name) -> impl Iterator<Item = Item<String>> {
        self.listed.iter().map(|listed| {
            let topic = listed.state.as_ref().map_or("cannot be read", |state| &state.topic);
            Item::new(listed.name.to_string(), &listed.name)
                .detail(topic)
                .aside(self.mark(listed, me).1)
        })
    }

    pub fn draw(
        &mut self,
        frame: &mut Frame,
        area: Rect,
        session: &Session,
        focused: bool,
        theme: &Theme,
    ) {
        // The archived ones show only while the list has the keys.
        let count = self.listed.partition_point(|listed| focused || !is_put_away(listed, session));
        let height = usize::from(area.height.saturating_sub(2));
        let title = if count > height { format!("Rooms · {count}") } else { "Rooms".into() };
        let mut block = pane::block(&title, focused, theme);
        let others = self.listed.iter().filter(|listed| listed.name != session.status.room);
        let yours = others.filter(|listed| self.mark(listed, &session.me).0 == Role::FloorYours);
        if let Some(yours @ 1..) = (count > height).then(|| yours.count()) {
            let label = pane::label(vec![theme.span(Role::FloorYours, format!("▶ {yours}"))]);
            block = block.title_bottom(label.right_aligned());
        }
        self.area = block.inner(area);
        frame.render_widget(block, area);
        let current = self.listed.iter().position(|listed| listed.name == session.status.room);
        if !focused {
            self.chosen = current.unwrap_or(0);
        }
        self.top = pane::keep_in_view(self.top, self.chosen.min(count.saturating_sub(1)), height);
        self.shown = count;
        // Its rows take the place of the padding.
        pane::list_scrollbar(frame, self.area.inner(Margin::new(1, 0)), self.top, count, theme);
        for (place, (index, listed)) in
            self.area.rows().zip(self.listed[..count].iter().enumerate().skip(self.top))
        {
            let is_current = current == Some(index);
            // The rest of the screen tells the state of the current room, and sooner.
            let (role, mark) = if is_current && !listed.is_archived {
                (Role::Text, String::new())
            } else {
                self.mark(listed, &session.me)
            };
            let left = vec![
                theme.span(Role::Accent, if is_current { "▸ " } else { "  " }),
                theme.span(
                    if is_current { Role::Strong } else { Role::Muted },
                    listed.name.as_str(),
                ),
            ];
            let row = fit::spread(left, vec![theme.span(role, mark + " ")], place.width.into());
            let is_chosen = focused && index == self.chosen;
            frame.render_widget(
                if is_chosen { row.style(theme.style(Role::Selection)) } else { row },
                place,
            );
        }
    }
}
