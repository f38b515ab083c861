//! The first screen of someone who has no room yet.

use crossterm::event::{MouseButton, MouseEventKind};
use ratatui::Frame;
use ratatui::layout::{Constraint, Position, Rect};
use ratatui::text::{Line, Span};
use substrate_themes::Role;
use substrate_turns::{Name, Space};

use crate::app::{Cx, Input, Layer, Outcome};
use crate::commands::{Action as _, Global, commands};
use crate::dialogs::Item;
use crate::session::Place;
use crate::{fit, new_room, pane, replay};

commands! {
    pub enum Action in "welcome", "Welcome screen" {
        Choose { name: "choose", keys: "enter", hint: "choose", about: "Do what is chosen", key_only: true }
        Up { name: "up", keys: "up k shift+tab", hint: "move", about: "Up", key_only: true }
        Down { name: "down", keys: "down j tab", hint: "move", about: "Down", key_only: true }
        New { name: "new", keys: "n ctrl+n", about: "Make a room in this folder" }
        Demo { name: "demo", keys: "d", about: "Open the demo room" }
        Runs { name: "runs", keys: "r", about: "Browse the runs and the bundled records" }
        Leave { name: "leave", keys: "q", about: "Quit", key_only: true }
    }
}

const MENU: [(Action, &str, &str); 4] = [
    (Action::Demo, "Try the demo", "scripted seats; needs no key or network"),
    (Action::New, "New room", "a short form, and you have the floor"),
    (Action::Runs, "Browse runs", "replay recorded work, step by step"),
    (Action::Leave, "Quit", ""),
];
const WIDTH: u16 = 62;

pub struct Welcome {
    me: Name,
    /// Puts a room in this screen's place.
    enter: fn(Place, &mut Cx) -> Outcome,
    chosen: usize,
    menu: Rect,
}

impl Welcome {
    pub fn new(me: Name, enter: fn(Place, &mut Cx) -> Outcome) -> Self {
        Self { me, enter, chosen: 0, menu: Rect::ZERO }
    }
}

impl Layer for Welcome {
    type Action = Action;

    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        if cx.is_covered() {
            return;
        }
        let (theme, width) = (&cx.theme, usize::from(area.width.min(WIDTH)));
        let wrap = |role, text| fit::paragraph(role, text, width, theme);
        let mut rows = vec![theme.span(Role::Badge, " Substrate ").into(), Line::default()];
        rows.extend(wrap(Role::Strong, "A meeting room for people, AI agents and scripts."));
        rows.extend(wrap(Role::Muted, "One speaks at a time. You moderate. All that is said is kept here, in Markdown files, and the work behind any turn is one key away."));
        rows.push(Line::default());
        let seat = |index, mark: (Role, &str), name: &str| {
            [
                theme.span(mark.0, mark.1),
                Span::styled(format!(" {name}"), theme.author(index)),
                theme.span(Role::Faint, " → "),
            ]
        };
        let seats = [
            seat(0, (Role::Success, "✓"), "you"),
            seat(1, (Role::Success, "✓"), "an agent"),
            seat(2, (Role::FloorHolder, "▶"), "a colleague"),
            seat(3, (Role::Faint, "·"), "a script"),
        ];
        rows.push(fit::cut(seats.concat()[..11].to_vec(), width));
        rows.push(Line::default());
        if usize::from(area.height) < rows.len() + MENU.len() {
            rows.clear();
        }
        let above = rows.len() as u16;
        for (index, (action, label, detail)) in MENU.into_iter().enumerate() {
            let key = cx.keymap.how_to(action);
            let item = Item::new((), label).detail(detail).aside(key + " ");
            rows.push(item.row(index == self.chosen, (12, width), "", theme));
        }
        let place = area.centered(Constraint::Length(WIDTH), Constraint::Length(rows.len() as u16));
        self.menu = Rect { y: place.y + above, ..place }.intersection(place);
        pane::rows(frame, place, &rows);
    }

    fn run(&mut self, action: Action, _: &str, cx: &mut Cx) -> Outcome {
        match action {
            Action::Choose => return self.run(MENU[self.chosen].0, "", cx),
            Action::Up => self.chosen = pane::cycle(self.chosen, -1, MENU.len()),
            Action::Down => self.chosen = pane::cycle(self.chosen, 1, MENU.len()),
            Action::New => cx.open(new_room::form(&self.me, cx, self.enter)),
            Action::Demo => return (self.enter)(cx.host.demo()?, cx),
            Action::Runs => {
                return replay::open_browser(Space::find(&cx.host.folder()).ok().as_ref(), cx);
            }
            Action::Leave => cx.run(Global::Quit.id(), ""),
        }
        Ok(())
    }

    fn input(&mut self, input: Input, cx: &mut Cx) -> Outcome {
        match input {
            Input::Mouse(mouse)
                if mouse.kind == MouseEventKind::Down(MouseButton::Left)
                    && self.menu.contains(Position::new(mouse.column, mouse.row)) =>
            {
                self.chosen = usize::from(mouse.row - self.menu.y);
                self.run(Action::Choose, "", cx)
            }
            _ => Ok(()),
        }
    }
}
