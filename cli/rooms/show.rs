//! Rooms and entries as text. At a terminal bodies are rendered; in a pipe they stay as written.

use std::fmt::Write as _;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use chrono::Local;
use ratatui::backend::IntoCrossterm;
use serde::Serialize;
use substrate_kernel::{Problem, Usage};
use substrate_text::{harmless, harmless_line};
use substrate_themes::{AUTO, Background, Catalog, Role, Theme};
use substrate_tui::{fit, markdown};
use substrate_turns::{Activity, Entry, Found, Kind, Phase, Presence, Status, Time};

use crate::context::Context;
use crate::output::{Outcome, unwritable};

/// Only a heading starts at the margin, so no body can pass for another entry.
const INDENT: &str = "  ";
const WIDEST_TEXT: usize = 120;
/// How much of a long line a search shows before its match, and in all.
const MATCH_CONTEXT: (usize, usize) = (60, 200);

pub struct Printer {
    out: BufWriter<Stdout>,
    json: bool,
    /// The theme and the width, at a terminal.
    screen: Option<(Theme, usize)>,
}

impl Printer {
    pub fn new(context: &Context) -> Self {
        let screen = (!context.json && io::stdout().is_terminal()).then(screen).flatten();
        Self { out: BufWriter::with_capacity(1 << 16, io::stdout()), json: context.json, screen }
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

    /// One JSON object, without holding its entries in memory.
    pub fn status_with_entries(
        &mut self,
        status: &Status,
        brief: Option<String>,
        entries: impl Iterator<Item = Result<Entry, Problem>>,
    ) -> Outcome {
        let status = serde_json::to_string(status).expect("a status is JSON");
        self.text(status.strip_suffix('}').expect("a status is a JSON object"))?;
        if let Some(brief) = brief {
            self.text(",\"brief\":").and_then(|()| self.json(&brief))?;
        }
        self.text(",\"entries\":[")?;
        let printed = entries.enumerate().try_for_each(|(index, entry)| {
            let entry = entry?;
            self.text(if index > 0 { "," } else { "" }).and_then(|()| self.json(&entry))
        });
        self.text("]}\n").and_then(|()| self.flush()).and(printed)
    }

    pub fn found(&mut self, found: &Found) -> Outcome {
        if self.json {
            return self.json(found).and_then(|()| self.text("\n"));
        }
        let Found { room, entry, line, span } = found;
        let start = line.ceil_char_boundary(span.start.saturating_sub(MATCH_CONTEXT.0));
        let end = line.floor_char_boundary((start + MATCH_CONTEXT.1).max(span.end));
        let text = format!(
            "{} {}: {}{}{}{}{}\n",
            self.paint(Role::EntryDetail, &format!("{room} #{}", entry.seq)),
            self.paint(Role::EntryAuthor, entry.author.as_str()),
            if start > 0 { "…" } else { "" },
            harmless_line(&line[start..span.start]),
            self.paint(Role::Match, &line[span.clone()]),
            harmless_line(&line[span.end..end]),
            if end < line.len() { "…" } else { "" },
        );
        self.text(&text)
    }

    pub fn flush(&mut self) -> Outcome {
        self.out.flush().map_err(unwritable)
    }

    fn text(&mut self, text: &str) -> Outcome {
        self.out.write_all(text.as_bytes()).map_err(unwritable)
    }

    fn json(&mut self, value: &impl Serialize) -> Outcome {
        serde_json::to_writer(&mut self.out, value).map_err(|error| unwritable(error.into()))
    }

    fn paint(&self, role: Role, text: &str) -> String {
        match &self.screen {
            Some((theme, _)) => {
                theme.style(role).into_crossterm().apply(harmless_line(text)).to_string()
            }
            None => harmless_line(text).into(),
        }
    }

    fn entry(&self, entry: &Entry) -> String {
        let act = if entry.kind == Kind::Decision { Role::EntryDecision } else { Role::EntryAct };
        let who = match entry.headline() {
            Some(headline) => self.paint(act, &headline),
            None => self.paint(Role::EntryAuthor, entry.author.as_str()),
        };
        let mut details =
            vec![entry.at.0.with_timezone(&Local).format("%Y-%m-%d %H:%M").to_string()];
        details.extend(entry.tags());
        details.extend(entry.work.run.as_ref().map(|run| format!("run {run}")));
        let [number, details] = [format!("#{}", entry.seq), details.join(" · ")]
            .map(|text| self.paint(Role::EntryDetail, &text));

        let mut text = format!("{number} {who}  {details}\n");
        let body = match &self.screen {
            Some((theme, width)) => {
                markdown::to_ansi(&entry.body, width - INDENT.len(), theme).into()
            }
            None => harmless(&entry.body),
        };
        for line in body.lines() {
            text.extend([if line.is_empty() { "" } else { INDENT }, line, "\n"]);
        }
        let changed = entry.work.changed.iter().map(|path| format!("Changed {path}"));
        for note in changed.chain(entry.notes()) {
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

/// What an act did, and where that leaves the floor.
pub fn receipt(entry: &Entry, status: Option<&Status>) -> String {
    let deed = entry.headline().unwrap_or_else(|| format!("{} spoke", entry.author));
    let lines = [format!("#{} {deed}.", entry.seq)].into_iter().chain(entry.notes());
    let floor = status.filter(|status| status.status == Phase::Active).map(floor);
    lines.chain(floor).map(|line| harmless_line(&line).into_owned()).collect::<Vec<_>>().join("\n")
}

pub fn floor(status: &Status) -> String {
    let Status { room, meeting, .. } = status;
    match meeting.status {
        Phase::Active => format!("{} has the floor (turn {}).", meeting.floor, meeting.turn),
        Phase::Paused => format!("{room} is paused, and {} has the floor.", meeting.floor),
        Phase::Ended => format!("{room} has ended."),
    }
}

/// What ends the output of `wait`.
pub fn prompt(status: &Status, by_invite: bool) -> String {
    if !status.your_turn {
        return floor(status);
    }
    // The URL is a secret, and names the seat itself.
    let (room, you) = if by_invite {
        ("URL", String::new())
    } else {
        (status.room.as_str(), format!(" --as {}", status.floor))
    };
    let voting = status.may(&status.floor, Kind::Vote).is_ok();
    let answer = if voting { format!("vote {room} OPTION") } else { format!("say {room} TEXT") };
    let mut lines = circumstances(status);
    lines.push(format!(
        "It is your turn. Answer with `substrate {answer}{you} --turn {}`, or `pass`.",
        status.turn
    ));
    lines.join("\n")
}

/// What is special about this turn.
fn circumstances(status: &Status) -> Vec<String> {
    let lines = [
        status.reason.clone(),
        status.stage.as_ref().map(ToString::to_string),
        status
            .blind_next
            .then(|| "The round after the moderator's next turn will be blind.".into()),
        status.question.map(|seq| format!("The question for this turn is in #{seq}.")),
        status.summarizing.then(|| "This turn is for a summary of the room so far.".into()),
        status.deadline().map(|deadline| {
            format!("This turn is skipped in {} s.", deadline.since(Time::now()).as_secs())
        }),
        budget(status),
    ];
    lines.into_iter().flatten().map(|line| harmless_line(&line).into_owned()).collect()
}

pub fn budget(status: &Status) -> Option<String> {
    let now = status.paused_at.unwrap_or_else(Time::now);
    status.budget.as_ref().map(|budget| format!("Left of the budget: {}.", budget.left(now)))
}

pub fn tokens(usage: Usage) -> String {
    format!("{} tokens ({} in, {} out)", usage.total(), usage.input, usage.output)
}

pub fn status(status: &Status, presence: &[Presence]) -> String {
    let used = status.usage.map(|usage| format!(" · {}", tokens(usage))).unwrap_or_default();
    let heading = format!(
        "{}  {}\n{} · round {} · turn {} · last entry #{}{used}\n",
        status.room,
        harmless_line(&status.topic),
        status.status,
        status.round,
        status.turn,
        status.head
    );
    let open = status.status != Phase::Ended;
    let row = |Presence { name, activity, hand }: &Presence| {
        let holds = open && *name == status.floor;
        let activity = match activity {
            Activity::Away => "away".into(),
            Activity::Waiting => "waiting".into(),
            Activity::Writing { .. } => "writing".into(),
            Activity::Failed { reason } => format!("failed: {}", harmless_line(reason)),
        };
        let used = status.usage_of(name).total();
        let facts = [
            (*name == status.moderator).then(|| "moderator".into()),
            holds.then(|| "has the floor".into()),
            (open && *name == status.next).then(|| "next".into()),
            open.then_some(activity),
            hand.then(|| "hand up".into()),
            (used > 0).then(|| format!("{used} tokens")),
        ];
        vec![
            format!("{} {name}", if holds { '▶' } else { ' ' }),
            facts.into_iter().flatten().collect::<Vec<_>>().join(" · "),
        ]
    };
    let seats = table(presence.iter().map(row).collect());
    [heading, seats].into_iter().chain(circumstances(status)).collect::<Vec<_>>().join("\n")
}

pub fn room_table(statuses: &[Status]) -> String {
    let row = |status: &Status| {
        let floor =
            if status.status == Phase::Ended { String::new() } else { status.floor.to_string() };
        vec![
            status.room.to_string(),
            status.status.to_string(),
            floor,
            status.head.to_string(),
            harmless_line(&status.topic).into(),
        ]
    };
    let heading = ["ROOM", "STATUS", "FLOOR", "ENTRIES", "TOPIC"].map(String::from).to_vec();
    table([heading].into_iter().chain(statuses.iter().map(row)).collect())
}

fn table(rows: Vec<Vec<String>>) -> String {
    let columns = rows.first().map_or(0, Vec::len);
    let widest = |column: usize| rows.iter().map(|row| fit::width(&row[column])).max().unwrap_or(0);
    let widths: Vec<_> = (0..columns).map(widest).collect();
    let line = |row: &Vec<String>| {
        let (last, others) = row.split_last().expect("a row has a cell");
        let padded = others
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - fit::width(cell))));
        (padded.collect::<String>() + last).trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
