//! The room screen. This file holds its state and says which commands are on offer; `run` carries
//! them out, and `draw` places its panes.

mod attempt;
mod authors;
mod blind;
mod composer;
mod draw;
mod floor;
mod header;
mod live;
mod navigation;
mod pages;
mod prompts;
mod remote_turn;
mod replays;
mod rooms;
mod run;
mod search;
mod side;
mod tail;
mod transcript;

use std::path::PathBuf;
use std::rc::Rc;

use live::Live;
use ratatui::Frame;
use ratatui::layout::Rect;
use rooms::Rooms;
use substrate_kernel::Problem;
use substrate_turns::{Entry, Kind, Time};
use transcript::{History, Transcript};

use crate::app::{Cx, Input, Layer, Offer, Outcome};
use crate::editor::Editor;
use crate::markdown::Highlighter;
use crate::session::{Action, Place, RoomDrivers, Session};

/// The latest decisions stay in view. `/decisions` shows them all.
const MAX_PINNED: usize = 12;

/// In the order of Tab.
#[derive(Clone, Copy, PartialEq)]
enum Focus {
    Composer,
    Transcript,
    Rooms,
}

/// Where panes were last drawn, for the mouse. A folded pane is empty.
#[derive(Default)]
struct Places {
    rooms: Rect,
    side: Rect,
    composer: Rect,
}

pub struct RoomScreen {
    drivers: RoomDrivers,
    session: Session,
    live: Option<Live>,
    remote_turn: remote_turn::RemoteTurn,
    streams: blind::Streams,
    transcript: Transcript,
    composer: Editor,
    rooms: Rooms,
    /// The number and text of the latest decisions.
    pinned: Vec<(u64, String)>,
    focus: Focus,
    /// The suggestion that the user has moved to.
    suggestion: Option<usize>,
    places: Places,
    /// Where the paths of `/attach` start.
    folder: PathBuf,
    /// Whether the user has asked for the side panes, or to be rid of them.
    wants_side: Option<bool>,
    highlighter: Rc<Highlighter>,
    /// The last entry, when the turn began, whether the room could be read, and how many verdicts
    /// were out of date, as last shown.
    shown: Option<(u64, Time, bool, usize)>,
    was_our_turn: bool,
    /// Keeps the offer to take the floor open.
    interrupting: Option<Rc<()>>,
}

impl RoomScreen {
    pub fn new(place: Place, cx: &Cx) -> Result<Self, Problem> {
        let (rooms, waker) = (Rooms::watch(place.space.clone(), cx.waker()), cx.waker());
        let session = begin(place, cx)?;
        Ok(Self::of(session, rooms, Rc::new(Highlighter::new(move || waker.wake())), cx))
    }

    /// Opens a room in place of the screen that is shown.
    pub fn replace_top(place: Place, cx: &mut Cx) -> Outcome {
        let room = Self::new(place, cx)?;
        cx.close();
        cx.open(room);
        Ok(())
    }

    fn of(session: Session, rooms: Rooms, highlighter: Rc<Highlighter>, cx: &Cx) -> Self {
        let (reporter, waker) = (cx.waker(), cx.waker());
        Self {
            drivers: RoomDrivers::new(move |it| reporter.report(it), move || waker.wake()),
            live: None,
            remote_turn: remote_turn::RemoteTurn::follow(&*session.place.seat, cx),
            streams: blind::Streams::default(),
            transcript: Transcript::new(
                session.place.seat.clone(),
                &session.status,
                highlighter.clone(),
                replays::step_reader(&session, cx),
                cx,
            ),
            composer: Editor::new(&session.draft.load()),
            rooms,
            pinned: Vec::new(),
            focus: Focus::Composer,
            suggestion: None,
            places: Places::default(),
            folder: cx.host.folder(),
            wants_side: None,
            highlighter,
            shown: None,
            interrupting: None,
            was_our_turn: session.status.your_turn,
            session,
        }
    }

    /// Goes to another room, or takes another name. The draft stays behind in its file.
    pub(crate) fn go_to(&mut self, place: Place, cx: &mut Cx) -> Outcome {
        let path = |place: &Place| place.space.as_ref().map(|space| space.path().to_owned());
        let session = begin(place, cx)?;
        let is_listed = path(&session.place) == path(&self.session.place)
            && self.rooms.has(&session.status.room);
        let rooms = match is_listed {
            true => std::mem::take(&mut self.rooms),
            false => Rooms::watch(session.place.space.clone(), cx.waker()),
        };
        let mut left =
            std::mem::replace(self, Self::of(session, rooms, self.highlighter.clone(), cx));
        std::mem::swap(&mut self.drivers, &mut left.drivers);
        self.show_changes(cx)
    }

    /// Brings the panes into line with the session's status.
    fn show_changes(&mut self, cx: &mut Cx) -> Outcome {
        let status = &self.session.status;
        let now = (
            status.head,
            status.turn_started,
            self.session.trouble.is_none(),
            self.session.outdated.len(),
        );
        let has_changed = self.shown.replace(now) != Some(now) && self.session.trouble.is_none();
        if has_changed && self.transcript.set_head(status) == History::Replaced {
            self.pinned.clear();
        }
        if has_changed {
            cx.withdraw_refusal();
        }
        if status.your_turn || !self.session.is_open() {
            self.interrupting = None;
        }
        if !std::mem::replace(&mut self.was_our_turn, status.your_turn) && status.your_turn {
            cx.ring_bell();
        }

        if let Some(sentence) = self.session.notify() {
            cx.notify(&sentence);
        }
        for news in self.drivers.elsewhere(&self.session) {
            if news.is_for_terminal {
                cx.notify(&news.sentence);
            }
            cx.tell(news.sentence);
        }

        self.rooms.catch_up(&self.session);
        self.session.show_presence(!self.composer.text().is_empty());

        let decisions = &self.session.status.decisions;
        let latest = &decisions[decisions.len().saturating_sub(MAX_PINNED)..];
        if self.pinned.last().map(|(seq, _)| seq) != latest.last() {
            let pin = |seq: &u64| {
                let text = self
                    .session
                    .entry(*seq)
                    .map_or_else(|problem| problem.message, |entry| entry.body);
                (*seq, crate::fit::prefix(&text, 400).to_owned())
            };
            self.pinned = latest.iter().map(pin).collect();
        }
        Live::follow(&mut self.live, &self.session, cx);
        let watched = self.session.place.space.as_ref().filter(|_| self.session.may_watch_blind());
        self.streams.follow(&*self.session.place.seat, watched, &self.session.status, cx);
        self.drivers.cover(&self.session, &*cx.host)
    }

    fn set_draft(&mut self, text: &str) -> Outcome {
        self.composer.set_text(text);
        self.draft_changed()
    }

    fn draft_changed(&mut self) -> Outcome {
        self.suggestion = None;
        self.session.show_presence(!self.composer.text().is_empty());
        self.session.draft.save(self.composer.text())
    }

    fn is_at_latest(&self) -> bool {
        self.transcript.selected.is_none() && self.transcript.unseen().is_none()
    }

    fn offer_of(&self, action: Action) -> Offer {
        let (session, focus) = (&self.session, self.focus);
        let (composing, reading) = (focus == Focus::Composer, focus == Focus::Transcript);
        let is_empty = self.composer.text().is_empty();
        // For a command about an entry: by key on the selected one, and by name on any in view.
        let for_entry = |fits: fn(&Entry) -> bool| match self.transcript.selected_entry() {
            Some(entry) if reading => Offer::Hinted.when(fits(entry)),
            _ => Offer::ByName.when(self.transcript.entries_in_view().any(fits)),
        };
        let offer = match action {
            Action::Complete => Offer::Hinted.when(!self.suggestions().is_empty()),
            Action::Up if composing && is_empty => Offer::Yes,
            Action::Up | Action::Down if composing => {
                Offer::Yes.when(!self.suggestions().is_empty())
            }
            Action::Send if !session.attached.files().is_empty() => Offer::Hinted.when(composing),
            Action::Allow if !(composing && is_empty) => Offer::ByName,
            // Esc first leaves another pane, a selection or a place further up.
            Action::Interrupt if !composing || !self.is_at_latest() => Offer::ByName,
            Action::Send if is_empty && !session.may(Kind::Vote) => Offer::Yes.when(composing),
            Action::Send => Offer::Hinted.when(composing),
            Action::Enter => Offer::Hinted.when(focus == Focus::Rooms),
            Action::Unfold if self.transcript.foldable().is_none() => Offer::No,
            Action::Unfold if !reading => Offer::ByName,
            // By name it needs no entry, and shows the whole room's.
            Action::Changes => for_entry(|entry| entry.work.has_files()).max(Offer::ByName),
            Action::Retry | Action::Amend => match self.transcript.selected_entry() {
                Some(entry) if action == Action::Retry => {
                    Offer::Hinted.when(session.can_retry(entry))
                }
                Some(entry) => Offer::Hinted.when(session.can_amend(entry)),
                None => Offer::ByName,
            },
            Action::Rename | Action::Archive | Action::Unarchive | Action::Delete
                if focus != Focus::Rooms =>
            {
                Offer::ByName
            }
            Action::Archive => Offer::Hinted.when(!self.rooms.is_chosen_archived()),
            Action::Unarchive => Offer::Hinted.when(self.rooms.is_chosen_archived()),
            _ if let Some(subject) = action.subject() => for_entry(subject.fits),
            Action::Answers if session.status.blind_since.is_some() => Offer::Hinted,
            Action::Answers => for_entry(blind::is_in_round).max(Offer::Yes),
            Action::Compose if composing => Offer::Yes,
            Action::Top | Action::Bottom => Offer::Yes.when(!composing || is_empty),
            Action::Redirect if session.can_steer() => Offer::Yes,
            Action::Redirect if session.status.floor == session.me => Offer::ByName,
            Action::Discard => Offer::Yes.when(!is_empty && !self.composer.text().starts_with('/')),
            Action::Pause | Action::Redirect | Action::Replay | Action::Search if !composing => {
                Offer::Yes
            }
            _ => Offer::Hinted,
        };
        offer.when(session.can(action))
    }
}

fn begin(place: Place, cx: &Cx) -> Result<Session, Problem> {
    let waker = cx.waker();
    Session::begin(place, move || waker.wake())
}

impl Layer for RoomScreen {
    type Action = Action;

    const INTRODUCTION: &str = "Only whoever has the floor writes. It goes from the moderator round the \
        seats and back. You can draft at any time, and type any command below after a slash.\n\n\
        `▶` has the floor   `✓` has had a turn   `◇` moderator   `‖` paused   `◆` decision";

    fn draw(&mut self, frame: &mut Frame, area: Rect, cx: &mut Cx) {
        self.draw_panes(frame, area, cx);
    }

    fn run(&mut self, action: Action, argument: &str, cx: &mut Cx) -> Outcome {
        let mut outcome = self.carry_out(action, argument, cx);
        if action == Action::Send
            && let Some(warning) = outcome.as_ref().err().and_then(Session::secret_warning)
        {
            cx.open(Self::ask_about_secret(warning));
            outcome = Ok(());
        }
        // No bell for a turn that the user has just taken.
        self.was_our_turn = self.session.status.your_turn;
        outcome.and(self.show_changes(cx))
    }

    fn offer(&self, action: Action) -> Offer {
        self.offer_of(action)
    }

    fn hint(&self, action: Action) -> Option<&str> {
        let draft = self.composer.text();
        match action {
            Action::Send if draft.starts_with('/') && !draft.starts_with("//") => Some("run"),
            Action::Send if let Some(act) = self.session.to_agent("") => {
                Some(if act.kind() == Kind::Note { "send note" } else { "reply" })
            }
            Action::Send if self.session.may(Kind::Vote) => Some("vote"),
            Action::Unfold if self.transcript.is_selection_unfolded() => Some("fold"),
            Action::Replay if self.live.as_ref().is_some_and(|live| live.is_current) => {
                Some("watch run")
            }
            _ => None,
        }
    }

    fn title(&self) -> Option<String> {
        Some(format!("{} · {} · Substrate", self.session.whose_turn(), self.session.status.room))
    }

    fn objection_to_quitting(&self) -> Option<String> {
        self.drivers.objection()
    }

    fn input(&mut self, input: Input, cx: &mut Cx) -> Outcome {
        match input {
            Input::Mouse(mouse) => return self.mouse(mouse, cx),
            Input::Paste(_) => self.focus = Focus::Composer,
            Input::Key(_) => {}
        }
        if self.focus == Focus::Composer && self.composer.input(&input, &cx.keymap) {
            return self.draft_changed();
        }
        Ok(())
    }

    fn is_typing(&self) -> bool {
        self.focus == Focus::Composer
    }

    fn refresh(&mut self, cx: &mut Cx) -> Outcome {
        cx.to_room = Some(|message, delivery, cx| {
            cx.with(move |room: &mut Self, cx| room.take_message(&message, delivery, cx));
        });
        self.session.catch_up();
        self.show_changes(cx)
    }
}
