//! Several fields to fill in at once.

use crossterm::event::{MouseButton, MouseEventKind};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Position, Rect};
use substrate_text::escape_line;
use substrate_themes::Role;

use super::Dialog;
use crate::app::{Cx, Input, Layer, Offer, Outcome};
use crate::editor::Editor;
use crate::{fit, pane};

const HELP_ROWS: u16 = 2;

pub struct Field {
    label: String,
    help: String,
    value: Value,
}

enum Value {
    Text {
        editor: Editor,
        placeholder: String,
    },
    /// Each choice with its own help.
    Choice {
        choices: Vec<(String, String)>,
        chosen: usize,
    },
    Tick {
        caption: String,
        ticked: bool,
    },
}

impl Field {
    pub fn text(label: &str, text: &str, placeholder: &str, help: &str) -> Self {
        Self::new(
            label,
            help,
            Value::Text { editor: Editor::field(text), placeholder: placeholder.into() },
        )
    }

    pub fn choice(label: &str, choices: Vec<(String, String)>) -> Self {
        Self::new(label, "", Value::Choice { choices, chosen: 0 })
    }

    pub fn tick(label: &str, caption: &str, help: &str) -> Self {
        Self::new(label, help, Value::Tick { caption: caption.into(), ticked: false })
    }

    fn new(label: &str, help: &str, value: Value) -> Self {
        Self { label: label.into(), help: help.into(), value }
    }

    /// The text or the choice. A tick gives its caption, or nothing.
    fn answer(&self) -> &str {
        match &self.value {
            Value::Text { editor, .. } => editor.text().trim(),
            Value::Choice { choices, chosen } => &choices[*chosen].0,
            Value::Tick { caption, ticked: true } => caption,
            Value::Tick { .. } => "",
        }
    }

    fn help(&self) -> &str {
        match &self.value {
            Value::Choice { choices, chosen } => &choices[*chosen].1,
            _ => &self.help,
        }
    }

    fn change(&mut self, by: isize) {
        match &mut self.value {
            Value::Text { .. } => {}
            Value::Choice { choices, chosen } => {
                *chosen = pane::cycle(*chosen, by, choices.len());
            }
            Value::Tick { ticked, .. } => *ticked = !*ticked,
        }
    }
}

type OnSubmit = Box<dyn FnMut(&[&str], &mut Cx) -> Outcome>;
type Implied = Box<dyn Fn(&[&str]) -> String>;

pub struct Form {
    title: String,
    verb: &'static str,
    fields: Vec<Field>,
    /// A field, or one past the last for the button.
    focus: usize,
    /// Where each field and the button were drawn.
    places: Vec<(usize, Rect)>,
    on_submit: OnSubmit,
    implied: Option<(usize, Implied)>,
}

impl Form {
    /// `on_submit` gets the answers in the order of `fields`. If it fails, the form stays open.
    pub fn new(
        title: impl Into<String>,
        verb: &'static str,
        fields: Vec<Field>,
        on_submit: impl FnMut(&[&str], &mut Cx) -> Outcome + 'static,
    ) -> Self {
        Self {
            title: title.into(),
            verb,
            fields,
            focus: 0,
            places: Vec::new(),
            on_submit: Box::new(on_submit),
            implied: None,
        }
    }

    /// The placeholder of the text field at `index` follows from all the answers so far.
    pub fn implying(self, index: usize, implied: impl Fn(&[&str]) -> String + 'static) -> Self {
        Self { implied: Some((index, Box::new(implied))), ..self }
    }

    fn renew_placeholder(&mut self) {
        let Some((index, implied)) = &self.implied else { return };
        let text = implied(&self.fields.iter().map(Field::answer).collect::<Vec<_>>());
        if let Value::Text { placeholder, .. } = &mut self.fields[*index].value {
            *placeholder = text;
        }
    }

    fn submit(&mut self, cx: &mut Cx) -> Outcome {
        let answers: Vec<&str> = self.fields.iter().map(Field::answer).collect();
        cx.close_unless_failing(|cx| (self.on_submit)(&answers, cx))
    }

    fn draw_row(&mut self, frame: &mut Frame, index: usize, [label, value]: [Rect; 2], cx: &Cx) {
        let (theme, focused) = (&cx.theme, index == self.focus);
        let (pointer, label_role) =
            if focused { ("▸ ", Role::TitleFocused) } else { ("  ", Role::Muted) };
        let name = self.fields.get(index).map_or("", |field| &field.label);
        frame.render_widget(theme.span(label_role, format!("{pointer}{name}")), label);
        let shown = match self.fields.get_mut(index).map(|field| &mut field.value) {
            Some(Value::Text { editor, placeholder }) => {
                let cursor = editor.draw(frame, value, placeholder, theme);
                if focused && !cx.is_covered() {
                    frame.set_cursor_position(cursor);
                }
                return;
            }
            Some(Value::Choice { choices, chosen }) => {
                let choice = |(index, (name, _)): (usize, &(String, String))| match index == *chosen
                {
                    true => theme.span(Role::Strong, format!("● {name}  ")),
                    false => theme.span(Role::Muted, format!("○ {name}  ")),
                };
                choices.iter().enumerate().map(choice).collect()
            }
            Some(Value::Tick { caption, ticked }) => vec![
                theme.span(Role::Accent, if *ticked { "[x] " } else { "[ ] " }),
                theme.span(Role::Text, escape_line(caption)),
            ],
            None => vec![theme.span(
                if focused { Role::Badge } else { Role::Accent },
                format!("[ {} ]", self.verb),
            )],
        };
        frame.render_widget(fit::cut(shown, value.width.into()), value);
    }
}

impl Layer for Form {
    type Action = Dialog;
    const IS_DIALOG: bool = true;

    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        self.renew_placeholder();
        let count = self.fields.len() as u16 + 1;
        let pitch = if area.height >= 2 * count + HELP_ROWS + 4 { 2 } else { 1 };
        let size = (68, count * pitch + HELP_ROWS + 2);
        let inside = pane::dialog(frame, area, &self.title, size, &cx.theme);
        let heights = [
            Constraint::Length(1),
            Constraint::Fill(1),
            Constraint::Length(1),
            Constraint::Length(HELP_ROWS),
        ];
        let [_, list, rule, help] = Layout::vertical(heights).areas(inside);
        let labels =
            self.fields.iter().map(|field| fit::width(&field.label)).max().unwrap_or(0) as u16 + 4;
        let top = pane::keep_in_view(0, self.focus, (list.height / pitch).into());
        self.places = (top..count.into()).zip(list.rows().step_by(pitch.into())).collect();
        for (index, row) in self.places.clone() {
            let parts =
                Layout::horizontal([Constraint::Length(labels), Constraint::Fill(1)]).areas(row);
            self.draw_row(frame, index, parts, cx);
        }
        frame.render_widget(cx.theme.span(Role::Border, "─".repeat(rule.width.into())), rule);
        let text = self.fields.get(self.focus).map_or("", Field::help);
        pane::rows(frame, help, &fit::paragraph(Role::Muted, text, help.width.into(), &cx.theme));
    }

    fn offer(&self, action: Dialog) -> Offer {
        match action {
            Dialog::Accept | Dialog::Up | Dialog::Down | Dialog::Cancel => Offer::Hinted,
            Dialog::Previous | Dialog::Next => {
                Offer::Hinted.when(self.focus < self.fields.len() && !self.is_typing())
            }
            _ => Offer::No,
        }
    }

    fn hint(&self, action: Dialog) -> Option<&str> {
        (action == Dialog::Accept).then_some(if self.focus < self.fields.len() {
            "next"
        } else {
            self.verb
        })
    }

    fn is_typing(&self) -> bool {
        self.fields.get(self.focus).is_some_and(|field| matches!(field.value, Value::Text { .. }))
    }

    fn run(&mut self, action: Dialog, _: &str, cx: &mut Cx) -> Outcome {
        let count = self.fields.len() + 1;
        match action {
            Dialog::Accept if self.focus == self.fields.len() => return self.submit(cx),
            Dialog::Accept | Dialog::Down => self.focus = pane::cycle(self.focus, 1, count),
            Dialog::Up => self.focus = pane::cycle(self.focus, -1, count),
            Dialog::Previous => self.fields[self.focus].change(-1),
            Dialog::Next => self.fields[self.focus].change(1),
            _ => cx.close(),
        }
        Ok(())
    }

    fn input(&mut self, input: Input, cx: &mut Cx) -> Outcome {
        if let Input::Mouse(mouse) = &input
            && mouse.kind == MouseEventKind::Down(MouseButton::Left)
            && let Some((index, _)) = self
                .places
                .iter()
                .find(|(_, place)| place.contains(Position::new(mouse.column, mouse.row)))
        {
            self.focus = *index;
            match self.fields.get_mut(self.focus) {
                Some(field) => field.change(1),
                None => return self.submit(cx),
            }
        }
        if let Some(Field { value: Value::Text { editor, .. }, .. }) =
            self.fields.get_mut(self.focus)
        {
            editor.input(&input, &cx.keymap);
        }
        Ok(())
    }
}
