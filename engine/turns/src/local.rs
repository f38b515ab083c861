//! A seat over the files on this machine.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use substrate_kernel::Problem;
use substrate_rooms::{Error, Listener, Name, Room};

use crate::presence::Board;
use crate::refusal::{self, file_problem};
use crate::store::{self, Found};
use crate::{
    Activity, Entry, Kind, Meeting, Page, Presence, Query, Refusal, Request, Scope, Seat, State,
    Status, Subscription, Time, loop_guard, reading, time,
};

pub struct LocalSeat {
    pub(crate) room: Room,
    name: Option<Name>,
    board: Board,
    last_seen: Mutex<Option<Arc<Meeting>>>,
}

impl LocalSeat {
    pub(crate) fn new(room: Room, name: Option<Name>, presence: &Path) -> Self {
        let board = Board::new(presence.join(room.name().key()));
        Self { board, room, name, last_seen: Mutex::default() }
    }

    /// As the room's folder spells it.
    pub fn room_name(&self) -> &Name {
        self.room.name()
    }

    fn state(&self) -> Result<State, Problem> {
        let state = store::current(&self.room).map_err(file_problem);
        *self.last_seen.lock() = state.as_ref().ok().map(|state| state.meeting.clone().into());
        state
    }

    /// An entry that was once in the open stays so, and reading it takes no new look at the room.
    fn meeting_for(&self, query: &Query) -> Result<Arc<Meeting>, Problem> {
        let covers = |seen: &Arc<Meeting>| {
            seen.blind_since.is_none() && query.through.is_some_and(|last| last <= seen.head)
        };
        let seen = self.last_seen.lock().clone().filter(covers);
        seen.map_or_else(|| Ok(self.state()?.meeting.into()), Ok)
    }

    fn own_name(&self) -> Result<&Name, Problem> {
        match &self.name {
            Some(name) if name.is_system() => Err(Refusal::Reserved.explain_anywhere()),
            name => name.as_ref().ok_or_else(refusal::nameless),
        }
    }

    /// Runs `work` on the room's state, with every other writer kept out.
    fn with_lock<T>(&self, work: impl FnOnce(Writer) -> Result<T, Problem>) -> Result<T, Problem> {
        let lock = self.room.lock().map_err(file_problem)?;
        let loaded = store::load(&self.room).map_err(file_problem)?;
        if let Found::Edited(fields) = &loaded.checkpoint {
            return Err(crate::mend::edited(&self.room, fields, &loaded.state));
        }
        work(Writer { room: &self.room, lock, state: loaded.state })
    }
}

struct Writer<'a> {
    room: &'a Room,
    lock: substrate_rooms::Lock<'a>,
    state: State,
}

impl Writer<'_> {
    /// `entry.turn` is the turn that it is meant for.
    fn write(mut self, mut entry: Entry) -> Result<Entry, Problem> {
        let previous = self.state.head_hash.clone();
        entry.seq = self.state.meeting.head + 1;
        entry.at = Time::now().max(self.state.head_at);
        if entry.kind == Kind::Message {
            let earlier = self.state.guarded_messages(&entry.author);
            entry.details.repeat =
                loop_guard::repeats(self.room, &entry.body, earlier).map_err(file_problem)?;
        }
        self.state.step(&mut entry).map_err(|refusal| self.explain(&refusal))?;
        self.lock.append(&entry.seal(&previous)).map_err(file_problem)?;

        // The entry is permanent now. A checkpoint that can't be written is rebuilt by the next reader.
        self.state.head_hash.clone_from(&entry.hash);
        let _ = store::save(&self.lock, &self.state);
        Ok(entry)
    }

    fn explain(&self, refusal: &Refusal) -> Problem {
        refusal.explain(self.room.name(), &self.state.meeting)
    }

    /// The entry that `draft` repeats, if its turn already has one.
    fn earlier(&self, draft: &Entry) -> Result<Option<Entry>, Error> {
        let meeting = &self.state.meeting;
        // Within one turn a room can be paused twice, or a seat added, removed and added again.
        let can_recur = !matches!(draft.kind, Kind::Decision | Kind::End | Kind::Revert);
        if draft.turn == 0 || draft.turn > meeting.turn || draft.turn == meeting.turn && can_recur {
            return Ok(None);
        }
        for entry in store::entries(self.room, draft.turn + 1, meeting.head) {
            match entry? {
                entry if entry.turn != draft.turn => break,
                entry if is_same_act(&entry, draft) => return Ok(Some(entry)),
                _ => {}
            }
        }
        Ok(None)
    }
}

fn is_same_act(entry: &Entry, draft: &Entry) -> bool {
    let (a, b) = (&entry.details, &draft.details);
    let option = |details: &crate::Details| details.option.clone().unwrap_or_default();
    (&entry.author, entry.kind, &entry.body) == (&draft.author, draft.kind, &draft.body)
        && (&a.to, &a.topic, &a.add, &a.remove) == (&b.to, &b.topic, &b.add, &b.remove)
        && (&a.options, &a.cites, a.reverts) == (&b.options, &b.cites, b.reverts)
        && (a.turns, a.tokens, a.time_ms) == (b.turns, b.tokens, b.time_ms)
        && crate::input::same_option(&option(a), &option(b))
}

/// What time alone has made due.
fn overdue(state: &State) -> Option<Entry> {
    let meeting = &state.meeting;
    let alarm = meeting.next_alarm().filter(|alarm| *alarm <= Time::now())?;
    let (kind, reason) = match meeting.deadline_ms {
        Some(limit) if meeting.budget_ends() != Some(alarm) => {
            (Kind::Skip, format!("No answer within the deadline of {}.", time::spell(limit)))
        }
        _ => (Kind::Pause, "The budget of time is spent.".into()),
    };
    let mut entry = Entry { turn: meeting.turn, ..Entry::draft(kind, Name::system()) };
    entry.details.reason = Some(reason);
    Some(entry)
}

impl Seat for LocalSeat {
    fn name(&self) -> Option<&Name> {
        self.name.as_ref()
    }

    fn status(&self) -> Result<Status, Problem> {
        Ok(self.state()?.into_status(self.room.name(), self.name()))
    }

    fn read(&self, query: &Query) -> Result<Page, Problem> {
        let meeting = self.meeting_for(query)?;
        reading::read(&self.room, &meeting, self.name(), query).map_err(file_problem)
    }

    fn act(&self, request: Request) -> Result<Entry, Problem> {
        let (name, turn) = (self.own_name()?, request.turn);
        let draft = request.draft(name)?;
        let entry = self.with_lock(|writer| {
            let meeting = &writer.state.meeting;
            let draft = Entry { turn: turn.unwrap_or(meeting.turn), ..draft };
            if turn.is_some()
                && let Some(earlier) = writer.earlier(&draft).map_err(file_problem)?
            {
                return Ok(earlier);
            }
            // A driver speaks as `system` only about its own seat's turn.
            if draft.author.is_system() && draft.turn == meeting.turn {
                meeting.may(name, Kind::Pass).map_err(|refusal| writer.explain(&refusal))?;
            }
            writer.write(draft)
        })?;
        if entry.kind.is_answer() {
            let _ = self.board.raise_hand(name, false);
        }
        Ok(entry)
    }

    fn keep_time(&self) -> Result<Status, Problem> {
        let mut state = self.state()?;
        if overdue(&state).is_some() {
            // Another waiter may have recorded it meanwhile.
            self.with_lock(|writer| {
                overdue(&writer.state).map(|entry| writer.write(entry)).transpose()
            })?;
            state = self.state()?;
        }
        Ok(state.into_status(self.room.name(), self.name()))
    }

    fn watch(&self, scope: Scope, listener: Listener) -> Result<Subscription, Problem> {
        // The checkpoint changes once for each entry, and only after that entry is on disk.
        let entries = |listener| substrate_rooms::watch(self.room.path(), listener);
        Ok(match scope {
            Scope::Entries => Box::new(entries(listener)),
            Scope::EntriesAndPresence => {
                Box::new((entries(listener.clone()), self.board.watch(listener)))
            }
            Scope::Writes => Box::new(substrate_rooms::watch(self.room.entries_path(), listener)),
        })
    }

    fn presence(&self) -> Result<Vec<Presence>, Problem> {
        Ok(self.board.read(&self.state()?.meeting))
    }

    fn announce(&self, activity: Activity) {
        if let Some(name) = &self.name {
            let _ = self.board.announce(name, &activity);
        }
    }

    fn raise_hand(&self, raised: bool) -> Result<(), Problem> {
        let status = self.status()?;
        status.ends_wait()?;
        if status.status == crate::Phase::Ended {
            return Err(status.refusal(&Refusal::Ended));
        }
        self.board.raise_hand(self.own_name()?, raised).map_err(file_problem)
    }
}
