//! Prints entries. At a terminal bodies are rendered; in a pipe they stay as written.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use chrono::Local;
use ratatui::backend::IntoCrossterm;
use serde::Serialize;
use substrate_kernel::Problem;
use substrate_text::{escape_controls, escape_line};
use substrate_themes::{AUTO, Background, Catalog, Role, Theme};
use substrate_tui::markdown;
use substrate_turns::{Entry, Found, Kind, Status};

use crate::context::Context;
use crate::output::{Outcome, unwritable};

/// Only a heading starts at the margin, so no body can pass for another entry.
const INDENT: &str = "  ";
const WIDEST_TEXT: usize = 120;
/// How much of a long line a search shows before its match, and after.
const MATCH_CONTEXT: (usize, usize) = (60, 130);

pub struct Printer {
    out: BufWriter<Stdout>,
    json: bool,
    /// The theme and the width, at a terminal.
    screen: Option<(Theme, usize)>,
    /// Knows which entries have been replaced.
    room: Option<Status>,
}

impl Printer {
    pub fn new(context: &Context) -> Self {
        let screen = (!context.json && io::stdout().is_terminal()).then(screen).flatten();
        let out = BufWriter::with_capacity(1 << 16, io::stdout());
        Self { out, json: context.json, screen, room: None }
    }

    /// It then says of an entry that a retry or a correction has replaced it.
    pub fn knowing(self, room: Option<Status>) -> Self {
        Self { room, ..self }
    }

    /// What comes before a problem is printed.
    pub fn entries(
        &mut self,
        mut entries: impl Iterator<Item = Result<Entry, Problem>>,
    ) -> Outcome {
        let printed = entries.try_for_each(|entry| match entry? {
            entry if self.json => self.json(&entry).and_then(|()| self.text("\n")),
            entry => self.text(&self.entry(&entry)),
        });
        self.flush().and(printed)
    }

    /// Prints `fields` and `entries` as one JSON object, without holding the entries in memory.
    pub fn object_with_entries(
        &mut self,
        fields: &impl Serialize,
        entries: impl Iterator<Item = Result<Entry, Problem>>,
    ) -> Outcome {
        let fields = serde_json::to_string(fields).expect("the fields are JSON");
        self.text(fields.strip_suffix('}').expect("the fields are a JSON object"))?;
        self.text(",\"entries\":[")?;
        let printed = entries.enumerate().try_for_each(|(index, entry)| {
            let entry = entry?;
            self.text(if index > 0 { "," } else { "" }).and_then(|()| self.json(&entry))
        });
        self.text("]}").and(printed)
    }

    pub fn found(&mut self, found: &Found) -> Outcome {
        if self.json {
            return self.json(found).and_then(|()| self.text("\n"));
        }
        let [before, matched, after] = found.excerpt(MATCH_CONTEXT.0, MATCH_CONTEXT.1);
        let place = format!("{} #{}", found.room, found.entry.seq);
        let parts = [
            self.paint(Role::EntryDetail, &place),
            " ".into(),
            self.paint(Role::EntryAuthor, found.entry.author.as_str()),
            ": ".into(),
            escape_line(&before),
            self.paint(Role::Match, &matched),
            escape_line(&after),
            "\n".into(),
        ];
        parts.iter().try_for_each(|part| self.text(part))
    }

    /// Someone's text, with each line indented.
    pub fn markdown(&mut self, body: &str, indent: &str) -> Outcome {
        self.text(&self.body(body, indent))
    }

    pub fn line(&mut self, role: Role, text: &str) -> Outcome {
        self.text(&format!("{}\n", self.paint(role, text)))
    }

    pub fn flush(&mut self) -> Outcome {
        self.out.flush().map_err(unwritable)
    }

    pub fn text(&mut self, text: &str) -> Outcome {
        self.out.write_all(text.as_bytes()).map_err(unwritable)
    }

    fn json(&mut self, value: &impl Serialize) -> Outcome {
        serde_json::to_writer(&mut self.out, value).map_err(|error| unwritable(error.into()))
    }

    fn paint<'a>(&self, role: Role, text: &'a str) -> Cow<'a, str> {
        match &self.screen {
            Some((theme, _)) => {
                theme.style(role).into_crossterm().apply(escape_line(text)).to_string().into()
            }
            None => escape_line(text),
        }
    }

    fn body(&self, body: &str, indent: &str) -> String {
        let body = match &self.screen {
            Some((theme, width)) => markdown::to_ansi(body, width - indent.len(), theme).into(),
            None => escape_controls(body),
        };
        body.lines()
            .flat_map(|line| [if line.is_empty() { "" } else { indent }, line, "\n"])
            .collect()
    }

    fn entry(&self, entry: &Entry) -> String {
        let act = if entry.kind() == Kind::Decision { Role::EntryDecision } else { Role::EntryAct };
        let headline = entry.headline();
        let who = match &headline {
            Some(headline) => self.paint(act, headline),
            None => self.paint(Role::EntryAuthor, entry.author.as_str()),
        };
        let mut details =
            vec![entry.at.0.with_timezone(&Local).format("%Y-%m-%d %H:%M").to_string()];
        details.extend(entry.tags());
        let replacement = self.room.as_ref().and_then(|room| room.replacement_of(entry.seq));
        details.extend(replacement.map(|seq| format!("replaced by #{seq}")));
        details.extend(entry.work.usage.map(|usage| usage.tokens_and_cost()));
        details.extend(entry.work.run.as_ref().map(|run| format!("run {run}")));
        let [number, details] = [format!("#{}", entry.seq), details.join(" · ")]
            .map(|text| self.paint(Role::EntryDetail, &text).into_owned());

        let mut text = format!("{number} {who}  {details}\n");
        text += &self.body(&entry.body, INDENT);
        let changed = entry.work.files_in_words(usize::MAX).map(|files| format!("Changed {files}"));
        for note in entry.attachment_lines().chain(changed).chain(entry.notes()) {
            let _ = writeln!(text, "{}", self.paint(Role::EntryAct, &format!("» {note}")));
        }
        text + "\n"
    }
}

/// A broken theme of the user's is no reason not to show a room.
fn screen() -> Option<(Theme, usize)> {
    let catalog = Catalog::for_stdout();
    let theme = catalog
        .load(&catalog.chosen(), Background::Unknown)
        .or_else(|_| catalog.load(AUTO, Background::Unknown));
    let width = crossterm::terminal::size()
        .ok()
        .map(|(width, _)| usize::from(width))
        .filter(|width| *width > 0);
    Some((theme.ok()?, width.unwrap_or(80).clamp(10, WIDEST_TEXT)))
}
