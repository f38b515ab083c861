//! Carries out the room screen's commands.

use std::rc::Rc;

use ratatui::text::Line;
use substrate_kernel::Problem;
use substrate_themes::Role;
use substrate_turns::{Act, Entry, Kind, parse_name};

use super::asking::{answer, ask, poll_form};
use super::{Focus, RoomScreen, external_editor};
use crate::app::{Cx, Outcome};
use crate::dialogs::{Confirm, Pager, Picker};
use crate::session::{Action, Typed, entry_number};
use crate::{fit, markdown, new_room, replay};

impl RoomScreen {
    pub(super) fn carry_out(&mut self, action: Action, argument: &str, cx: &mut Cx) -> Outcome {
        if let Some(kind) = action.kind() {
            self.session.check(kind)?;
        }
        if let Some(question) = action.question(argument, &self.session.status) {
            ask(question, action, argument.to_owned(), "", cx);
            return Ok(());
        }
        match action {
            Action::Send => self.send(cx)?,
            Action::Complete => self.complete()?,
            Action::Poll if argument.is_empty() => cx.open(poll_form("", "yes, no")),
            Action::Hand => cx.tell(self.session.toggle_hand()?),
            Action::Decisions => self.show_decisions(cx)?,
            Action::Copy => {
                let entry = self.meant_entry(argument, "text", |_| true)?;
                cx.tell(format!("Copied #{}.", entry.seq));
                cx.copy(entry.headline().filter(|_| entry.body.is_empty()).unwrap_or(entry.body));
            }
            Action::Goto => self.jump(self.session.entry(entry_number(argument)?)?.seq, ""),
            Action::Search => self.search(argument, cx)?,
            Action::Passes => cx.tell(if self.transcript.toggle_passes() {
                "Passes are shown."
            } else {
                "Passes are hidden."
            }),
            Action::Fork => {
                cx.spawn(self.session.forker(argument, self.transcript.selected)?, |fork, cx| {
                    let fork = fork?;
                    cx.tell(format!(
                        "You are now in {fork}. The room that it came from is unchanged."
                    ));
                    answer(Action::Open, fork.to_string(), cx)
                });
                cx.tell("Copying the room…");
            }
            Action::Open if argument.is_empty() => {
                self.session.space()?;
                cx.open(Picker::new("Rooms", self.rooms.items(&self.session.me), |room, _, cx| {
                    answer(Action::Open, room, cx)
                }));
            }
            Action::Open => {
                self.go_to(self.session.elsewhere(argument, self.session.me.clone())?, cx)?
            }
            Action::Enter => {
                return self.carry_out(
                    Action::Open,
                    &self.rooms.chosen().map(ToString::to_string).unwrap_or_default(),
                    cx,
                );
            }
            Action::As => self.go_to(
                self.session.elsewhere(self.session.status.room.as_str(), parse_name(argument)?)?,
                cx,
            )?,
            Action::New => cx.open(new_room::form(&self.session.me, cx, |place, cx| {
                cx.with(|room: &mut Self, cx| room.go_to(place, cx));
                Ok(())
            })),
            Action::Edit => {
                let draft = self.composer.text().to_owned();
                cx.step_aside(move |cx| {
                    let edited = external_editor::edit(&draft)?;
                    cx.with(move |room: &mut Self, _| {
                        room.focus = Focus::Composer;
                        room.set_draft(&edited)
                    });
                    Ok(())
                });
            }
            Action::Run => self.open_run(argument, cx)?,
            Action::Replay => self.replay(cx)?,
            Action::Runs => replay::open_browser(Some(self.session.space()?), cx)?,
            Action::Changes => self.show_diff(argument, cx)?,
            Action::Revert => self.offer_revert(argument, cx)?,
            Action::Invite => self.invite(argument, cx)?,
            Action::Trust => self.ask_for_trust(argument, cx)?,
            Action::Agent if argument.is_empty() => self.pick_agent(cx)?,
            Action::Agent => self.session.seat_agent(argument, &*cx.host)?,
            Action::Discard => self.set_draft("")?,
            Action::Export => cx
                .spawn(self.session.exporter(argument, &cx.host.folder())?, |saved, cx| {
                    saved.map(|sentence| cx.tell(sentence))
                }),
            _ => match action.act(argument, self.message(), &self.session.status)? {
                Some(Act::End) => cx.open(self.confirm_end()),
                Some(act) => self.act(act)?,
                None => self.move_about(action),
            },
        }
        Ok(())
    }

    /// The draft as it would be sent. A command that is half typed is no message.
    fn message(&self) -> &str {
        if let Ok(Typed::Message(text)) = Typed::read(self.composer.text()) { text } else { "" }
    }

    /// The draft is emptied only if it is what went into the entry.
    fn act(&mut self, act: Act) -> Outcome {
        let entry = self.session.act(act)?;
        self.transcript.follow();
        let was_draft = entry.kind.is_answer() && entry.body == self.message().trim_end();
        if was_draft { self.set_draft("") } else { Ok(()) }
    }

    fn send(&mut self, cx: &mut Cx) -> Outcome {
        // A command that is only begun is finished, but not run: `/p` could be several things.
        let is_unknown = Typed::read(self.composer.text()).is_err();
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
            Typed::Message(text) if text.trim().is_empty() && !self.session.status.your_turn => {
                Ok(())
            }
            Typed::Message(text)
                if !self.session.may(Kind::Message) && self.session.may(Kind::Redirect) =>
            {
                cx.open(self.offer_to_interrupt(text.to_owned()));
                Ok(())
            }
            Typed::Message(text) => {
                self.session.check(Kind::Message)?;
                self.session.act(Act::say(text))?;
                self.sent()
            }
        }
    }

    fn sent(&mut self) -> Outcome {
        self.transcript.follow();
        self.set_draft("")
    }

    fn complete(&mut self) -> Outcome {
        let chosen = self.suggestions().into_iter().nth(self.suggestion.unwrap_or(0));
        chosen.map_or(Ok(()), |item| self.set_draft(&item.value))
    }

    fn offer_to_interrupt(&self, text: String) -> Confirm {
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
    }

    fn confirm_end(&self) -> Confirm {
        let title = format!("End {}?", self.session.status.room);
        Confirm::new(
            title,
            "Nobody can write in it again. It stays readable, and can be forked.",
            "end the room",
            |cx| {
                cx.with(|room: &mut Self, cx| room.act(Act::End).and(room.show_changes(cx)));
                Ok(())
            },
        )
    }

    fn show_decisions(&self, cx: &mut Cx) -> Outcome {
        let decisions = self.session.decisions()?;
        if decisions.is_empty() {
            return Err(Problem::usage(
                "no_decisions",
                "Nothing has been decided yet.",
                "The moderator records a decision with /decide.",
            ));
        }
        let decisions = Rc::new(decisions);
        let shown = decisions.clone();
        let pager = Pager::in_parts("Decisions", shown.len(), move |index, width, theme| {
            let entry = &shown[index];
            let heading = format!("◆ #{}  {}", entry.seq, entry.headline().unwrap_or_default());
            let mut rows = Vec::from_iter((index > 0).then(Line::default));
            rows.extend(fit::paragraph(Role::EntryDecision, &heading, width, theme));
            rows.extend(markdown::render(&entry.body, width, theme));
            rows
        });
        cx.open(
            pager
                .copying(move || Vec::from_iter(decisions.iter().map(|it| &*it.body)).join("\n\n")),
        );
        Ok(())
    }

    /// The entry that was named, or else the selected one, or else the newest in view that `fits`.
    pub(super) fn meant_entry(
        &self,
        argument: &str,
        what: &str,
        fits: fn(&Entry) -> bool,
    ) -> Result<Entry, Problem> {
        let entry = match argument {
            "" => self
                .transcript
                .selected_entry()
                .or(self.transcript.entries_in_view().find(|entry| fits(entry)))
                .cloned(),
            number => Some(self.session.entry(entry_number(number)?)?),
        };
        entry.filter(fits).ok_or_else(|| {
            Problem::usage(
                "no_such_entry",
                format!("That entry has no {what}."),
                "Select another, or give its number.",
            )
        })
    }
}
