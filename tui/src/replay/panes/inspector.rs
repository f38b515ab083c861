//! One event in full: what it holds, why it happened, and the views as they stood after it.

use std::rc::Rc;

use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use substrate_themes::{Role, Theme};

use super::Scene;
use super::outline::Outline;
use crate::figures::grouped;
use crate::pane;
use crate::replay::index::Seq;
use crate::replay::source::{Part, Tab};

#[derive(Default)]
pub struct Inspector {
    pub tab: Tab,
    rows: Vec<(Line<'static>, Option<Seq>)>,
    /// The event and the tab that `rows` show.
    subject: Option<(Seq, Tab)>,
    /// What else they depend on: the width, and how much of which record is indexed.
    conditions: (u16, Seq, bool, u32),
    theme: Option<Rc<Theme>>,
    top: usize,
    /// The row of the link that Enter follows.
    chosen: Option<usize>,
    inside: Rect,
    /// The tabs on offer, and where each was drawn.
    tabs: Vec<(Tab, Rect)>,
}

impl Inspector {
    pub fn scroll(&mut self, by: isize) {
        let most = self.rows.len().saturating_sub(self.inside.height.into());
        self.top = self.top.saturating_add_signed(by).min(most);
    }

    /// Moves to the next link in view, or else scrolls.
    pub fn step(&mut self, by: isize) {
        let begins_link = |row: &usize| {
            let link = self.rows[*row].1;
            link.is_some() && (*row == 0 || self.rows[row - 1].1 != link)
        };
        let in_view = self.top..self.rows.len().min(self.top + usize::from(self.inside.height));
        let mut links = in_view.filter(begins_link);
        let next = match by {
            1 => links.find(|row| Some(*row) > self.chosen),
            -1 => links.rfind(|row| Some(*row) < self.chosen),
            _ => None,
        };
        match next {
            Some(row) => self.chosen = Some(row),
            None => self.scroll(by),
        }
    }

    pub fn chosen_link(&self) -> Option<Seq> {
        self.rows.get(self.chosen?)?.1
    }

    /// Switches to the tab under a click, or gives the event of the link there.
    pub fn click(&mut self, at: Position) -> Option<Seq> {
        if let Some((tab, _)) = self.tabs.iter().find(|(_, place)| place.contains(at)) {
            self.tab = *tab;
        }
        self.rows.get(pane::row_at(self.inside, self.top, at)?)?.1
    }

    /// Comes before each `draw`.
    pub fn offer(&mut self, tabs: &[Tab], theme: &Rc<Theme>) {
        self.tabs = tabs.iter().map(|tab| (*tab, Rect::ZERO)).collect();
        self.tab = tabs.iter().copied().find(|tab| *tab == self.tab).unwrap_or(tabs[0]);
        if self.theme.replace(theme.clone()).is_none_or(|old| !Rc::ptr_eq(&old, theme)) {
            self.subject = None;
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect, focused: bool, scene: &mut Scene) {
        let (theme, is_room) = (scene.theme, scene.heading.is_room);
        let names = if is_room { ["text", "why", "room"] } else { ["data", "why", "views"] };
        let title = match self.tabs[0].0 {
            Tab::Data => {
                format!("{} {}", if is_room { "Entry" } else { "Event" }, grouped(scene.cursor))
            }
            _ => "Context".into(),
        };
        let (mut aside, mut right) = (Vec::new(), area.right().saturating_sub(2));
        let has_choice = self.tabs.len() > 1;
        for (tab, place) in self.tabs.iter_mut().rev().filter(|_| has_choice) {
            let name = names[*tab as usize];
            *place =
                Rect::new(right.saturating_sub(name.len() as u16), area.y, name.len() as u16, 1);
            right = place.x.saturating_sub(3);
            aside.extend((!aside.is_empty()).then(|| theme.span(Role::Faint, " · ")));
            let (name, chosen) =
                (theme.span(Role::Muted, name), theme.style(Role::TitleFocused).underlined());
            aside.push(if *tab == self.tab { name.style(chosen) } else { name });
        }
        aside.reverse();
        self.inside = pane::framed(frame, area, &title, aside, focused, theme);
        self.lay_out(scene);

        let link = self.chosen_link().filter(|_| focused);
        for (place, (row, leads_to)) in self.inside.rows().zip(self.rows.iter().skip(self.top)) {
            if link.is_some() && *leads_to == link {
                frame.buffer_mut().set_style(place, theme.style(Role::Selection));
            }
            frame.render_widget(row, place);
        }
        pane::list_scrollbar(frame, self.inside, self.top, self.rows.len(), theme);
    }

    fn lay_out(&mut self, scene: &mut Scene) {
        let subject = Some((scene.cursor, self.tab));
        // Only the data tab looks ahead of the cursor.
        let indexed = if self.tab == Tab::Data { scene.indexed.source.index().last() } else { 0 };
        let conditions =
            (self.inside.width, indexed, scene.indexed.is_whole, scene.indexed.restarts);
        if (subject, conditions) != (self.subject, self.conditions) {
            let parts =
                scene.indexed.source.inspect(self.tab, scene.cursor).unwrap_or_else(|problem| {
                    vec![
                        Part::Text(Role::Error, problem.message),
                        Part::Text(Role::Muted, problem.hint.into()),
                    ]
                });
            let outline = Outline::of(&parts, self.inside.width.into(), scene.theme);
            if subject != self.subject {
                let top = outline
                    .tip
                    .map_or(0, |tip| pane::keep_in_view(0, tip, self.inside.height.into()));
                (self.top, self.chosen) = (top, None);
            }
            (self.rows, self.subject, self.conditions) = (outline.rows, subject, conditions);
        }
        self.scroll(0);
    }
}
