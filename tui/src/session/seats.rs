//! Filling seats and undoing their work, which the host does: agents, invites and reverts.

use chrono::Local;
use substrate_kernel::Problem;
use substrate_turns::{Act, Entry, Name, Refusal, parse_name};

use super::Session;
use crate::Host;
use crate::host::{Agent, Approval, Revert};

impl Session {
    /// Never empty.
    pub fn unseated_agents(&self, host: &dyn Host) -> Result<Vec<Agent>, Problem> {
        let mut agents = host.agents(Some(self.space()?));
        agents.retain(|agent| self.status.participant(&agent.name).is_none());
        let hint = "Define one with `substrate agent add`, or install Claude Code, Codex, Gemini CLI or Ollama.";
        non_empty(agents, || {
            Problem::usage("no_agent", "No other agent was found on this machine.", hint)
        })
    }

    pub fn seat_agent(&mut self, name: &str, host: &dyn Host) -> Result<(), Problem> {
        let name = parse_name(name)?;
        host.adopt(self.space()?, &name)?;
        if self.status.participant(&name).is_none() {
            self.act(Act::SeatAdd { name })?;
        }
        Ok(())
    }

    /// For the agent that is named, or else for all that are seated. Never empty.
    pub fn approvals(&self, name: &str, host: &dyn Host) -> Result<Vec<Approval>, Problem> {
        let names =
            if name.is_empty() { self.status.seats.clone() } else { vec![parse_name(name)?] };
        non_empty(host.approvals(self.space()?, &names)?, || {
            Problem::usage(
                "no_agent",
                "No agent is waiting for your approval.",
                "`substrate agent list` shows them all.",
            )
        })
    }

    /// The URL, and sentences to go with it.
    pub fn invite(&self, seat: &Name, host: &dyn Host) -> Result<(String, Vec<String>), Problem> {
        self.require_moderator()?;
        let room = &self.status.room;
        let invitation =
            host.invite(self.space()?, room, seat).map_err(|problem| self.in_our_words(problem))?;
        let expires = invitation.expires.0.with_timezone(&Local).format("%Y-%m-%d %H:%M");
        let mut notes = vec![
            "Open it in a browser, hand it to an agent that can fetch URLs, or run `substrate tui URL`. For MCP, add /mcp.".to_owned(),
            format!("Whoever has it can read the room and speak as {seat} until {expires}. `substrate invite {room} {seat} --revoke` ends that."),
        ];
        if invitation.is_served_here {
            notes.push("It works on this machine, for as long as you stay. For other machines, see `substrate serve --help`.".into());
        }
        Ok((invitation.url, notes))
    }

    /// Fails if the revert would be refused, so that nobody is asked in vain.
    pub fn preview_revert(&self, entry: &Entry, host: &dyn Host) -> Result<Revert, Problem> {
        self.require_moderator()?;
        let revert = host.preview_revert(self.space()?, entry)?;
        if !revert.touched.is_empty() {
            let message = format!(
                "These files have changed since #{}: {}.",
                entry.seq,
                revert.touched.join(", ")
            );
            return Err(Problem::usage(
                "touched",
                message,
                "Revert the later turns first, or change them by hand.",
            ));
        }
        Ok(revert)
    }

    fn require_moderator(&self) -> Result<(), Problem> {
        if self.is_moderator() {
            Ok(())
        } else {
            Err(self.in_our_words(self.status.refusal(&Refusal::NotModerator)))
        }
    }
}

impl Revert {
    pub fn question(&self, seq: u64) -> String {
        if self.is_undo { format!("Undo the revert of #{seq}?") } else { format!("Revert #{seq}?") }
    }
}

fn non_empty<T>(items: Vec<T>, otherwise: impl FnOnce() -> Problem) -> Result<Vec<T>, Problem> {
    if items.is_empty() { Err(otherwise()) } else { Ok(items) }
}
