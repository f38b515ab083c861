//! Lays the inspector's parts out as rows. JSON becomes an outline with its texts unescaped.

use ratatui::text::{Line, Span};
use serde_json::Value;
use substrate_text::{escape_controls, escape_line};
use substrate_themes::{Role, Theme};

use crate::replay::index::Seq;
use crate::replay::part::Part;
use crate::{fit, markdown};

/// Past either, the rest is left to the view of the whole event.
const MOST_ROWS: usize = 400;
const MOST_BYTES: usize = 16 << 10;

pub struct Outline<'a> {
    /// Each row, and the event that it leads to.
    pub rows: Vec<(Line<'static>, Option<Seq>)>,
    /// The row in which a stream is arriving.
    pub tip: Option<usize>,
    /// Rows, and bytes of one text.
    most: (usize, usize),
    is_cut: bool,
    width: usize,
    theme: &'a Theme,
}

impl<'a> Outline<'a> {
    fn new(most: (usize, usize), width: usize, theme: &'a Theme) -> Self {
        Self { rows: Vec::new(), tip: None, most, is_cut: false, width: width.max(8), theme }
    }

    /// Leaves nothing out.
    pub fn unbounded(width: usize, theme: &'a Theme) -> Self {
        Self::new((usize::MAX, usize::MAX), width, theme)
    }

    pub fn of(parts: &[Part], width: usize, theme: &'a Theme) -> Self {
        let mut outline = Self::new((MOST_ROWS, MOST_BYTES), width, theme);
        parts.iter().for_each(|part| outline.part(part));
        if outline.is_cut {
            outline.sentence(
                Vec::new(),
                Role::Accent,
                "… there is more; `o` opens the whole event.",
            );
        }
        outline
    }

    pub fn into_lines(self) -> Vec<Line<'static>> {
        self.rows.into_iter().map(|row| row.0).collect()
    }

    fn part(&mut self, part: &Part) {
        match part {
            Part::Gap => self.rows.push((Line::default(), None)),
            Part::Text(role, text) => self.sentence(Vec::new(), *role, text),
            Part::Detail(role, text) => self.sentence(vec![fit::spaces(2)], *role, text),
            Part::Markdown(text) => {
                let rows = markdown::render(self.bounded(text), self.width, self.theme);
                self.rows.extend(rows.into_iter().map(|row| (row, None)));
            }
            Part::Stream(arrived, coming) => self.stream(arrived, coming),
            Part::Field(name, value) => self.field(0, name, value),
            Part::Link(seq, text) => {
                let first = self.rows.len();
                self.sentence(
                    vec![self.theme.span(Role::Accent, format!("#{seq} "))],
                    Role::Text,
                    text,
                );
                self.rows[first..].iter_mut().for_each(|row| row.1 = Some(*seq));
            }
        }
    }

    fn bounded<'t>(&mut self, text: &'t str) -> &'t str {
        self.is_cut |= text.len() > self.most.1;
        &text[..text.floor_char_boundary(self.most.1)]
    }

    fn text(&mut self, lead: Vec<Span<'static>>, role: Role, text: &str) {
        self.hanging_indent(lead, text.trim_end(), |line, theme| vec![theme.span(role, line)]);
    }

    /// Shows `names` in the style of code.
    fn sentence(&mut self, lead: Vec<Span<'static>>, role: Role, text: &str) {
        self.hanging_indent(lead, text.trim_end(), |line, theme| {
            if line.matches('`').count() % 2 == 1 || line.contains("``") {
                return vec![theme.span(role, line)];
            }
            let pieces = line.split('`').zip([role, Role::CodeInline].into_iter().cycle());
            pieces.map(|(piece, role)| theme.span(role, piece)).collect()
        });
    }

    /// Further rows hang under the end of `lead`.
    fn hanging_indent(
        &mut self,
        mut lead: Vec<Span<'static>>,
        text: &str,
        style: impl Fn(&str, &Theme) -> Vec<Span<'static>>,
    ) {
        let indent = fit::line_width(&lead).min(self.width - 4);
        for line in escape_controls(self.bounded(text)).split('\n') {
            for row in
                fit::wrap(style(&line.replace('\t', "    "), self.theme), self.width - indent)
            {
                let lead = std::mem::replace(&mut lead, vec![fit::spaces(indent)]);
                self.rows.push((Line::from([lead, row.spans].concat()), None));
            }
        }
    }

    fn stream(&mut self, arrived: &str, coming: &str) {
        let mut line = Vec::new();
        for (role, text) in [(Role::Text, arrived), (Role::Faint, coming)] {
            for (number, piece) in escape_controls(text).split('\n').enumerate() {
                if number > 0 {
                    self.wrapped(std::mem::take(&mut line));
                }
                line.push(self.theme.span(role, piece.replace('\t', "    ")));
            }
            if role == Role::Text {
                self.tip = Some(self.rows.len() + fit::wrap(line.clone(), self.width).len() - 1);
            }
        }
        self.wrapped(line);
    }

    fn wrapped(&mut self, line: Vec<Span<'static>>) {
        self.rows.extend(fit::wrap(line, self.width).into_iter().map(|row| (row, None)));
    }

    /// Some lines of a long text, which stand under its `heading`.
    pub fn passage(&mut self, depth: usize, text: &str) {
        let (lead, text) =
            (vec![fit::spaces(self.indent(depth))], text.strip_suffix('\n').unwrap_or(text));
        self.hanging_indent(lead, text, |line, theme| vec![theme.span(Role::Text, line)]);
    }

    /// The name of a value that takes rows of its own.
    pub fn heading(&mut self, depth: usize, name: &str) {
        self.rows.push((self.lead(depth, name).into(), None));
    }

    fn indent(&self, depth: usize) -> usize {
        (2 * depth).min(self.width / 2)
    }

    fn lead(&self, depth: usize, name: &str) -> Vec<Span<'static>> {
        let (indent, name) = (self.indent(depth), escape_line(name));
        let name = self.theme.span(Role::CodeFunction, fit::prefix(&name, self.width - indent - 1));
        vec![fit::spaces(indent), name, Span::raw(" ")]
    }

    pub fn field(&mut self, depth: usize, name: &str, value: &Value) {
        if self.rows.len() > self.most.0 {
            return self.is_cut = true;
        }
        let lead = self.lead(depth, name);
        let room = self.width.saturating_sub(fit::line_width(&lead));
        let (role, text) = match value {
            Value::String(text) if text.is_empty() => (Role::Faint, "\"\"".into()),
            Value::String(text) => (Role::Text, self.bounded(text).to_owned()),
            Value::Object(members) if !members.is_empty() => {
                self.rows.extend((name != "=").then(|| (lead.into(), None)));
                return members.iter().for_each(|(name, value)| self.field(depth + 1, name, value));
            }
            Value::Array(items) if !is_short(items, room) => {
                self.rows.push((lead.into(), None));
                let items = items.iter().enumerate().take(self.most.0.saturating_add(2));
                return items.for_each(|(at, item)| self.field(depth + 1, &format!("{at}"), item));
            }
            other => (Role::CodeConstant, other.to_string()),
        };
        if fit::width(&text) <= room || room * 3 >= self.width * 2 {
            self.text(lead, role, &text);
        } else {
            self.rows.push((lead.into(), None));
            self.text(vec![fit::spaces(self.indent(depth) + 2)], role, &text);
        }
    }
}

fn is_short(items: &[Value], room: usize) -> bool {
    items.len() <= room && serde_json::to_string(items).is_ok_and(|text| text.len() <= room.max(2))
}
