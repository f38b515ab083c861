//! Runs a command on the room screen, and renders its response.

use std::rc::Rc;

use substrate_kernel::Problem;
use substrate_turns::{Act, Entry, Kind};

use super::prompts::ask;
use super::transcript::Transcript;
use super::{Focus, RoomScreen, attempt, blind, pages};
use crate::app::{Cx, Delivery, Layer, Outcome};
use crate::commands::Action as _;
use crate::dialogs::{Columns, Confirm};
use crate::session::{
    Action, Confirmation, Grounds, Page, Responded, Response, ScreenCommand, Subject, Typed, View,
};
use crate::welcome::Welcome;
use crate::{editor, new_room, replay};

fn view<'a>(draft: &'a str, transcript: &'a Transcript) -> View<'a> {
    let entries = match transcript.selected_entry() {
        Some(entry) => vec![entry],
        None => transcript.entries_in_view().collect(),
    };
    View { draft: message(draft), selected: transcript.selected, entries, room: None }
}

/// The draft as it would be sent. A command that is half typed is no message.
fn message(draft: &str) -> &str {
    if let Ok(Typed::Message(text)) = Typed::read(draft) { text } else { "" }
}

impl RoomScreen {
    pub(super) fn carry_out(&mut self, action: Action, argument: &str, cx: &mut Cx) -> Outcome {
        let room = self.rooms.chosen().filter(|_| self.focus == Focus::Rooms);
        let view = View { room, ..view(self.composer.text(), &self.transcript) };
        let response = self.session.dispatch(action, argument, &view, &*cx.host)?;
        self.render(action, argument, response, cx)
    }

    /// Slow work that fails gives back the command with its `argument`, as a refusal does.
    fn render(
        &mut self,
        action: Action,
        argument: &str,
        response: Response,
        cx: &mut Cx,
    ) -> Outcome {
        self.rooms.look_again();
        match response {
            Response::All(all) => {
                all.into_iter().try_for_each(|it| self.render(action, argument, it, cx))?
            }
            Response::Say(sentence) => cx.tell(sentence),
            Response::Wrote(entry) => {
                self.transcript.follow();
                if entry.kind().is_answer()
                    && entry.body == message(self.composer.text()).trim_end()
                {
                    self.set_draft("")?;
                }
                if entry.kind() == Kind::Attempt {
                    cx.open(attempt::side_by_side(&self.session, entry));
                }
            }
            Response::Ask { question, so_far } => ask(self, question, action, so_far, "", cx),
            // The last to be opened is on top.
            Response::Confirm(all) => all.into_iter().rev().for_each(|it| confirm(action, it, cx)),
            Response::Show(Page { title, content }) => pages::open(title, content, None, cx),
            Response::ShowEntry(entry) => self.jump(entry.seq, ""),
            Response::GoTo(place) => self.go_to(place, cx)?,
            Response::NoRoomLeft => {
                cx.close();
                cx.open(Welcome::new(self.session.me.clone(), Self::replace_top));
            }
            Response::WithoutDrivers { room, then } => {
                self.drivers.stop(&room);
                let response = then(&mut self.session, &*cx.host)?;
                self.render(action, argument, response, cx)?
            }
            Response::Background { notice, work } => {
                let name = action.id().command().name;
                let typed = (!argument.is_empty()).then(|| format!("/{name} {argument}"));
                cx.spawn(work, move |then, cx| {
                    cx.withdraw(notice);
                    continue_with(action, cx, |room, cx| {
                        then(&mut room.session, &*cx.host).inspect_err(|_| {
                            let typed = typed.filter(|_| room.composer.text().is_empty());
                            drop(typed.map(|typed| room.set_draft(&typed)));
                        })
                    })
                });
                if !notice.is_empty() {
                    cx.tell(notice);
                }
            }
            Response::Search(text) => self.search(&text, cx)?,
            Response::TogglePasses => cx.tell(match self.transcript.toggle_passes() {
                true => "Passes are shown.",
                false => "Passes are hidden.",
            }),
            Response::DiscardDraft => self.set_draft("")?,
            Response::Draft(_) if !self.composer.text().trim().is_empty() => {
                let hint = "Send it first, or /discard it.";
                return Err(Problem::usage("has_draft", "You have a draft.", hint));
            }
            Response::Draft(text) => self.write_on(&text)?,
            Response::FullScreen(command, argument) => {
                self.run_here(action, command, &argument, cx)?
            }
        }
        Ok(())
    }

    fn run_here(
        &mut self,
        action: Action,
        command: ScreenCommand,
        argument: &str,
        cx: &mut Cx,
    ) -> Outcome {
        match command {
            ScreenCommand::Send => self.send(cx)?,
            ScreenCommand::Complete => self.complete()?,
            ScreenCommand::EnterRoom => {
                let room = self.rooms.chosen().map(ToString::to_string).unwrap_or_default();
                self.carry_out(Action::Open, &room, cx)?
            }
            ScreenCommand::Move(movement) => self.move_about(movement),
            ScreenCommand::Copy => {
                let entry = self.subject_of(action, argument)?;
                let what = format!("#{}", entry.seq);
                cx.copy(
                    &what,
                    entry.headline().filter(|_| entry.body.is_empty()).unwrap_or(entry.body),
                );
            }
            ScreenCommand::ReplyTo => self.start_reply(&self.subject_of(action, argument)?)?,
            ScreenCommand::Unfold => {
                let seq = match self.transcript.foldable().filter(|_| argument.is_empty()) {
                    Some(seq) => seq,
                    None => self.subject_of(action, argument)?.seq,
                };
                self.transcript.toggle_fold(seq);
            }
            ScreenCommand::Side => self.wants_side = Some(self.places.side.is_empty()),
            ScreenCommand::NewRoom => cx.open(new_room::form(&self.session.me, cx, |place, cx| {
                cx.with(|room: &mut Self, cx| room.go_to(place, cx));
                Ok(())
            })),
            ScreenCommand::Edit => {
                let draft = self.composer.text().to_owned();
                cx.hand_over_terminal(move |cx| {
                    let edited = editor::edit_in(None, &draft)?;
                    cx.with(move |room: &mut Self, _| room.write_on(&edited));
                    Ok(())
                });
            }
            ScreenCommand::OpenRun => self.open_run(self.subject_of(action, argument)?, cx)?,
            ScreenCommand::Answers => {
                let selected = self.transcript.selected_entry().filter(|it| blind::is_in_round(it));
                let anchor = match argument {
                    "" => selected.map(|entry| entry.seq),
                    number => Some(self.subject_of(action, number)?.seq),
                };
                cx.open(blind::side_by_side(&self.session, anchor)?);
            }
            ScreenCommand::Replay => self.replay(cx)?,
            ScreenCommand::Runs => replay::open_browser(Some(self.session.space()?), cx)?,
        }
        Ok(())
    }

    fn subject_of(&self, action: Action, number: &str) -> Result<Entry, Problem> {
        let subject = action.subject().unwrap_or(Subject::ANY);
        subject.find(number, &view("", &self.transcript), &self.session)
    }

    fn send(&mut self, cx: &mut Cx) -> Outcome {
        // A command that is only begun is finished, but not run: `/p` could be several things.
        let typed = self.composer.text();
        let is_unknown =
            Typed::read(typed).is_err() || self.session.message(message(typed)).is_err();
        if (is_unknown || self.suggestion.is_some()) && !self.suggestions().is_empty() {
            return self.complete();
        }
        let draft = self.composer.text().to_owned();
        match Typed::read(&draft)? {
            Typed::Command(id, argument) => {
                self.set_draft("")?;
                let Some(action) = id.action() else {
                    cx.run(id, argument);
                    return Ok(());
                };
                self.carry_out(action, argument, cx).inspect_err(|_| drop(self.set_draft(&draft)))
            }
            Typed::Message(_) if self.session.may(Kind::Vote) => {
                self.carry_out(Action::Vote, "", cx)
            }
            Typed::Message(text)
                if text.trim().is_empty()
                    && !self.session.status.your_turn
                    && self.session.attached.files().is_empty() =>
            {
                Ok(())
            }
            Typed::Message(text) if let Some(act) = self.session.to_agent(text) => {
                self.session.act(act)?;
                self.sent()
            }
            Typed::Message(text)
                if !self.session.may(Kind::Message) && self.session.may(Kind::Redirect) =>
            {
                // So that nobody is interrupted for a message that is then refused.
                self.session.request_for(Act::say(text))?;
                self.session.message(text)?;
                cx.open(self.offer_to_interrupt(text.to_owned()));
                Ok(())
            }
            Typed::Message(text) => {
                self.session.check(Kind::Message)?;
                self.session.act(self.session.message(text)?)?;
                self.sent()
            }
        }
    }

    /// It goes by way of the draft, so a refusal loses nothing. A draft that was there is never sent unseen.
    pub(super) fn take_message(&mut self, text: &str, delivery: Delivery, cx: &mut Cx) -> Outcome {
        let draft = self.composer.text().trim_end().to_owned();
        self.set_draft(format!("{draft}\n\n{text}").trim_start())?;
        self.focus = Focus::Composer;
        if delivery == Delivery::Send {
            // Patches side by side would hide the round that this starts.
            cx.with(|_: &mut Columns, cx| {
                cx.close();
                Ok(())
            });
        }
        if delivery == Delivery::Draft || !draft.is_empty() {
            cx.tell("The comments are in your draft.");
            return Ok(());
        }
        self.send(cx).and(self.show_changes(cx))
    }

    /// The moderator's reply to a seat goes to that seat, unless the draft already names some.
    fn start_reply(&mut self, entry: &Entry) -> Outcome {
        let (draft, Entry { seq, author, .. }) = (message(self.composer.text()), entry);
        let is_to_seat = self.session.is_moderator() && self.session.status.seats.contains(author);
        self.write_on(&match is_to_seat {
            _ if draft.starts_with('@') => format!("{} #{seq} ", draft.trim_end()),
            true => format!("@{author} #{seq} {draft}"),
            false => format!("#{seq} {draft}"),
        })
    }

    fn write_on(&mut self, draft: &str) -> Outcome {
        self.focus = Focus::Composer;
        self.set_draft(draft)
    }

    fn sent(&mut self) -> Outcome {
        self.transcript.follow();
        self.set_draft("")
    }

    fn complete(&mut self) -> Outcome {
        let chosen = self.suggestions().into_iter().nth(self.suggestion.unwrap_or(0));
        chosen.map_or(Ok(()), |item| self.set_draft(&item.value))
    }

    pub(super) fn ask_about_secret(warning: String) -> Confirm {
        Confirm::new("Send a secret?", warning, "send anyway", |cx| {
            cx.with(|room: &mut Self, cx| {
                room.session.confirm_secret();
                room.run(Action::Send, "", cx)
            });
            Ok(())
        })
    }

    fn offer_to_interrupt(&mut self, text: String) -> Confirm {
        let ((title, consequence), phase) =
            (self.session.interruption(), self.session.status.status);
        let send = move |room: &mut Self, cx: &mut Cx| {
            let sent = room.session.interrupt_with(&text, phase).and_then(|_| room.sent());
            sent.and(room.show_changes(cx))
        };
        Confirm::new(title, consequence, "send", |cx| {
            cx.with(send);
            Ok(())
        })
        .taking_enter()
        .lasting_while(self.interrupting.insert(Rc::default()))
    }
}

/// Renders what the rest of a command responds, once the room screen is in reach again.
fn continue_with(
    action: Action,
    cx: &mut Cx,
    rest: impl FnOnce(&mut RoomScreen, &Cx) -> Responded + 'static,
) -> Outcome {
    cx.with(move |room: &mut RoomScreen, cx| {
        let rendered = rest(room, cx).and_then(|response| room.render(action, "", response, cx));
        rendered.and(room.show_changes(cx))
    });
    Ok(())
}

fn confirm(action: Action, confirmation: Confirmation, cx: &mut Cx) {
    let Confirmation { question, grounds, verb, on_yes } = confirmation;
    let on_yes = move |cx: &mut Cx| {
        continue_with(action, cx, |room, cx| on_yes(&mut room.session, &*cx.host))
    };
    match grounds {
        Grounds::Consequence { text, .. } => cx.open(Confirm::new(question, text, verb, on_yes)),
        Grounds::Page(content) => {
            pages::open(question, content, Some((verb, Box::new(on_yes))), cx)
        }
    }
}
