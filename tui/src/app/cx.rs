//! What a layer can reach: the theme, the keys, and ways to ask things of the app.

use std::any::Any;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use substrate_kernel::Problem;
use substrate_themes::{Role, Theme};

use super::burst::Incoming;
use super::layer::{AnyLayer, Layer, Outcome};
use super::notice::Notice;
use crate::Host;
use crate::commands::{CommandId, Keymap};

/// Something to do once the layer that asked for it has returned.
pub(super) enum Effect {
    Open(Box<dyn AnyLayer>),
    Close,
    Run(CommandId, String),
    WithLayers(LayerWork),
    Copy(String),
    Bell,
    Notify(String),
    HandOverTerminal(Box<dyn FnOnce(&mut Cx) -> Outcome>),
    PreviewTheme(Option<String>),
    Quit,
}

type LayerWork = Box<dyn FnOnce(&mut [Box<dyn AnyLayer>], &mut Cx) -> Outcome>;

/// What wakes the event loop.
pub(super) enum Message {
    Batch(Vec<Incoming>),
    Wake,
    Done(Box<dyn FnOnce(&mut Cx) -> Outcome + Send>),
    Quit,
}

pub struct Cx {
    /// Replaced when the user picks another, so `Rc::ptr_eq` tells whether a cache is stale.
    pub theme: Rc<Theme>,
    pub keymap: Keymap,
    pub host: Arc<dyn Host>,
    pub(super) effects: VecDeque<Effect>,
    pub(super) notice: Option<Notice>,
    pub(super) alarm: Option<Instant>,
    pub(super) waker: Waker,

    pub(super) covered: bool,
    /// Set by the room screen, which other layers may not name.
    pub to_room: Option<fn(String, Delivery, &mut Cx)>,
}

/// What becomes of a message that was written in another layer than the room's.
#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    Send,
    Draft,
}

impl Cx {
    pub(super) fn later(&mut self, effect: Effect) {
        self.effects.push_back(effect);
    }

    pub fn open(&mut self, layer: impl Layer) {
        self.later(Effect::Open(Box::new(layer)));
    }

    /// Closes the top layer. The app ends with its last one.
    pub fn close(&mut self) {
        self.later(Effect::Close);
    }

    /// Closes the top layer before whatever `work` asks for is done, but only if `work` succeeds.
    pub fn close_unless_failing(&mut self, work: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let before = self.effects.len();
        self.close();
        work(self).inspect_err(|_| self.effects.truncate(before))
    }

    /// Runs a command of the top layer, or a global one.
    pub fn run(&mut self, id: CommandId, argument: &str) {
        self.later(Effect::Run(id, argument.to_owned()));
    }

    /// Works on the highest layer of type `L`, if one is open. This is how a dialog answers.
    pub fn with<L: Layer>(&mut self, work: impl FnOnce(&mut L, &mut Cx) -> Outcome + 'static) {
        self.later(Effect::WithLayers(Box::new(|layers, cx| {
            let mut layers = layers.iter_mut().rev();
            let layer = layers.find_map(|layer| (layer.as_mut() as &mut dyn Any).downcast_mut());
            layer.map_or(Ok(()), |layer| work(layer, cx))
        })));
    }

    /// Does slow `work` on another thread, and hands its result to `then` on this one.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
        then: impl FnOnce(T, &mut Cx) -> Outcome + Send + 'static,
    ) {
        let messages = self.waker.messages.clone();
        // Boxed, so that starting a thread is not compiled again for each caller.
        let job: Box<dyn FnOnce() + Send> = Box::new(move || {
            let result = work();
            let _ = messages.send(Message::Done(Box::new(|cx| then(result, cx))));
        });
        std::thread::spawn(job);
    }

    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    /// Asks for one refresh and redraw after `delay`. Only the earliest request is kept, so ask
    /// again in each `draw` or `refresh` for as long as something moves.
    pub fn wake_in(&mut self, delay: Duration) {
        let time = Instant::now() + delay;
        self.alarm = Some(self.alarm.map_or(time, |alarm| alarm.min(time)));
    }

    /// Shows a sentence in place of the hint bar, for a few seconds or until the next key.
    pub fn tell(&mut self, sentence: impl Into<String>) {
        self.notice = Some(Notice::passing(Role::Success, sentence.into()));
    }

    /// Shows a problem until the next key. Returning it as an `Outcome` does the same.
    pub fn report(&mut self, problem: Problem) {
        self.notice = Some(Notice::from(problem));
    }

    /// Takes `sentence` away, if it is still on show.
    pub fn withdraw(&mut self, sentence: &str) {
        self.notice.take_if(|notice| notice.sentence == sentence);
    }

    /// For when the room has changed, so that a refusal on show may no longer be true.
    pub fn withdraw_refusal(&mut self) {
        self.notice.take_if(|notice| notice.is_refusal);
    }

    /// Puts `text` on the clipboard through the terminal, so it also works over SSH. A terminal does
    /// not say whether it took it, and so neither does the notice, which calls it `what`.
    pub fn copy(&mut self, what: &str, text: impl Into<String>) {
        self.tell(format!(
            "Asked the terminal to copy {what}. If nothing pastes, select it with Shift held."
        ));
        self.later(Effect::Copy(text.into()));
    }

    /// Hands a message to the room below. Without one, it is copied.
    pub fn deliver(&mut self, message: String, delivery: Delivery) {
        match self.to_room {
            Some(to_room) => to_room(message, delivery, self),
            None => self.copy("the comments, as no room is open", message),
        }
    }

    /// Asks the terminal for a desktop notification. One that knows no such thing rings its bell.
    pub fn notify(&mut self, sentence: &str) {
        self.later(Effect::Notify(sentence.into()));
    }

    pub fn ring_bell(&mut self) {
        self.later(Effect::Bell);
    }

    /// Hands the terminal to another program for as long as `work` takes. Only for a key or a
    /// click to ask for, since only then is the app not reading the keyboard itself.
    pub fn hand_over_terminal(&mut self, work: impl FnOnce(&mut Cx) -> Outcome + 'static) {
        self.later(Effect::HandOverTerminal(Box::new(work)));
    }

    /// In `draw`: whether a dialog is over this layer, which should then show no cursor or focus.
    pub fn is_covered(&self) -> bool {
        self.covered
    }
}

/// Asks from any thread for a refresh and a redraw. Many wakes before the next frame cost one.
#[derive(Clone)]
pub struct Waker {
    pub(super) messages: mpsc::Sender<Message>,
    pub(super) pending: Arc<AtomicBool>,
}

impl Waker {
    /// Shows a problem until the next key.
    pub fn report(&self, problem: Problem) {
        let _ = self.messages.send(Message::Done(Box::new(|_| Err(problem))));
    }

    pub fn wake(&self) {
        if !self.pending.swap(true, Ordering::AcqRel) {
            let _ = self.messages.send(Message::Wake);
        }
    }
}
