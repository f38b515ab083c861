//! A seat over the files on this machine.

use std::sync::Arc;

use parking_lot::Mutex;
use substrate_kernel::Problem;
use substrate_rooms::{Listener, Name, Room};
use substrate_text::OrLog;

use crate::seats::presence::PresenceFiles;
use crate::seats::spending;
use crate::storage::writer::{Writer, overdue};
use crate::storage::{attachments, decision, reading, store};
use crate::wording::refusal;
use crate::{
    Activity, Entry, Meeting, Page, Phase, Presence, Query, Refusal, Request, Scope, Seat, Space,
    Spending, State, Status, Subscription, Upload, Work, file_problem, hooks,
};

pub struct LocalSeat {
    space: Space,
    room: Room,
    name: Option<Name>,
    presence_files: PresenceFiles,
    last_seen: Mutex<Option<Arc<Meeting>>>,
}

impl LocalSeat {
    pub(crate) fn new(space: Space, room: Room, name: Option<Name>) -> Self {
        let presence_files = PresenceFiles::new(space.clone(), room.clone());
        Self { space, presence_files, room, name, last_seen: Mutex::default() }
    }

    /// As the room's folder spells it.
    pub fn room_name(&self) -> &Name {
        self.room.name()
    }

    /// As `act`, and also gives the status just after it, which takes no new look at the room.
    pub fn act_and_look(&self, mut request: Request) -> Result<(Entry, Status), Problem> {
        request.check_secrets(self.room.path())?;
        let (name, turn) = (self.own_name()?, request.turn);
        let (mut draft, uploads) = request.draft(name)?;
        let room = self.room.followed();
        let mut writer = Writer::lock(&room)?;
        spending::carry(&mut draft, writer.state().meeting(), &self.presence_files);
        let entry = writer.write_once(draft, uploads, name, turn)?;
        let status = writer.unlock().into_status(self.room.name(), Some(name));
        if entry.kind().is_answer() {
            self.presence_files.raise_hand(name, false).or_log("lower a hand");
        }
        Ok((entry, status))
    }

    /// As `take_requests`, for the next minute. It is for a moderator whose calls come and go.
    pub fn take_requests_awhile(&self) {
        if self.is_moderator() {
            self.presence_files.take_requests_awhile().or_log("offer to take requests");
        }
    }

    fn is_moderator(&self) -> bool {
        self.state().is_ok_and(|state| self.name() == Some(&state.meeting.moderator))
    }

    fn state(&self) -> Result<State, Problem> {
        let state = store::current(&self.room.followed()).map_err(file_problem);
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
}

impl Seat for LocalSeat {
    fn name(&self) -> Option<&Name> {
        self.name.as_ref()
    }

    fn status(&self) -> Result<Status, Problem> {
        Ok(self.state()?.into_status(self.room.name(), self.name()))
    }

    fn read(&self, query: &Query) -> Result<Page, Problem> {
        let room = self.room.followed();
        let read = |meeting: &Meeting| reading::read(&room, meeting, self.name(), query);
        // What was last seen may be gone.
        let mut page = read(&*self.meeting_for(query)?)
            .or_else(|_| read(&self.state()?.meeting).map_err(file_problem))?;
        hooks::mark_outdated(&self.space, &mut page.entries);
        Ok(page)
    }

    fn attachment(&self, seq: u64, number: usize) -> Result<Upload, Problem> {
        let entry = self.entry(seq)?;
        let about = entry.as_ref().and_then(|it| it.attachments.get(number.checked_sub(1)?));
        let about = about.ok_or_else(|| {
            let message = format!("There is no attachment {number} of entry {seq} to read.");
            let hint = "An entry lists its attachments, and they count from 1.";
            Problem::usage("no_such_attachment", message, hint)
        })?;
        attachments::read(&self.room.followed(), seq, about).map_err(file_problem)
    }

    fn act(&self, request: Request) -> Result<Entry, Problem> {
        Ok(self.act_and_look(request)?.0)
    }

    fn keep_time(&self) -> Result<Status, Problem> {
        let mut state = self.state()?;
        self.name.iter().for_each(|name| self.presence_files.renew(name));
        if overdue(&state).is_some() || decision::is_owed(&state.meeting) {
            // Another waiter may have recorded it meanwhile.
            let room = self.room.followed();
            let mut writer = Writer::lock(&room)?;
            writer.record_result();
            if let Some(mut entry) = writer.overdue() {
                spending::carry(&mut entry, writer.state().meeting(), &self.presence_files);
                writer.write(entry)?;
            }
            state = writer.unlock();
        }
        Ok(state.into_status(self.room.name(), self.name()))
    }

    fn watch(&self, scope: Scope, listener: Listener) -> Result<Subscription, Problem> {
        let entries = |listener| self.room.watch_checkpoint(listener);
        Ok(match scope {
            Scope::Entries => Box::new(entries(listener)),
            Scope::EntriesAndPresence => {
                Box::new((entries(listener.clone()), self.presence_files.watch(listener)))
            }
            Scope::Writes => Box::new(self.room.watch_entries(listener)),
        })
    }

    fn presence(&self) -> Result<Vec<Presence>, Problem> {
        Ok(self.presence_files.read(&self.state()?.meeting))
    }

    fn announce(&self, activity: Activity) {
        if let Some(name) = &self.name {
            self.presence_files.announce(name, &activity).or_log("note a seat's activity");
        }
    }

    fn note_spending(&self, spending: Spending) {
        if let Some(name) = &self.name {
            self.presence_files.note_spending(name, spending).or_log("note what a turn has spent");
        }
    }

    fn note_work(&self, turn: u64, work: &Work) {
        if let Some(name) = &self.name {
            // Whoever stops the turn puts this on an entry, and may not have the keys.
            let mut work = work.clone();
            work.blank_keys(self.room.path());
            self.presence_files.note_work(name, turn, &work).or_log("note what a turn has changed");
        }
    }

    fn take_requests(&self) -> Option<Subscription> {
        let held = self.is_moderator().then(|| self.presence_files.take_requests())?;
        Some(Box::new(held.or_log("offer to take requests")?))
    }

    fn are_requests_taken(&self) -> bool {
        self.presence_files.are_requests_taken()
    }

    fn raise_hand(&self, raised: bool) -> Result<(), Problem> {
        let status = self.status()?;
        status.ends_wait()?;
        if status.status == Phase::Ended {
            return Err(status.refusal(&Refusal::Ended));
        }
        self.presence_files.raise_hand(self.own_name()?, raised).map_err(file_problem)
    }
}
