//! `substrate adopt`.

use serde_json::json;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use substrate_agents::{Adoption, Changes};
use substrate_gateway::is_invite;
use substrate_kernel::Problem;
use substrate_text::{OrLog, escape_controls, escape_line};
use substrate_turns::{Act, Entry};

use super::Venue;
use super::report::room_and_name;
use crate::confirm::confirm;
use crate::context::Context;
use crate::output::{self, Outcome};

#[derive(clap::Args)]
pub struct Adopt {
    /// A room's name, or an invite URL that was made with --control
    room: String,
    /// The entry that has the patch
    #[arg(value_parser = |typed: &str| typed.trim_start_matches('#').parse::<u64>())]
    seq: u64,
    /// Go ahead without asking
    #[arg(long)]
    yes: bool,
}

impl Adopt {
    pub fn run(self, context: &Context) -> Outcome {
        let space = (!is_invite(&self.room)).then(|| context.space_of(&self.room)).transpose()?;
        let venue = Venue { space, moderator: context.seat(&self.room)? };
        let mut question =
            format!("Apply the patch of #{} to the files on the room's machine?", self.seq);
        if let Some(space) = &venue.space {
            let preview = Adoption::of(space, &*venue.moderator, self.seq)?.preview()?;
            if !context.json {
                output::line(escape_controls(
                    Changes::shown_preview(&preview).trim_end_matches('\n'),
                ))?;
            }
            question = "Make these changes?".into();
        }
        if !self.yes {
            confirm(&question)?;
        }
        let entry = apply(&venue, self.seq)?;
        if context.json {
            return output::json(&json!({"changed": entry.work.changed, "entry": entry}));
        }
        let files = entry.work.files_in_words(usize::MAX).unwrap_or_default();
        let revert = room_and_name(&venue, &venue.moderator.status()?, &format!(" {}", entry.seq));
        output::line(format!(
            "Adopted #{}: {}.\nUndo it: substrate revert {revert}",
            self.seq,
            escape_line(&files)
        ))
    }
}

pub fn apply(venue: &Venue, seq: u64) -> Result<Entry, Problem> {
    let moderator = &*venue.moderator;
    let Some(space) = &venue.space else {
        return moderator.act(Act::Adopt { seq }.in_turn(moderator.status()?.turn));
    };
    // It takes a moment, and half a patch is of use to nobody.
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, Default::default()).or_log("put off a signal");
    }
    Ok(Adoption::of(space, moderator, seq)?.apply(moderator)?.recorded)
}
