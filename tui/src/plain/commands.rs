//! Carries out typed commands in plain mode. Where the screen opens a dialog, this asks in a line.

use substrate_kernel::Problem;
use substrate_turns::{Act, Name, parse_name};

use super::{Awaiting, Plain, quote, say, show_entry};
use crate::app::Outcome;
use crate::commands::{CommandId, Global};
use crate::session::{Action, Question, Typed, entry_number, excerpt, how_many};
use crate::{Place, fit};

/// The commands that are nothing without a screen, and what does their job instead.
fn instead(id: CommandId) -> Option<&'static str> {
    match (id.action(), id.action()) {
        (Some(Action::Run | Action::Runs | Action::Replay), _) => {
            Some("`substrate replay RUN | cat` tells a run in words.")
        }
        (Some(Action::New), _) => Some("`substrate new` makes a room."),
        (Some(Action::Copy | Action::Edit), _) | (_, Some(Global::Theme | Global::Mouse)) => {
            Some("Leave out `--plain` to use it.")
        }
        _ => None,
    }
}

impl Plain {
    pub(super) fn run(&mut self, id: CommandId, argument: &str) -> Outcome {
        if let Some(hint) = instead(id) {
            return Err(Problem::usage(
                "plain",
                format!("/{} needs the full screen.", id.command().name),
                hint,
            ));
        }
        match (id.action(), id.action()) {
            (Some(action), _) => self.carry_out(action, argument),
            (_, Some(Global::Quit)) => {
                let quit = |plain: &mut Self| {
                    plain.is_done = true;
                    Ok(())
                };
                match self.attending.objection() {
                    Some(objection) => self.confirm(objection + " Quit?", quit),
                    None => quit(self),
                }
            }
            _ => self.help(),
        }
    }

    fn help(&self) -> Outcome {
        say(
            "Enter sends a line. End it with a backslash to go on in the next. An empty line sends the draft, or says whose turn it is. You can use these commands now:",
        )?;
        let usable = Typed::commands().filter(|id| {
            instead(*id).is_none() && id.action().is_none_or(|action| self.session.can(action))
        });
        usable
            .map(CommandId::command)
            .try_for_each(|command| say(format!("{}: {}.", command.usage(), command.about)))
    }

    pub(super) fn carry_out(&mut self, action: Action, argument: &str) -> Outcome {
        if let Some(kind) = action.kind() {
            self.session.check(kind)?;
        }
        if let Some(question) = action.question(argument, &self.session.status) {
            self.awaiting = Awaiting::Argument(action, argument.to_owned());
            return say(match question {
                Question::Choose { title, choices } => {
                    format!("{title} (type one of {}):", choices.join(", "))
                }
                Question::Write { title, example } => format!("{title} ({example}):"),
            });
        }
        let me = self.session.me.clone();
        match action {
            Action::Hand => say(self.session.toggle_hand()?),
            Action::Decisions if self.session.status.decisions.is_empty() => {
                say("Nothing has been decided yet.")
            }
            Action::Decisions => self.session.decisions()?.iter().try_for_each(show_entry),
            Action::Goto => show_entry(&self.session.entry(entry_number(argument)?)?),
            Action::Search => self.search(argument),
            Action::Passes => {
                self.shows_passes = !self.shows_passes;
                say(if self.shows_passes {
                    "Passes are shown from now on."
                } else {
                    "Passes are hidden."
                })
            }
            Action::Export => say(self.session.exporter(argument, &self.host.folder())?()?),
            Action::Fork => self.go_to(
                self.session.elsewhere(self.session.forker(argument, None)?()?.as_str(), me)?,
            ),
            Action::Open if argument.is_empty() => {
                let rooms = self.session.space()?.room_names()?;
                say(format!(
                    "The rooms are: {}.",
                    rooms.iter().map(Name::as_str).collect::<Vec<_>>().join(", ")
                ))
            }
            Action::Open => self.go_to(self.session.elsewhere(argument, me)?),
            Action::As => self.go_to(
                self.session.elsewhere(self.session.status.room.as_str(), parse_name(argument)?)?,
            ),
            Action::Changes => quote(
                &self
                    .host
                    .diff(self.session.space()?, &self.session.entry(entry_number(argument)?)?)?,
            ),
            Action::Revert => self.offer_revert(entry_number(argument)?),
            Action::Invite => {
                let (url, notes) = self.session.invite(&parse_name(argument)?, &*self.host)?;
                say(url).and_then(|()| notes.iter().try_for_each(say))
            }
            Action::Trust => {
                let approval = self.session.approvals(argument, &*self.host)?.remove(0);
                approval.disclosure.iter().try_for_each(say)?;
                self.confirm(format!("Let {} run?", approval.name), |_| {
                    (approval.approve)().and_then(|()| say("It may run."))
                })
            }
            Action::Agent if argument.is_empty() => {
                let agents = self.session.unseated_agents(&*self.host)?;
                agents
                    .iter()
                    .try_for_each(|agent| say(format!("/agent {}: {}.", agent.name, agent.about)))
            }
            Action::Agent => self.session.seat_agent(argument, &*self.host),
            Action::Discard => {
                self.set_draft(String::new()).and_then(|()| say("The draft is empty."))
            }
            _ => match action
                .act(argument, &self.draft, &self.session.status)?
                .ok_or_else(|| action.misused())?
            {
                Act::End => self
                    .confirm(format!("End {} for good?", self.session.status.room), |plain| {
                        plain.act(Act::End)
                    }),
                act => self.act(act),
            },
        }
    }

    fn act(&mut self, act: Act) -> Outcome {
        let entry = self.session.act(act)?;
        let was_draft = entry.kind.is_answer() && entry.body == self.draft.trim_end();
        if was_draft { self.set_draft(String::new()) } else { Ok(()) }
    }

    fn offer_revert(&mut self, seq: u64) -> Outcome {
        let entry = self.session.entry(seq)?;
        let revert = self.session.preview_revert(&entry, &*self.host)?;
        quote(&revert.diff)?;
        self.confirm(revert.question(seq), move |plain| {
            plain.host.revert(plain.session.space()?, &entry, &revert, &*plain.session.place.seat)
        })
    }

    fn search(&self, text: &str) -> Outcome {
        let matches = self.session.searcher()(text)?;
        say(format!("Matches: {}.", how_many(&matches)))?;
        matches.iter().try_for_each(|found| {
            say(format!(
                "  {} #{} {}: {}",
                found.room,
                found.entry.seq,
                found.entry.author,
                fit::prefix(&excerpt(found), 160)
            ))
        })
    }

    fn go_to(&mut self, place: Place) -> Outcome {
        let mut left =
            std::mem::replace(self, Self::enter(self.host.clone(), place, self.events.clone())?);
        std::mem::swap(&mut self.attending, &mut left.attending);
        Ok(())
    }
}
