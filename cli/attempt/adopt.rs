//! `substrate adopt`.

use serde_json::json;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use substrate_agents::{Adoption, Changes};
use substrate_gateway::is_invite;
use substrate_kernel::Problem;
use substrate_text::{OrLog, escape_controls, escape_line};
use substrate_turns::{Act, Entry};

use super::Venue;
use super::report::{MOST_FILES_NAMED, how_to_undo};
use crate::agents::diff_from_afar;
use crate::confirm::{can_ask, confirm};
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
        match self.preview(context, &venue) {
            Ok(diff) if !context.json => {
                output::line(escape_controls(diff.trim_end_matches('\n')))?
            }
            Ok(diff) if !self.yes && can_ask() => output::note(diff.trim_end_matches('\n')),
            // Adopting fails in the same way, unless it is only a repeat.
            Err(problem) if !self.yes => return Err(problem),
            _ => {}
        }
        let entry = venue.moderator.entry(self.seq)?;
        entry.and_then(|entry| entry.work.doubt_about_patch()).into_iter().for_each(output::note);
        if !self.yes {
            confirm(match venue.space {
                Some(_) => "Make these changes?",
                None => "Apply this patch to the files on the room's machine?",
            })?;
        }
        let entry = apply(&venue, self.seq)?;
        if context.json {
            return output::json(&json!({"changed": entry.work.changed, "entry": entry}));
        }
        let files = entry.work.files_in_words(MOST_FILES_NAMED).unwrap_or_default();
        let undo = how_to_undo(&venue, &venue.moderator.status()?, entry.seq);
        output::line(format!("Adopted #{}: {}.\n{undo}", self.seq, escape_line(&files)))
    }

    fn preview(&self, context: &Context, venue: &Venue) -> Result<String, Problem> {
        let Some(space) = &venue.space else {
            return diff_from_afar(context, &self.room, Some(self.seq));
        };
        Ok(Changes::shown_preview(&Adoption::of(space, &*venue.moderator, self.seq)?.preview()?))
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
