//! `substrate changes` and `substrate revert`.

use serde_json::json;
use substrate_agents::{Changes, Direction, RoomChanges};
use substrate_kernel::Problem;
use substrate_text::{escape_controls, escape_line};
use substrate_turns::{Refusal, Seat, parse_name};

use crate::context::Context;
use crate::output::{self, Outcome};

/// No room has this many entries, and no run's id is shorter.
const RUN_ID_LENGTH: usize = 12;

#[derive(clap::Args)]
pub struct Show {
    /// A room's name, or an invite URL
    room: String,
    /// The entry that ended or stopped a turn, or its run [default: all turns]
    #[arg(value_name = "SEQ_OR_RUN")]
    turn: Option<String>,
}

#[derive(clap::Args)]
pub struct Turn {
    /// A room's name, or the invite URL with which this machine took the turn
    room: String,
    /// The entry that ended or stopped the turn, or its run
    #[arg(value_name = "SEQ_OR_RUN")]
    turn: String,
}

#[derive(clap::Args)]
pub struct Revert {
    #[command(flatten)]
    turn: Turn,
    /// Put the turn's changes back again
    #[arg(long)]
    undo: bool,
    /// Go ahead without asking
    #[arg(long)]
    yes: bool,
}

impl Show {
    pub fn run(self, context: &Context) -> Outcome {
        let is_invite = substrate_gateway::is_invite(&self.room);
        let Some(turn) = self.turn.clone() else {
            return if is_invite {
                self.show_from_afar(context, None)
            } else {
                self.show_room(context)
            };
        };
        match entry_number(&turn).filter(|_| is_invite) {
            Some(seq) if self.is_on_moderators_host(context, seq)? => {
                self.show_from_afar(context, Some(seq))
            }
            _ => Turn { room: self.room, turn }.show(context),
        }
    }

    /// Only a turn that was taken on the room's machine lists its files.
    fn is_on_moderators_host(&self, context: &Context, seq: u64) -> Result<bool, Problem> {
        let seat = context.seat(&self.room)?;
        let is_moderator = Changes::check_moderator(&seat.status()?).is_ok();
        Ok(is_moderator && seat.entry(seq)?.is_some_and(|entry| entry.work.has_files()))
    }

    fn show_room(&self, context: &Context) -> Outcome {
        let changes = RoomChanges::of(&context.space()?, &*context.seat(&self.room)?)?;
        let diff = changes.diff()?;
        if context.json {
            return output::json(&json!({
                "files": diff.files, "diff": diff.text, "incomplete": diff.is_incomplete, "unknown": changes.unknown,
            }));
        }
        output::line(escape_controls(changes.shown(&diff).trim_end_matches('\n')))
    }

    fn show_from_afar(&self, context: &Context, seq: Option<u64>) -> Outcome {
        let diff = diff_from_afar(context, &self.room, seq)?;
        match context.json {
            true => output::json(&json!({"diff": diff})),
            false => output::line(escape_controls(diff.trim_end_matches('\n'))),
        }
    }
}

/// Of one entry or of all, for the moderator of a room on another machine.
pub fn diff_from_afar(context: &Context, url: &str, seq: Option<u64>) -> Result<String, Problem> {
    let seat = context.remote_seat(url, Some(substrate_gateway::PATIENCE))?;
    let (mut diff, mut offset) = (String::new(), Some(0));
    while offset.is_some() {
        let page = seat.call("changes", json!({"seq": seq, "offset": offset}))?;
        diff += page["diff"].as_str().unwrap_or_default();
        offset = page["offset"].as_u64().filter(|next| Some(*next) > offset);
    }
    Ok(diff)
}

/// `None` for a run's id.
fn entry_number(typed: &str) -> Option<u64> {
    let typed = typed.trim_start_matches('#');
    typed.parse().ok().filter(|_| typed.len() < RUN_ID_LENGTH)
}

impl Turn {
    /// There is no seat for a guest, whose files are their own and not the moderator's.
    fn open(&self, context: &Context) -> Result<(Changes, Option<Box<dyn Seat>>), Problem> {
        let space = context.space()?;
        let is_guest = substrate_gateway::is_invite(&self.room);
        let typed = self.turn.trim_start_matches('#');
        let Some(seq) = entry_number(typed) else {
            let seat = (!is_guest).then(|| context.seat(&self.room)).transpose()?;
            return Ok((Changes::find(&space, parse_name(typed)?.as_str())?, seat));
        };
        let seat = context.seat(&self.room)?;
        let Some(entry) = seat.entry(seq)? else {
            return Err(seat.status()?.refusal(&Refusal::NoSuchEntry(seq)));
        };
        match entry.work.run.as_deref().filter(|_| is_guest) {
            None => Ok((Changes::of(&space, &entry)?, Some(seat))),
            // An entry that came by URL lists no files.
            Some(run) if entry.work.changed.is_empty() => Ok((Changes::of_run(&space, run)?, None)),
            Some(_) => Err(Problem::usage(
                "no_changes",
                format!("Entry {seq} changed files on the machine that has the room."),
                "Run this there, with the room's name.",
            )),
        }
    }

    fn show(&self, context: &Context) -> Outcome {
        let (changes, _) = self.open(context)?;
        let (diff, reverted) = (changes.diff()?, changes.is_reverted()?);
        if context.json {
            return output::json(&json!({
                "files": diff.files, "diff": diff.text, "reverted": reverted, "incomplete": diff.is_incomplete,
            }));
        }
        let note = if reverted { "This turn has been reverted.\n" } else { "" };
        output::line(format!(
            "{note}{}",
            escape_controls(Changes::shown(&diff).trim_end_matches('\n'))
        ))
    }
}

impl Revert {
    pub fn run(self, context: &Context) -> Outcome {
        let (changes, seat) = self.turn.open(context)?;
        if let Some(seat) = &seat {
            Changes::check_moderator(&seat.status()?)?;
        }
        if changes.is_reverted()? != self.undo {
            let (message, hint) = match self.undo {
                true => ("That turn is not reverted.", "Leave out `--undo` to revert it."),
                false => {
                    ("That turn is already reverted.", "Add `--undo` to put its changes back.")
                }
            };
            return Err(Problem::usage("wrong_direction", message, hint));
        }
        let direction = if self.undo { Direction::Apply } else { Direction::Revert };
        let preview = changes.preview(direction)?;
        // With files in its way it is refused below, and there is nothing to ask.
        if preview.touched.is_empty() {
            if !context.json {
                output::line(escape_controls(
                    Changes::shown_preview(&preview).trim_end_matches('\n'),
                ))?;
            }
            if !self.yes {
                crate::confirm::confirm("Make these changes?")?;
            }
        }
        let done = changes.apply(direction, seat.as_deref())?;
        if context.json {
            return output::json(&json!({
                "files": done.files, "left": done.left, "reverted": !self.undo, "entry": done.recorded,
                "kept": done.kept.map(|folder| folder.display().to_string()),
            }));
        }
        let paths: Vec<_> = done.files.iter().map(|file| escape_line(&file.path)).collect();
        output::line(match (paths.is_empty(), self.undo) {
            (true, _) => "The files were done already, and it is now on record.".into(),
            (false, true) => format!("Restored {}.", paths.join(", ")),
            (false, false) => format!("Reverted {}.", paths.join(", ")),
        })?;
        let Some(kept) = done.kept else { return Ok(()) };
        output::line(format!(
            "What it replaced is kept in {}.",
            escape_line(&kept.display().to_string())
        ))
    }
}
