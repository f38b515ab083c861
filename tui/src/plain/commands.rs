//! Runs a command in plain mode, and renders its response. Where the screen opens a dialog, this
//! asks in a line.

use substrate_kernel::Problem;
use substrate_turns::Name;

use super::{Awaiting, Plain, quote, say, show_entry};
use crate::app::Outcome;
use crate::commands::{Action as _, CommandId, Global};
use crate::session::{
    Action, Confirmation, Content, Grounds, Question, Response, Typed, View, excerpt, how_many,
};
use crate::{Place, fit};

const LEAVE_OUT_PLAIN: &str = "Leave out `--plain` to use it.";

fn needs_full_screen(id: CommandId, instead: &str) -> Problem {
    Problem::usage("plain", format!("/{} needs the full screen.", id.command().name), instead)
}

fn show(content: &Content) -> Outcome {
    match content {
        Content::Paragraphs(all) => all.iter().try_for_each(|(_, text)| say(text)),
        Content::Link { url, notes } => [url].into_iter().chain(notes).try_for_each(say),
        Content::Diff { diff, .. } => quote(diff),
        Content::Markdown(text) => quote(text),
        Content::Decisions(entries) => entries.iter().try_for_each(show_entry),
    }
}

impl Plain {
    pub(super) fn run(&mut self, id: CommandId, argument: &str) -> Outcome {
        if let Some(action) = id.action() {
            return self.carry_out(action, argument);
        }
        match id.action() {
            Some(Global::Help) => self.help(),
            Some(Global::Quit) => {
                let quit = |plain: &mut Self| {
                    plain.is_done = true;
                    Ok(())
                };
                match self.drivers.objection() {
                    Some(objection) => self.confirm(objection + " Quit?", quit),
                    None => quit(self),
                }
            }
            Some(
                Global::Palette | Global::Theme | Global::Mouse | Global::Redraw | Global::Suspend,
            )
            | None => Err(needs_full_screen(id, LEAVE_OUT_PLAIN)),
        }
    }

    fn help(&self) -> Outcome {
        say(
            "Enter sends a line. End it with a backslash to go on in the next. An empty line sends the draft, or says whose turn it is. You can use these commands now:",
        )?;
        let usable = Typed::commands().filter(|id| match id.action::<Action>() {
            Some(action) => action.screen_command().is_none() && self.session.can(action),
            None => matches!(id.action(), Some(Global::Help | Global::Quit)),
        });
        usable
            .map(CommandId::command)
            .try_for_each(|command| say(format!("{}: {}.", command.usage(), command.about)))
    }

    pub(super) fn carry_out(&mut self, action: Action, argument: &str) -> Outcome {
        let view = View { draft: &self.draft, ..View::default() };
        match self.session.dispatch(action, argument, &view, &*self.host) {
            Ok(response) => self.render(action, response),
            Err(problem) => {
                let argument = argument.to_owned();
                self.ask_about_secret(problem, move |plain| plain.carry_out(action, &argument))
            }
        }
    }

    fn render(&mut self, action: Action, response: Response) -> Outcome {
        match response {
            Response::All(all) => all.into_iter().try_for_each(|it| self.render(action, it)),
            Response::Say(sentence) => say(sentence),
            Response::Wrote(entry) => {
                let was_draft = entry.kind().is_answer() && entry.body == self.draft.trim_end();
                if was_draft { self.set_draft(String::new()) } else { Ok(()) }
            }
            Response::Ask { question, so_far } => self.ask(question, action, so_far),
            // One line answers one question. The command, given again, asks the next.
            Response::Confirm(all) => {
                all.into_iter().next().map_or(Ok(()), |it| self.ask_yes_or_no(action, it))
            }
            Response::Show(page) => show(&page.content),
            Response::ShowEntry(entry) => show_entry(&entry),
            Response::GoTo(place) => self.go_to(place),
            Response::NoRoomLeft => {
                self.is_done = true;
                say("No room is left.")
            }
            Response::WithoutDrivers { room, then } => {
                self.drivers.stop(&room);
                let response = then(&mut self.session, &*self.host)?;
                self.render(action, response)
            }
            // It is waited for, since the next line of a script may rely on it.
            Response::Background { work, .. } => {
                let response = work()(&mut self.session, &*self.host)?;
                self.render(action, response)
            }
            Response::Search(text) => self.search(&text),
            Response::TogglePasses => {
                self.shows_passes = !self.shows_passes;
                say(if self.shows_passes {
                    "Passes are shown from now on."
                } else {
                    "Passes are hidden."
                })
            }
            Response::DiscardDraft => {
                self.set_draft(String::new()).and_then(|()| say("The draft is empty."))
            }
            Response::Draft(_) => Err(action.id().command().misused()),
            Response::FullScreen(command, _) => {
                Err(needs_full_screen(action.id(), command.instead()))
            }
        }
    }

    fn ask(&mut self, question: Question, action: Action, so_far: String) -> Outcome {
        let command = action.id().command();
        let line = match question {
            Question::Choose { title, choices } => {
                format!("{title} (type one of {}):", choices.join(", "))
            }
            Question::Write { title, example } => format!("{title} ({example}):"),
            Question::Pick { choices, .. } => {
                return choices.iter().try_for_each(|(choice, about)| {
                    say(format!("/{} {choice}: {about}.", command.name))
                });
            }
            Question::Room => {
                let rooms = self.session.space()?.unarchived_room_names()?;
                let rooms: Vec<_> = rooms.iter().map(Name::as_str).collect();
                return say(format!("The rooms are: {}.", rooms.join(", ")));
            }
            Question::Model => {
                return say(
                    "Name the model, as in /agent openai/MODEL. It also takes --name, --base-url, --key-env and --user.",
                );
            }
            Question::Poll => return Err(command.misused()),
        };
        self.awaiting = Awaiting::Argument(action, so_far);
        say(line)
    }

    fn ask_yes_or_no(&mut self, action: Action, confirmation: Confirmation) -> Outcome {
        let Confirmation { question, grounds, on_yes, .. } = confirmation;
        let question = match grounds {
            Grounds::Consequence { in_a_line, .. } => in_a_line,
            Grounds::Page(content) => show(&content).map(|()| question)?,
        };
        self.confirm(question, move |plain| {
            let response = on_yes(&mut plain.session, &*plain.host)?;
            plain.render(action, response)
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
        std::mem::swap(&mut self.drivers, &mut left.drivers);
        Ok(())
    }
}
