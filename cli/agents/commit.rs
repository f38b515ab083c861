//! `substrate commit`.

use serde_json::{Value, json};
use substrate_agents::RoomChanges;
use substrate_gateway::{PATIENCE, is_invite};
use substrate_kernel::Problem;
use substrate_text::{escape_controls, escape_line};

use crate::confirm::{can_ask, confirm};
use crate::context::Context;
use crate::output::{self, Outcome};

pub const HELP: &str = "Examples:
  substrate commit api --as chair
  substrate commit api --as chair --yes -m \"Drop XML from v2\"

Your other edits and your staged work stay as they are, even in the same file. Your hooks run.";

const EDITOR_NOTE: &str =
    "# Lines that begin with # are left out, and an empty message commits nothing.";

#[derive(clap::Args)]
pub struct Commit {
    /// A room's name, or its moderator's invite URL, made with --control
    room: String,
    /// The message, in place of the room's topic. No editor opens
    #[arg(short, long, value_name = "TEXT")]
    message: Option<String>,
    /// Go ahead without asking, and without an editor
    #[arg(long)]
    yes: bool,
}

impl Commit {
    pub fn run(self, context: &Context) -> Outcome {
        if is_invite(&self.room) {
            return self.run_from_afar(context);
        }
        let seat = context.seat(&self.room)?;
        let commit = RoomChanges::of(&context.space()?, &*seat)?.plan_commit()?;
        let message = commit.message(self.message.as_deref())?;
        let message = self.agree(context, &commit.shown, message, commit.editor())?;
        let made = commit.make(Some(&message))?;
        if context.json {
            return output::json(&made);
        }
        if !made.hooks.is_empty() {
            output::note(&made.hooks);
        }
        output::line(made.in_words())
    }

    fn run_from_afar(&self, context: &Context) -> Outcome {
        let seat = context.remote_seat(&self.room, Some(PATIENCE))?;
        let preview = seat.call("commit", json!({"text": self.message, "preview": true}))?;
        let text = |data: &Value, name| data[name].as_str().unwrap_or_default().to_owned();
        let message =
            self.agree(context, &text(&preview, "diff"), text(&preview, "message"), None)?;
        let made = seat.call("commit", json!({"text": message}))?;
        match context.json {
            true => output::json(&made),
            false => output::line(format!("Committed as {}.", escape_line(&text(&made, "commit")))),
        }
    }

    /// Shows the diff, asks, and gives the message as the user leaves it.
    fn agree(
        &self,
        context: &Context,
        diff: &str,
        message: String,
        editor: Option<String>,
    ) -> Result<String, Problem> {
        let diff = diff.trim_end_matches('\n');
        if !context.json {
            output::line(escape_controls(diff))?;
        } else if !self.yes && can_ask() {
            output::note(diff);
        }
        if !self.yes {
            confirm("Commit these changes?")?;
        }
        if self.yes || self.message.is_some() {
            return Ok(message);
        }
        let edited = substrate_tui::edit_in(editor, &format!("{message}\n\n{EDITOR_NOTE}\n"))?;
        Ok(edited.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n"))
    }
}
