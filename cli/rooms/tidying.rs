//! `substrate room`: renaming, archiving and deleting rooms.

use clap::Subcommand;
use serde_json::{Value, json};
use substrate_agents::tidying;
use substrate_turns::{Name, Space, parse_name};

use crate::ask::move_last_asked;
use crate::confirm::confirm;
use crate::context::Context;
use crate::output::{self, Outcome};
use crate::progress::Progress;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Give a room another name; its invites, drafts and sessions go on
    #[command(after_help = "Example:\n  substrate room rename api api-v2")]
    Rename {
        /// The room
        old: String,
        /// Its new name
        new: String,
    },
    /// Leave a room out of lists, until something is written in it
    #[command(after_help = "Example:\n  substrate room archive api")]
    Archive {
        /// The room
        room: String,
    },
    /// List an archived room again
    #[command(after_help = "Example:\n  substrate room unarchive api")]
    Unarchive {
        /// The room
        room: String,
    },
    /// Delete rooms for good, with their runs, snapshots, drafts, sessions, invites and spare copies
    #[command(after_help = "Example:\n  substrate room delete api")]
    Delete {
        /// One room or several
        #[arg(required = true, value_name = "ROOM")]
        rooms: Vec<String>,
        /// Don't ask first
        #[arg(long, short)]
        yes: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Rename { old, new } => {
                let space = context.space_of(&old)?;
                let (old, new) = (space.vacant_room(&old, None)?, parse_name(&new)?);
                rename(&space, &old, &new)?;
                let sentence = format!("Renamed {old} to {new}.");
                report(context, json!({ "room": new, "was": old }), sentence)
            }
            Self::Archive { room } => {
                let room = context.space_of(&room)?.set_archived(&room, true)?;
                let sentence = format!("Archived {room}. `substrate rooms --all` still lists it.");
                report(context, json!({ "room": room, "archived": true }), sentence)
            }
            Self::Unarchive { room } => {
                let room = context.space_of(&room)?.set_archived(&room, false)?;
                let sentence = format!("{room} is listed again.");
                report(context, json!({ "room": room, "archived": false }), sentence)
            }
            Self::Delete { rooms, yes } => delete_all(context, &rooms, yes),
        }
    }
}

fn report(context: &Context, json: Value, sentence: String) -> Outcome {
    if context.json { output::json(&json) } else { output::line(sentence) }
}

/// All are looked up first, so that one wrong name deletes nothing.
fn delete_all(context: &Context, rooms: &[String], is_confirmed: bool) -> Outcome {
    let mut found: Vec<(Space, Name)> = Vec::new();
    for room in rooms {
        let space = context.space_of(room)?;
        let name = space.vacant_room(room, None)?;
        if found.iter().all(|(_, earlier)| *earlier != name) {
            found.push((space, name));
        }
    }
    if !is_confirmed {
        let names: Vec<_> = found.iter().map(|(_, name)| name.as_str()).collect();
        let whose = if names.len() == 1 { "its" } else { "their" };
        confirm(&format!("Delete {} for good, with {whose} runs and drafts?", names.join(", ")))?;
    }
    for (space, name) in found {
        // Someone may have come in meanwhile.
        space.vacant_room(name.as_str(), None)?;
        Progress::during("Deleting", || delete(&space, &name))?;
        let git = " If it was ever committed, git's history still has it.";
        let sentence = format!("Deleted {name}.{}", if space.is_in_git() { git } else { "" });
        report(context, json!({ "room": name, "deleted": true }), sentence)?;
    }
    Ok(())
}

pub fn rename(space: &Space, old: &Name, new: &Name) -> Outcome {
    space.rename_room(old, new)?;
    tidying::follow_rename(space, old, new)?;
    move_last_asked(space, old, Some(new));
    substrate_gateway::move_invites(space, old, Some(new))
}

/// The room goes last, so that a deletion that was cut short can be done again.
pub fn delete(space: &Space, room: &Name) -> Outcome {
    tidying::forget_room(space, room)?;
    substrate_gateway::move_invites(space, room, None)?;
    move_last_asked(space, room, None);
    space.delete_room(room)
}
