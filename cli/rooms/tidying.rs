//! `substrate room`: renaming, archiving and deleting rooms.

use clap::Subcommand;
use serde_json::json;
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
    /// Delete a room for good, with its runs, snapshots, drafts, sessions, invites and spare copies
    #[command(after_help = "Example:\n  substrate room delete api")]
    Delete {
        /// The room
        room: String,
        /// Don't ask first
        #[arg(long, short)]
        yes: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        let (Self::Rename { old: room, .. }
        | Self::Archive { room }
        | Self::Unarchive { room }
        | Self::Delete { room, .. }) = &self;
        let space = context.space_of(room)?;
        let (json, sentence) = match self {
            Self::Rename { old, new } => {
                let (old, new) = (space.vacant_room(&old, None)?, parse_name(&new)?);
                rename(&space, &old, &new)?;
                (json!({ "room": new, "was": old }), format!("Renamed {old} to {new}."))
            }
            Self::Archive { room } => {
                let room = space.set_archived(&room, true)?;
                let sentence = format!("Archived {room}. `substrate rooms --all` still lists it.");
                (json!({ "room": room, "archived": true }), sentence)
            }
            Self::Unarchive { room } => {
                let room = space.set_archived(&room, false)?;
                (json!({ "room": room, "archived": false }), format!("{room} is listed again."))
            }
            Self::Delete { room, yes } => {
                let name = space.vacant_room(&room, None)?;
                if !yes {
                    confirm(&format!("Delete {name} for good, with its runs and drafts?"))?;
                    // Someone may have come in meanwhile.
                    space.vacant_room(&room, None)?;
                }
                Progress::during("Deleting", || delete(&space, &name))?;
                let git = " If it was ever committed, git's history still has it.";
                let sentence =
                    format!("Deleted {name}.{}", if space.is_in_git() { git } else { "" });
                (json!({ "room": name, "deleted": true }), sentence)
            }
        };
        if context.json { output::json(&json) } else { output::line(sentence) }
    }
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
