//! How a producer hears the moderator's notes, and puts its agent's requests to them. The driver
//! has the other end. Outside a room no note comes, and nobody is there to ask.

pub(super) mod mcp;
pub(super) mod tools;

use std::collections::VecDeque;
use std::sync::Arc;

pub(crate) use mcp::own_name;
use parking_lot::Mutex;
use serde_json::json;
use substrate_bus::Job;
use substrate_turns::Need;
use tokio::sync::{Notify, oneshot};

/// The event for a note that an agent was given in the middle of its run.
pub(crate) const NOTE: &str = "note";
/// The events before and after a wait for the moderator, which is no tool's time.
pub(crate) const ASKED: &str = "moderator_asked";
pub(crate) const RESPONDED: &str = "moderator_responded";

/// Clones share one state.
#[derive(Clone, Default)]
pub(crate) struct Moderator {
    state: Arc<Mutex<State>>,
    note_came: Arc<Notify>,
}

#[derive(Default)]
struct State {
    /// `None` unless a driver follows the run.
    wake_driver: Option<Box<dyn Fn() + Send>>,
    offers_tools: bool,
    /// Worded for the agent.
    notes: Vec<String>,
    requests: VecDeque<Request>,
    /// How many calls are waiting for a response, or running by one.
    calls: usize,
}

pub(crate) struct Request {
    pub needs: Need,
    pub text: String,
    pub respond: oneshot::Sender<Response>,
}

pub(crate) enum Response {
    Allowed,
    /// With the reason, as a sentence.
    Refused(String),
    Reply(String),
    NobodyThere,
}

/// For the driver.
impl Moderator {
    /// `offers_tools` gives the agent the [`tools`] by which it asks.
    pub fn connect(&self, offers_tools: bool, wake_driver: impl Fn() + Send + 'static) {
        let mut state = self.state.lock();
        state.wake_driver = Some(Box::new(wake_driver));
        state.offers_tools = offers_tools;
    }

    pub fn disconnect(&self) {
        *self.state.lock() = State::default();
    }

    pub fn send_note(&self, note: String) {
        let mut state = self.state.lock();
        state.notes.push(note);
        state.wake_driver.iter().for_each(|wake| wake());
        self.note_came.notify_one();
    }

    /// Whether a note is waiting, and no call's result is about to carry it.
    pub fn is_note_stranded(&self) -> bool {
        let state = self.state.lock();
        !state.notes.is_empty() && state.calls == 0
    }

    /// The oldest that its agent still waits for.
    pub fn next_request(&self) -> Option<Request> {
        let mut state = self.state.lock();
        std::iter::from_fn(|| state.requests.pop_front()).find(|it| !it.respond.is_closed())
    }

    pub fn put_back(&self, request: Request) {
        self.state.lock().requests.push_front(request);
    }
}

/// For producers.
impl Moderator {
    /// It stays the same throughout a run.
    pub(super) fn offers_tools(&self) -> bool {
        self.state.lock().offers_tools
    }

    pub(super) fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().notes)
    }

    pub(super) fn has_notes(&self) -> bool {
        !self.state.lock().notes.is_empty()
    }

    /// Waits for at least one. Dropping the future loses none.
    pub(super) async fn next_notes(&self) -> Vec<String> {
        while !self.has_notes() {
            self.note_came.notified().await;
        }
        self.take_notes()
    }

    /// `text` is what the moderator reads, as Markdown.
    pub(super) async fn ask(&self, job: &Job, needs: Need, text: String) -> Response {
        let (respond, response) = oneshot::channel();
        {
            let mut state = self.state.lock();
            let Some(wake) = &state.wake_driver else { return Response::NobodyThere };
            wake();
            state.requests.push_back(Request { needs, text, respond });
        }
        // These fail only once the job is stopped, which the caller watches for.
        let _ = job.emit(ASKED, json!({"needs": needs})).await;
        let response = response.await.unwrap_or(Response::NobodyThere);
        let _ =
            job.emit(RESPONDED, json!({"allowed": matches!(response, Response::Allowed)})).await;
        response
    }

    /// No note interrupts the agent until the result is dropped.
    pub(super) fn during_call(&self) -> impl Drop + Send + use<> {
        struct Call(Moderator);
        impl Drop for Call {
            fn drop(&mut self) {
                let mut state = self.0.state.lock();
                // The run may have ended first.
                state.calls = state.calls.saturating_sub(1);
                state.wake_driver.iter().for_each(|wake| wake());
            }
        }
        self.state.lock().calls += 1;
        Call(self.clone())
    }
}
