//! One person's session in one room, with nothing drawn: the room screen and plain mode both rest on
//! this. It asks the seat what holds and what is allowed, and decides nothing itself.

mod actions;
mod draft;
mod drivers;
mod feed;
mod handler;
mod handlers;
mod mentions;
mod notification;
mod parse;
mod response;
mod search;
mod sending;
mod typed;
mod wording;

use std::any::Any;
use std::ops::ControlFlow;
use std::sync::Arc;

pub use actions::Action;
use draft::DraftFile;
pub use drivers::RoomDrivers;
use feed::Feed;
pub use handler::{Subject, View};
use handlers::attachments::Attached;
pub use handlers::attachments::completions;
pub use parse::leading_choice;
pub use response::{
    Confirmation, Content, Grounds, Movement, Page, Question, Responded, Response, ScreenCommand,
};
pub use search::{excerpt, how_many};
use sending::SecretQuestion;
use substrate_kernel::Problem;
use substrate_turns::{
    Act, Activity, Entry, Found, Kind, Name, Phase, Presence, Refusal, Request, Search, Seat,
    Space, Status,
};
pub use typed::Typed;
pub use wording::why_failed;

/// Gives the matches to its second argument, until that breaks off.
pub type Searcher = Arc<
    dyn Fn(&Search, &mut dyn FnMut(Found) -> ControlFlow<()>) -> Result<(), Problem> + Send + Sync,
>;

/// A room, and who we are in it.
#[derive(Clone)]
pub struct Place {
    pub seat: Arc<dyn Seat>,
    /// `None` for a room behind an invite URL.
    pub space: Option<Space>,
    pub search: Searcher,
    /// Holds on to a scratch space, such as the demo's, which is deleted when this is dropped.
    pub scratch: Option<Arc<dyn Any + Send + Sync>>,
    /// The rooms and names under which this person has taken part on this screen before.
    pub was: Vec<(Name, Name)>,
}

impl Place {
    pub fn local(space: Space, room: impl AsRef<str>, name: Name) -> Result<Self, Problem> {
        let (seat, searched) = (Arc::new(space.seat(room, Some(name))?), space.clone());
        let search: Searcher = Arc::new(move |search, each| searched.search(search, each));
        Ok(Self { seat, space: Some(space), search, scratch: None, was: Vec::new() })
    }

    pub fn remote(seat: Arc<dyn Seat>, search: Searcher) -> Self {
        Self { seat, space: None, search, scratch: None, was: Vec::new() }
    }
}

pub struct Session {
    pub place: Place,
    pub status: Status,
    pub presence: Vec<Presence>,
    /// The checks' latest verdicts that the files have since moved on from.
    pub outdated: Vec<u64>,
    /// Why the room cannot be read just now. `status` is then the last one known.
    pub trouble: Option<Problem>,
    pub me: Name,
    pub draft: DraftFile,
    /// The room's last entry when the draft got its first letter.
    draft_begun: Option<u64>,
    pub attached: Attached,
    secret: SecretQuestion,
    announced: Activity,
    feed: Feed,
    notified: notification::Notified,
    /// While it is held, agents may put requests to this person.
    _takes_requests: Option<substrate_turns::Subscription>,
}

impl Session {
    /// `wake` is called on another thread when `catch_up` has something to do.
    pub fn begin(place: Place, wake: impl Fn() + Send + 'static) -> Result<Self, Problem> {
        let status = place.seat.status()?;
        let me = status.you.clone().unwrap_or_else(substrate_turns::login_name);
        let presence = place.seat.presence()?;
        let feed =
            Feed::follow(place.seat.clone(), (status.clone(), presence.clone(), Vec::new()), wake)?;
        let draft = DraftFile::new(place.space.as_ref(), &status.room, &me);
        Ok(Self {
            draft_begun: None,
            notified: Default::default(),
            _takes_requests: place.seat.take_requests(),
            place,
            status,
            presence,
            outdated: Vec::new(),
            trouble: None,
            me,
            attached: Attached::load(draft.for_attachments()),
            secret: SecretQuestion::default(),
            draft,
            announced: Activity::Away,
            feed,
        })
    }

    pub fn catch_up(&mut self) {
        match self.feed.take() {
            Some(Ok(())) => self.look(),
            Some(Err(problem)) => self.trouble = Some(problem),
            None => {}
        }
    }

    fn look(&mut self) {
        let seat = &*self.place.seat;
        match seat.status().and_then(|status| feed::seen(seat, status)) {
            Ok(seen) => ((self.status, self.presence, self.outdated), self.trouble) = (seen, None),
            Err(problem) => self.trouble = Some(problem),
        }
    }

    /// An answer or a skip is for the turn that the user was shown, and never lands in a later one.
    pub fn act(&mut self, act: Act) -> Result<Entry, Problem> {
        let kind = act.kind();
        if matches!(kind, Kind::Redirect | Kind::Retry) {
            self.look();
        }
        let names_turn =
            kind.is_answer() || matches!(kind, Kind::Skip | Kind::Redirect | Kind::Retry);
        let request =
            Request { turn: names_turn.then_some(self.status.turn), ..self.request_for(act)? };
        let outcome = self.place.seat.act(request);
        if outcome.as_ref().is_ok_and(|entry| !entry.attachments.is_empty()) {
            self.attached.set(Vec::new());
        }
        self.look();
        outcome.map_err(|problem| self.in_our_words(problem))
    }

    /// What `interrupt_with` would do, as a question and its consequence. They name nobody, since
    /// the floor may move before the answer comes.
    pub fn interruption(&self) -> (&'static str, &'static str) {
        match self.status.status {
            Phase::Paused => (
                "Resume and send?",
                "The room is paused. Whoever has the floor gets it back after you.",
            ),
            _ if self.status.extra => (
                "Take the floor and send?",
                "Whoever you have asked is interrupted, and does not answer.",
            ),
            _ => (
                "Take the floor and send?",
                "Whoever has the floor is interrupted, and gets it back after you.",
            ),
        }
    }

    /// Says `text` as the moderator, first taking the floor if that is needed. It resumes the room
    /// only if the user was `asked_while` it was paused.
    pub fn interrupt_with(&mut self, text: &str, asked_while: Phase) -> Result<Entry, Problem> {
        self.look();
        if self.status.status == Phase::Paused && asked_while != Phase::Paused {
            self.check(Kind::Message)?;
        }
        let message = self.message(text)?;
        if message.kind() == Kind::Redirect {
            // First, so that resuming does not start the turn that is to be interrupted.
            let entry = self.act(message)?;
            let is_paused = self.status.status == Phase::Paused;
            return if is_paused { self.act(Act::Resume).and(Ok(entry)) } else { Ok(entry) };
        }
        if self.status.floor != self.me {
            self.act(Act::TAKE_FLOOR)?;
        }
        if self.status.status == Phase::Paused {
            self.act(Act::Resume)?;
        }
        self.act(message)
    }

    pub fn entry(&self, seq: u64) -> Result<Entry, Problem> {
        let missing = || self.in_our_words(self.status.refusal(&Refusal::NoSuchEntry(seq)));
        self.place.seat.entry(seq)?.ok_or_else(missing)
    }

    pub fn may(&self, kind: Kind) -> bool {
        self.status.may(&self.me, kind).is_ok()
    }

    pub fn check(&self, kind: Kind) -> Result<(), Problem> {
        self.status
            .may(&self.me, kind)
            .map_err(|refusal| self.in_our_words(self.status.refusal(&refusal)))
    }

    pub fn is_moderator(&self) -> bool {
        self.me == self.status.moderator
    }

    fn require_moderator(&self) -> Result<(), Problem> {
        if self.is_moderator() {
            Ok(())
        } else {
            Err(self.in_our_words(self.status.refusal(&Refusal::NotModerator)))
        }
    }

    pub fn is_open(&self) -> bool {
        self.status.status != Phase::Ended
    }

    pub fn is_seated(&self) -> bool {
        self.status.participant(&self.me).is_some()
    }

    pub fn presence_of(&self, name: &Name) -> Option<&Presence> {
        self.presence.iter().find(|presence| presence.name == *name)
    }

    /// Shows the others that someone is here, and whether they have begun to answer.
    pub fn show_presence(&mut self, has_draft: bool) {
        self.draft_begun = has_draft.then(|| self.draft_begun.unwrap_or(self.status.head));
        let is_writing = has_draft && self.status.your_turn;
        let activity = if is_writing { Activity::Writing { run: None } } else { Activity::Waiting };
        if self.is_seated() && activity != self.announced {
            self.announced = activity.clone();
            self.feed.announce(activity);
        }
    }

    /// For what needs the room's files.
    pub fn space(&self) -> Result<&Space, Problem> {
        self.place.space.as_ref().ok_or_else(|| {
            let hint = "Ask someone at the machine that holds the room.";
            Problem::usage("remote_room", "That cannot be done through an invite URL.", hint)
        })
    }

    /// Another room of the same space, or the same room under another name.
    pub fn elsewhere(&self, room: &str, name: Name) -> Result<Place, Problem> {
        let mut was = self.place.was.clone();
        was.push((self.status.room.clone(), self.me.clone()));
        Ok(Place {
            was,
            scratch: self.place.scratch.clone(),
            ..Place::local(self.space()?.clone(), room, name)?
        })
    }
}

impl Drop for Session {
    /// A reader rebuilds a missing checkpoint, which would keep a scratch space from being deleted.
    fn drop(&mut self) {
        if self.place.scratch.is_some() {
            self.feed.stop();
        }
    }
}
