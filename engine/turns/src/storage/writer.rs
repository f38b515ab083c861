//! Adds an entry to a room: under its lock, by the floor rules, and never twice.

use std::time::SystemTime;

use substrate_kernel::Problem;
use substrate_rooms::{Error, HeadPosition, Lock, Name, Room};
use substrate_text::OrLog;

use crate::acts::{input, loop_guard};
use crate::floor::TIME_TO_RESPOND;
use crate::storage::store::{self, Loaded, Saved};
use crate::storage::{decision, edited, rewound};
use crate::{
    Details, Entry, Kind, Refusal, Request, Ruling, State, Time, Upload, conclusion_of,
    file_problem, hooks, time,
};

/// A room's state, with every other writer kept out.
pub(crate) struct Writer<'a> {
    room: &'a Room,
    lock: Lock<'a>,
    state: State,
    is_rewound: bool,
    /// When `room.yaml` was written, if git had not touched it when the room was locked.
    checkpoint_time: Option<SystemTime>,
    /// What the entry being written attaches. They are stored only once the rules have taken it.
    uploads: Vec<Upload>,
}

impl<'a> Writer<'a> {
    pub fn lock(room: &'a Room) -> Result<Self, Problem> {
        let lock = room.lock().map_err(file_problem)?;
        let written = room.checkpoint_time();
        let Loaded { state, checkpoint, standing, .. } = store::load(room).map_err(file_problem)?;
        if let Saved::Edited(fields) = &checkpoint {
            return Err(edited::problem(room, fields, &state));
        }
        if let HeadPosition::Beyond(known) = standing {
            lock.adopt(known, state.meeting.head, &state.head_hash);
        }
        let is_rewound = standing == HeadPosition::Rewound;
        // A stash leaves it behind its entries, or takes those along.
        let checkpoint_time = written.filter(|_| checkpoint != Saved::Outdated && !is_rewound);
        Ok(Self { room, lock, state, is_rewound, checkpoint_time, uploads: Vec::new() })
    }

    /// What time alone has made due. No clock runs in a rewound room.
    pub fn overdue(&self) -> Option<Entry> {
        overdue(&self.state).filter(|_| !self.is_rewound)
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn unlock(mut self) -> State {
        if self.is_rewound {
            rewound::show_paused(&mut self.state);
        }
        self.state
    }

    /// Writes what `sender` drafted, unless it names its `turn` and that turn has it already.
    pub fn write_once(
        &mut self,
        draft: Entry,
        uploads: Vec<Upload>,
        sender: &Name,
        turn: Option<u64>,
    ) -> Result<Entry, Problem> {
        let meeting = &self.state.meeting;
        let mut draft = Entry { turn: turn.unwrap_or(meeting.turn), ..draft };
        if turn.is_some()
            && let Some(earlier) = self.earlier(&draft).map_err(file_problem)?
        {
            return Ok(earlier);
        }
        hooks::check(self.room, meeting, &draft)?;
        self.check_replaced(&mut draft)?;
        // A driver speaks as `system` only about its own seat's turn.
        if draft.author.is_system() && draft.turn == meeting.turn {
            meeting.may(sender, Kind::Pass).map_err(|refusal| self.explain(&refusal))?;
        }
        self.uploads = uploads;
        self.write(draft)
    }

    /// For a retry or a correction, checks the old entry, which the rules cannot read. If that has
    /// been replaced already, the draft is for its latest version.
    fn check_replaced(&self, draft: &mut Entry) -> Result<(), Problem> {
        let (meeting, kind) = (&self.state.meeting, draft.kind());
        let (seq, retrier) = match (&mut draft.details, &mut draft.derived.replaces) {
            (Details::Retry { retries, to }, _) => (retries, Some(to)),
            (_, Some(seq)) => (seq, None),
            _ => return Ok(()),
        };
        // A refusal by the rules comes first.
        if meeting.may(&draft.author, kind).is_err() || !(1..=meeting.head).contains(seq) {
            return Ok(());
        }
        *seq = meeting.latest_version(*seq);
        let old = store::entry(self.room, *seq).map_err(file_problem)?;
        match (retrier, old.seat_to_retry(meeting)) {
            (Some(to), Some(seat)) => _ = to.get_or_insert_with(|| seat.clone()),
            (Some(_), None) => return Err(self.explain(&Refusal::CannotRetry(*seq))),
            (None, _) if old.can_be_amended_by(&draft.author) => {}
            (None, _) => return Err(self.explain(&Refusal::CannotAmend(*seq))),
        }
        Ok(())
    }

    /// `entry.turn` is the turn that it is meant for. After a failure the writer is of no more use.
    pub fn write(&mut self, mut entry: Entry) -> Result<Entry, Problem> {
        entry.at = Time::now().max(self.state.head_at);
        if self.is_rewound
            && let Some(pause) = rewound::pause_before(entry.kind(), &self.state)
        {
            // An act that is refused writes nothing.
            let mut trial = self.state.clone();
            for mut entry in [pause.clone(), entry.clone()] {
                entry.seq = trial.meeting.head + 1;
                trial.step(&mut entry).map_err(|refusal| self.explain(&refusal))?;
            }
            self.append(pause)?;
        }
        let entry = self.append(entry)?;
        self.record_result();
        Ok(entry)
    }

    /// Writes the decision that a council is owed. If that fails, the next writer or waiter does.
    pub fn record_result(&mut self) {
        let draft = decision::draft(self.room, &self.state.meeting);
        let Some(mut entry) = draft.ok().flatten().filter(|_| !self.is_rewound) else { return };
        entry.at = Time::now().max(self.state.head_at);
        let before = self.state.clone();
        let written = self.append(entry).inspect_err(|_| self.state = before);
        written.or_log("record a council's result");
    }

    fn append(&mut self, mut entry: Entry) -> Result<Entry, Problem> {
        let previous = self.state.head_hash.clone();
        entry.seq = self.state.meeting.head + 1;
        if entry.kind() == Kind::Message && entry.attachments.is_empty() {
            let earlier = self.state.guarded_messages(&entry.author);
            entry.derived.repeat =
                loop_guard::repeats(self.room, &entry.body, earlier).map_err(file_problem)?;
            if self.state.meeting.stage_of_turn().is_some_and(|stage| stage.council.is_some()) {
                entry.derived.conclusion = conclusion_of(&entry.body);
            }
        }
        self.state.step(&mut entry).map_err(|refusal| self.explain(&refusal))?;
        for upload in std::mem::take(&mut self.uploads) {
            self.lock.add_attachment(&upload.into_file()).map_err(file_problem)?;
        }
        self.lock.append(&entry.seal(&previous), &previous).map_err(file_problem)?;

        tracing::info!(room = %self.room.name(), seq = entry.seq, author = %entry.author, kind = %entry.kind(), bytes = entry.body.len(), "act");

        // The entry is permanent now. A checkpoint that can't be written is left to the next writer.
        self.state.head_hash.clone_from(&entry.hash);
        self.save_checkpoint();
        if std::mem::take(&mut self.is_rewound) {
            self.lock.adopt(0, entry.seq, &entry.hash);
        }
        Ok(entry)
    }

    /// While a stash holds `room.yaml`, it must stay as it is, or git would refuse to pop that.
    /// Nor is it made again in a room that git has just removed.
    fn save_checkpoint(&self) {
        let is_untouched = self.checkpoint_time == self.room.checkpoint_time();
        if !is_untouched && self.room.is_checkpoint_stashed() {
            self.lock.save_private_checkpoint(store::to_fields(&self.state));
            self.lock.touch_checkpoint();
        } else if is_untouched || self.room.has_entry(self.state.meeting.head - 1) {
            store::save(&self.lock, &self.state).or_log("save the checkpoint");
        }
    }

    fn explain(&self, refusal: &Refusal) -> Problem {
        let problem = refusal.explain(self.room.name(), &self.state.meeting);
        tracing::info!(room = %self.room.name(), code = %problem.code, "act refused");
        problem
    }

    /// The entry that `draft` repeats, if its turn already has one.
    fn earlier(&self, draft: &Entry) -> Result<Option<Entry>, Error> {
        let meeting = &self.state.meeting;
        let can_recur = draft.kind().traits().can_recur;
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

impl Request {
    /// Whether `entry` is what this would be, had its author asked for it.
    pub fn is_recorded_as(&self, entry: &Entry) -> bool {
        self.act.kind() == entry.kind()
            && self.clone().draft(&entry.author).is_ok_and(|(draft, _)| is_same_act(entry, &draft))
    }
}

fn is_same_act(entry: &Entry, draft: &Entry) -> bool {
    let has_same_details = match (&entry.details, &draft.details) {
        // The rules respell an option, and fill in whom a skip took or a retry asks.
        (Details::Vote { option: a }, Details::Vote { option: b }) => input::same_option(a, b),
        (Details::Skip { .. }, Details::Skip { .. }) => true,
        (Details::Retry { .. }, Details::Retry { .. }) => true,
        (Details::Amend, _) if entry.derived.replaces != draft.derived.replaces => false,
        (written, drafted) => written == drafted,
    };
    has_same_details
        && entry.author == draft.author
        && entry.body == draft.body
        && entry.attachments == draft.attachments
}

/// What time alone has made due.
pub(crate) fn overdue(state: &State) -> Option<Entry> {
    let meeting = &state.meeting;
    let alarm = meeting.next_alarm().filter(|alarm| *alarm <= Time::now())?;
    let details = match meeting.deadline_ms {
        _ if let Some(open) = meeting.request
            && meeting.request_expires() == Some(alarm) =>
        {
            let limit = time::spell(TIME_TO_RESPOND.as_millis() as u64);
            let reason = Some(format!("No answer within {limit}."));
            Details::Response { request: open.seq, ruling: Ruling::Refuse, reason }
        }
        Some(limit) if meeting.budget_ends() != Some(alarm) => {
            let reason = format!("No answer within the deadline of {}.", time::spell(limit));
            Details::Skip { seat: None, reason: Some(reason) }
        }
        _ => Details::Pause { reason: Some("The budget of time is spent.".into()) },
    };
    Some(Entry { turn: meeting.turn, ..Entry::draft(details, Name::system()) })
}
