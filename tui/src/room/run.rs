//! Carries out the room screen's commands.

use substrate_kernel::Problem;
use substrate_turns::{Act, Entry, Kind, parse_name};

use super::{Focus, RoomScreen, external_editor};
use crate::app::{Cx, Layer, Outcome};
use crate::dialogs::{Confirm, Field, Form, Item, Pager, Picker, Prompt};
use crate::visit::{Action, Question, Typed, entry_number};
use crate::{new_room, replay};

impl RoomScreen {
    pub(super) fn carry_out(&mut self, action: Action, argument: &str, cx: &mut Cx) -> Outcome {
        if let Some(kind) = action.kind() {
            self.visit.check(kind)?;
        }
        if let Some(question) = action.question(argument, &self.visit.status) {
            ask(question, action, argument, cx);
            return Ok(());
        }
        match action {
            Action::Send => self.send(cx)?,
            Action::Complete => self.complete()?,
            Action::Poll if argument.is_empty() => cx.open(poll_form()),
            Action::Hand => cx.tell(self.visit.toggle_hand()?),
            Action::Decisions => self.show_decisions(cx)?,
            Action::Copy => {
                let entry = self.meant_entry(argument, "text", |_| true)?;
                cx.tell(format!("Copied #{}.", entry.seq));
                cx.copy(entry.headline().filter(|_| entry.body.is_empty()).unwrap_or(entry.body));
            }
            Action::Goto => self.jump(self.visit.entry(entry_number(argument)?)?.seq, ""),
            Action::Search => self.search(argument, cx)?,
            Action::Passes => cx.tell(if self.transcript.toggle_passes() {
                "Passes are shown."
            } else {
                "Passes are hidden."
            }),
            Action::Fork => {
                cx.spawn(self.visit.forker(argument, self.transcript.selected)?, |fork, cx| {
                    let fork = fork?;
                    cx.tell(format!(
                        "You are now in {fork}. The room that it came from is unchanged."
                    ));
                    answer(Action::Open, fork.to_string(), cx)
                });
                cx.tell("Copying the room…");
            }
            Action::Open if argument.is_empty() => {
                self.visit.space()?;
                cx.open(Picker::new("Rooms", self.rooms.items(&self.visit.me), |room, _, cx| {
                    answer(Action::Open, room, cx)
                }));
            }
            Action::Open => {
                self.go_to(self.visit.elsewhere(argument, self.visit.me.clone())?, cx)?
            }
            Action::Enter => {
                return self.carry_out(
                    Action::Open,
                    &self.rooms.chosen().map(ToString::to_string).unwrap_or_default(),
                    cx,
                );
            }
            Action::As => self.go_to(
                self.visit.elsewhere(self.visit.status.room.as_str(), parse_name(argument)?)?,
                cx,
            )?,
            Action::New => cx.open(new_room::form(&self.visit.me, cx, |place, cx| {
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
            Action::Runs => replay::open_browser(Some(self.visit.space()?), cx)?,
            Action::Changes => self.show_diff(argument, cx)?,
            Action::Revert => self.offer_revert(argument, cx)?,
            Action::Invite => self.invite(argument, cx)?,
            Action::Trust => self.ask_for_trust(argument, cx)?,
            Action::Agent if argument.is_empty() => self.pick_agent(cx)?,
            Action::Agent => self.visit.seat_agent(argument, &*cx.host)?,
            Action::Discard => self.set_draft("")?,
            Action::Export => cx
                .spawn(self.visit.exporter(argument, &cx.host.folder())?, |saved, cx| {
                    saved.map(|sentence| cx.tell(sentence))
                }),
            _ => match action.act(argument, self.message(), &self.visit.status)? {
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
        let entry = self.visit.act(act)?;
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
            Typed::Message(_) if self.visit.may(Kind::Vote) => self.carry_out(Action::Vote, "", cx),
            Typed::Message(text) if text.trim().is_empty() && !self.visit.status.your_turn => {
                Ok(())
            }
            Typed::Message(text)
                if !self.visit.may(Kind::Message) && self.visit.may(Kind::Redirect) =>
            {
                cx.open(self.offer_to_interrupt(text.to_owned()));
                Ok(())
            }
            Typed::Message(text) => {
                self.visit.check(Kind::Message)?;
                self.visit.act(Act::say(text))?;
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
        let ((title, consequence), phase) = (self.visit.interruption(), self.visit.status.status);
        let send = move |room: &mut Self, cx: &mut Cx| {
            let sent = room.visit.interrupt_with(&text, phase).and_then(|_| room.sent());
            sent.and(room.show_changes(cx))
        };
        Confirm::new(title, consequence, "send", |cx| {
            cx.with(send);
            Ok(())
        })
        .taking_enter()
    }

    fn confirm_end(&self) -> Confirm {
        let title = format!("End {}?", self.visit.status.room);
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
        let decisions = self.visit.decisions()?;
        if decisions.is_empty() {
            return Err(Problem::usage(
                "no_decisions",
                "Nothing has been decided yet.",
                "The moderator records a decision with /decide.",
            ));
        }
        let text =
            decisions.iter().map(|entry| entry.body.as_str()).collect::<Vec<_>>().join("\n\n");
        let pager = Pager::new("Decisions", move |width, theme| {
            let rows = decisions.iter().flat_map(|entry| {
                let heading = format!("◆ #{}  {}", entry.seq, entry.headline().unwrap_or_default());
                let heading = crate::fit::wrap(
                    vec![theme.span(substrate_themes::Role::EntryDecision, heading)],
                    width,
                );
                [
                    vec![Default::default()],
                    heading,
                    crate::markdown::render(&entry.body, width, theme),
                ]
                .concat()
            });
            rows.skip(1).collect()
        });
        cx.open(pager.copying(text));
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
            number => Some(self.visit.entry(entry_number(number)?)?),
        };
        entry.filter(fits).ok_or_else(|| {
            Problem::usage(
                "no_such_entry",
                format!("That entry has no {what}."),
                "Select another, or give its number.",
            )
        })
    }

    pub(super) fn jump(&mut self, seq: u64, text: &str) {
        self.focus = Focus::Transcript;
        self.transcript.jump(seq, text);
    }

    fn move_about(&mut self, action: Action) {
        let mut panes = vec![Focus::Composer, Focus::Transcript];
        panes.extend((!self.places.rooms.is_empty()).then_some(Focus::Rooms));
        let pane = panes.iter().position(|pane| *pane == self.focus).unwrap_or(0);
        let forwards =
            matches!(action, Action::Down | Action::PageDown | Action::NextPane | Action::Bottom);
        let around = |at: usize, count: usize| {
            (at + if forwards { 1 } else { count.max(1) - 1 }) % count.max(1)
        };
        let direction = if forwards { 1 } else { -1 };
        match (action, self.focus) {
            (Action::NextPane | Action::PreviousPane, _) => {
                self.focus = panes[around(pane, panes.len())]
            }
            (Action::Up, Focus::Composer) if self.composer.text().is_empty() => {
                self.focus = Focus::Transcript
            }
            (Action::Up | Action::Down, Focus::Composer) => {
                self.suggestion =
                    Some(around(self.suggestion.unwrap_or(0), self.suggestions().len()));
            }
            (Action::Up | Action::Down, Focus::Transcript) => self.transcript.step(forwards),
            (Action::Up | Action::Down, Focus::Rooms) => self.rooms.step(direction),
            (Action::Top | Action::Bottom, Focus::Rooms) => self.rooms.step(direction * isize::MAX),
            (Action::PageUp | Action::PageDown, Focus::Rooms) => self.rooms.page(direction),
            (Action::PageUp | Action::PageDown, _) => self.transcript.page(direction),
            (Action::Top, _) => self.transcript.jump(1, ""),
            (Action::Bottom | Action::Compose, Focus::Composer)
            | (Action::Bottom, Focus::Transcript) => {
                self.transcript.selected = None;
                self.transcript.follow();
            }
            (Action::Compose, _) => self.focus = Focus::Composer,
            _ => {}
        }
    }
}

/// Runs a command again with what a dialog has gathered. If it fails, the words are not lost.
pub(super) fn answer(action: Action, argument: String, cx: &mut Cx) -> Outcome {
    cx.with(move |room: &mut RoomScreen, cx| {
        room.run(action, &argument, cx).inspect_err(|_| {
            if room.composer.text().is_empty() {
                let name = crate::commands::Action::id(action).command().name;
                let _ = room.set_draft(&format!("/{name} {argument}"));
            }
        })
    });
    Ok(())
}

fn ask(question: Question, action: Action, so_far: &str, cx: &mut Cx) {
    let so_far = so_far.to_owned();
    match question {
        Question::Choose { title, choices } => {
            let items = choices.into_iter().map(|choice| Item::new(choice.clone(), choice));
            cx.open(Picker::new(title, items, move |choice: String, rest, cx| {
                answer(action, format!("{choice} {rest}").trim_end().to_owned(), cx)
            }));
        }
        Question::Write { title, example } => {
            cx.open(Prompt::new(title, example, move |text, cx| match text {
                "" => Ok(()),
                text => answer(action, format!("{so_far} {text}").trim_start().to_owned(), cx),
            }))
        }
    }
}

fn poll_form() -> Form {
    let fields = vec![
        Field::text(
            "Question",
            "",
            "such as: Should v2 drop XML?",
            "Each seat votes without seeing the other votes.",
        ),
        Field::text(
            "Options",
            "yes, no",
            "",
            "Two or more, with commas between them. A pass abstains.",
        ),
    ];
    Form::new("Poll", "open the poll", fields, |answers, cx| {
        answer(Action::Poll, answers.join(" | "), cx)
    })
}
