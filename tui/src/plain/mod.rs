//! The room line by line, with no escapes and no redrawing, for screen readers and dumb terminals.
//!
//! Only a heading starts at the margin with `#`, so no body can pass for another entry.

mod commands;
mod lines;

use std::io::{self, Write};
use std::sync::{Arc, mpsc};

use lines::Line;
use substrate_kernel::Problem;
use substrate_text::{escape_controls, escape_line};
use substrate_turns::{Act, Activity, Entry, Kind, Query};

use crate::app::Outcome;
use crate::session::{Action, RoomDrivers, Session, Typed, why_failed};
use crate::{Host, Place};

const SHOWN_AT_FIRST: usize = 10;

enum Event {
    Line(Line),
    Changed,
    Trouble(Problem),
}

/// What the next line is taken as.
enum Awaiting {
    Anything,
    /// A paste's last line arrives only with the user's own Enter.
    RestOfPaste,
    Yes(Box<dyn FnOnce(&mut Plain) -> Outcome>),
    Argument(Action, String),
}

struct Plain {
    drivers: RoomDrivers,
    host: Arc<dyn Host>,
    session: Session,
    events: mpsc::Sender<Event>,
    /// All up to this entry has been printed.
    cursor: Option<u64>,
    shows_passes: bool,
    /// The last thing said about whose turn it is.
    announced: String,
    draft: String,
    awaiting: Awaiting,
    is_done: bool,
}

pub fn open_plain(host: Arc<dyn Host>, place: Place) -> Outcome {
    let (events, inbox) = mpsc::channel();
    let mut plain = Plain::enter(host, place, events.clone())?;
    lines::listen(move |line| events.send(Event::Line(line)).is_ok());
    while !plain.is_done {
        let shown = plain.show_news();
        plain.tell_failure(shown)?;
        let outcome = match inbox.recv() {
            Ok(Event::Line(line)) => plain.receive(line),
            Ok(Event::Trouble(problem)) => Err(problem),
            Ok(Event::Changed) | Err(_) => Ok(()),
        };
        plain.tell_failure(outcome)?;
    }
    Ok(())
}

/// Prints one line of our own.
fn say(text: impl AsRef<str>) -> Outcome {
    writeln!(io::stdout(), "{}", escape_line(text.as_ref())).map_err(|error| {
        let code = if error.kind() == io::ErrorKind::BrokenPipe { "closed_pipe" } else { "output" };
        Problem::failed(code, format!("Could not print: {error}."), "Check where the output goes.")
    })
}

fn with_draft_hint(mut problem: Problem) -> Problem {
    problem.hint += " An empty line sends the draft, and /discard drops it.";
    problem
}

fn quote(text: &str) -> Outcome {
    escape_controls(text)
        .lines()
        .try_for_each(|line| say(format!("  {}", line.replace('\t', "    "))))
}

fn show_entry(entry: &Entry) -> Outcome {
    let tags: String = entry.tags().iter().map(|tag| format!(" ({tag})")).collect();
    let heading = entry.headline().unwrap_or_else(|| entry.author.to_string());
    say(format!(
        "#{} {heading}{tags}{}",
        entry.seq,
        if entry.body.is_empty() { "." } else { ":" }
    ))?;
    quote(&entry.body)?;
    entry.attachment_lines().try_for_each(|line| say(line + "."))?;
    if let Some(files) = entry.work.files_in_words(usize::MAX) {
        say(format!("Changed files: {files}."))?;
    }
    entry.notes().iter().try_for_each(say)
}

impl Plain {
    fn enter(
        host: Arc<dyn Host>,
        place: Place,
        events: mpsc::Sender<Event>,
    ) -> Result<Self, Problem> {
        let changes = events.clone();
        let session = Session::begin(place, move || drop(changes.send(Event::Changed)))?;
        say(format!("Room {}: {}", session.status.room, session.status.topic))?;
        say(format!(
            "You are {}. Type a message and press Enter, or /help for the commands.",
            session.me
        ))?;
        let draft = session.draft.load();
        if !draft.is_empty() {
            say("You have a draft. An empty line sends it, and /discard drops it:")?;
            quote(&draft)?;
        }
        if !session.attached.files().is_empty() {
            say(format!("Your next message attaches {}.", session.attached.in_words()))?;
        }
        let (announced, awaiting) = (String::new(), Awaiting::Anything);
        let (troubles, elsewhere) = (events.clone(), events.clone());
        let drivers = RoomDrivers::new(
            move |problem| drop(troubles.send(Event::Trouble(problem))),
            move || drop(elsewhere.send(Event::Changed)),
        );
        Ok(Self {
            drivers,
            host,
            session,
            events,
            cursor: None,
            shows_passes: false,
            announced,
            draft,
            awaiting,
            is_done: false,
        })
    }

    /// Fails only when nothing more can be printed.
    fn tell_failure(&self, outcome: Outcome) -> Outcome {
        outcome.or_else(|problem| say(format!("{} {}", problem.message, problem.hint)))
    }

    fn show_news(&mut self) -> Outcome {
        self.session.catch_up();
        self.session.show_presence(!self.draft.is_empty());
        // Git may have taken entries away, and others will then get their numbers.
        self.cursor = self.cursor.map(|cursor| cursor.min(self.session.status.head));
        while self.session.trouble.is_none()
            && self.cursor.is_none_or(|cursor| cursor < self.session.status.head)
        {
            let query = Query {
                through: Some(self.session.status.head),
                last: self.cursor.is_none().then_some(SHOWN_AT_FIRST),
                ..Query::after(self.cursor.unwrap_or(0)).with_passes(self.shows_passes)
            };
            let page = self.session.place.seat.read(&query)?;
            page.entries.iter().try_for_each(show_entry)?;
            // The cursor stays before an answer that a blind round withholds.
            if self.cursor.replace(page.cursor) == Some(page.cursor) {
                break;
            }
        }
        // Plain mode prints no escapes, so only a program can notify.
        self.session.notify();
        self.drivers.elsewhere(&self.session).iter().try_for_each(|it| say(&it.sentence))?;
        let state = self.state();
        if state != self.announced {
            say(&state)?;
            self.announced = state;
        }
        self.drivers.cover(&self.session, &*self.host)
    }

    fn state(&self) -> String {
        let session = &self.session;
        if let Some(problem) = &session.trouble {
            return format!("{} {}", problem.message, problem.hint);
        }
        let mut state = format!("{}.", session.whose_turn().replace(" ·", ";"));
        if let Some(reason) = session.status.reason.as_ref().filter(|_| session.status.is_rewound())
        {
            state += &format!(" {reason}");
        }
        match session.awaited() {
            Some(Activity::Queued { reason }) => state += &format!(" It is waiting. {reason}"),
            Some(Activity::Away) => state += " Nobody is in that seat.",
            Some(Activity::Failed { reason, remedy }) => {
                state += &format!(" It failed: {}", why_failed(reason, remedy))
            }
            _ => {}
        }
        if let Some(poll) = session.status.poll().filter(|_| session.may(Kind::Vote)) {
            state +=
                &format!(" {} Type /vote and one of: {}.", poll.prompt, poll.options.join(", "));
        }
        if let Some(open) = session.open_request() {
            let allow = session.is_asked_to_allow().then(|| format!("/allow {}, ", open.seq));
            state += &format!(" Type {}/refuse or a reply.", allow.unwrap_or_default());
        }
        if session.status.your_turn {
            state += &format!(" Round {}, turn {}.", session.status.round, session.status.turn);
        }
        if let Some(words) = session.status.what_is_left_out().filter(|_| session.status.your_turn)
        {
            state += &format!(" {words}; /summarize has that summed up.");
        }
        for raised in session.presence.iter().filter(|presence| presence.hand) {
            state += &format!(" {} has a hand up.", raised.name);
        }
        state
    }

    fn receive(&mut self, line: Line) -> Outcome {
        let text = match line {
            Line::Typed(text) => text,
            Line::Pasted(text) => {
                self.awaiting = Awaiting::RestOfPaste;
                self.add_to_draft(&text)?;
                return say("The pasted text is in your draft. Press Enter to end the paste.");
            }
            Line::NotText => return say("That line is not UTF-8 text, and was left out."),
            Line::End => {
                self.is_done = true;
                return Ok(());
            }
        };
        match std::mem::replace(&mut self.awaiting, Awaiting::Anything) {
            Awaiting::RestOfPaste => {
                self.add_to_draft(&text)?;
                say(format!(
                    "Your draft has {} lines. An empty line sends it.",
                    self.draft.lines().count()
                ))
            }
            Awaiting::Yes(then) if matches!(text.trim().to_lowercase().as_str(), "y" | "yes") => {
                then(self)
            }
            Awaiting::Yes(_) => say("Nothing was done."),
            Awaiting::Argument(..) if text.trim().is_empty() => say("Nothing was done."),
            Awaiting::Argument(action, so_far) => {
                self.carry_out(action, format!("{so_far} {text}").trim())
            }
            Awaiting::Anything => match Typed::read(&text)? {
                Typed::Command(id, argument) => self.run(id, argument),
                Typed::Message(text) => match text.strip_suffix('\\') {
                    Some(continued) => {
                        self.set_draft(format!("{}{continued}\n", self.draft_to_extend()))
                    }
                    None => self.add_to_draft(text).and_then(|()| self.send()),
                },
            },
        }
    }

    fn draft_to_extend(&self) -> String {
        let is_open = self.draft.is_empty() || self.draft.ends_with('\n');
        format!("{}{}", self.draft, if is_open { "" } else { "\n" })
    }

    fn add_to_draft(&mut self, text: &str) -> Outcome {
        if text.is_empty() { Ok(()) } else { self.set_draft(self.draft_to_extend() + text) }
    }

    fn set_draft(&mut self, text: String) -> Outcome {
        self.draft = text;
        self.session.draft.save(&self.draft)
    }

    fn send(&mut self) -> Outcome {
        if self.draft.trim().is_empty() && self.session.attached.files().is_empty() {
            self.announced.clear();
            return Ok(());
        }
        if let Err(problem) = self.session.request_for(Act::say(&self.draft)) {
            return self.ask_about_secret(problem, Self::send);
        }
        if let Some(act) = self.session.to_agent(&self.draft) {
            self.session.act(act)?;
            return self.set_draft(String::new());
        }
        let message = self.session.message(&self.draft).map_err(with_draft_hint)?;
        if !self.session.may(Kind::Message) && self.session.may(Kind::Redirect) {
            let ((question, consequence), phase) =
                (self.session.interruption(), self.session.status.status);
            return self.confirm(format!("{consequence} {question}"), move |plain| {
                plain.session.interrupt_with(&plain.draft, phase)?;
                plain.set_draft(String::new())
            });
        }
        self.session.act(message).map_err(with_draft_hint)?;
        self.set_draft(String::new())
    }

    /// Any other problem is passed on.
    fn ask_about_secret(
        &mut self,
        problem: Problem,
        again: impl FnOnce(&mut Self) -> Outcome + 'static,
    ) -> Outcome {
        let warning = Session::secret_warning(&problem).ok_or(problem)?;
        self.confirm(format!("{warning} Send it anyway?"), |plain| {
            plain.session.confirm_secret();
            again(plain)
        })
    }

    fn confirm(
        &mut self,
        question: String,
        on_yes: impl FnOnce(&mut Self) -> Outcome + 'static,
    ) -> Outcome {
        self.awaiting = Awaiting::Yes(Box::new(on_yes));
        say(format!("{question} Type yes or no."))
    }
}
