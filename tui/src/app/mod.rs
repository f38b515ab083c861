//! The event loop. It sleeps on one channel, so an idle app draws nothing and uses no CPU.

mod burst;
mod cx;
mod hint_bar;
mod input;
mod keyboard;
mod layer;
mod notice;
mod screen;
mod theme_choice;

use std::io::{IsTerminal, stdout};
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use burst::Incoming;
use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
pub use cx::{Cx, Delivery, Waker};
use cx::{Effect, Message};
use hint_bar::Hint;
pub use input::Input;
pub(crate) use layer::AnyLayer;
pub use layer::{Layer, Offer, Outcome};
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::{Line, Text};
use screen::Screen;
pub use screen::screen_is_open;
use substrate_kernel::Problem;
use substrate_themes::{Background, Role};
use theme_choice::ThemeChoice;

use crate::Host;
use crate::commands::{Action, CommandId, Global, Key, Keymap};
use crate::dialogs::{self, Confirm};

/// Changes from other threads are drawn at most this often. Keys are drawn at once.
const FRAME: Duration = Duration::from_millis(16);

struct App {
    // Before the layers, so that the terminal is given back before they wind down.
    screen: Screen,
    layers: Vec<Box<dyn AnyLayer>>,
    cx: Cx,
    look: ThemeChoice,
    /// As last drawn, for clicks.
    hints: (Rect, Vec<Hint>),
}

/// Runs the app until its last layer is closed. `start` opens the first, with `Cx::open`.
pub fn run(
    host: Arc<dyn Host>,
    keymap: Result<Keymap, Problem>,
    start: impl FnOnce(&mut Cx) -> Outcome,
) -> Outcome {
    if !stdout().is_terminal() {
        let hint = "Use `substrate tui --plain`, or the commands that `substrate --help` lists.";
        return Err(Problem::usage("no_terminal", "The output is not a terminal.", hint));
    }
    let (messages, inbox) = mpsc::channel();
    let mut look = ThemeChoice::new();
    let (theme, bad_theme) = look.first();
    let mut cx = Cx {
        theme,
        notice: bad_theme.or(keymap.as_ref().err().cloned()).map(Into::into),
        keymap: keymap.unwrap_or_default(),
        host,
        effects: Default::default(),
        alarm: None,
        waker: Waker { messages: messages.clone(), pending: Default::default() },

        covered: false,
        to_room: None,
    };
    start(&mut cx)?;
    let mut screen = Screen::open(messages.clone())?;
    screen.send(Background::QUERY)?;
    let mut app = App { screen, layers: Vec::new(), cx, look, hints: Default::default() };
    app.settle(Ok(()));
    app.serve(&inbox, &keyboard::listen(messages))
}

impl App {
    fn serve(&mut self, inbox: &mpsc::Receiver<Message>, keyboard: &mpsc::Sender<()>) -> Outcome {
        let mut refreshed = Instant::now() - FRAME;
        while !self.layers.is_empty() {
            self.draw()?;
            let mut must_draw = !self.cx.effects.is_empty();
            self.settle(Ok(()));
            while !must_draw {
                let message = match self.cx.alarm {
                    Some(alarm) => {
                        inbox.recv_timeout(alarm.saturating_duration_since(Instant::now())).ok()
                    }
                    None => inbox.recv().ok(),
                };
                must_draw = !matches!(message, Some(Message::Wake));
                match message {
                    Some(Message::Batch(batch)) => {
                        batch.into_iter().for_each(|incoming| self.receive(incoming));
                        if !self.layers.is_empty() {
                            let _ = keyboard.send(());
                        }
                    }
                    Some(Message::Done(then)) => {
                        let outcome = then(&mut self.cx);
                        self.settle(outcome);
                    }
                    Some(Message::Wake) => {
                        self.cx.wake_in(FRAME.saturating_sub(refreshed.elapsed()))
                    }
                    Some(Message::Quit) => return Ok(()),
                    None => {}
                }
                if self.cx.alarm.take_if(|alarm| *alarm <= Instant::now()).is_some() {
                    (refreshed, must_draw) = (Instant::now(), true);
                    self.refresh();
                }
            }
        }
        Ok(())
    }

    /// Shows a failure, and does what the layers have asked for.
    fn settle(&mut self, mut outcome: Outcome) {
        loop {
            if let Err(problem) = outcome {
                self.cx.report(problem);
            }
            let Some(effect) = self.cx.effects.pop_front() else { return };
            outcome = self.apply(effect);
        }
    }

    fn apply(&mut self, effect: Effect) -> Outcome {
        match effect {
            Effect::Open(layer) => self.push(layer),
            Effect::Close => {
                self.layers.pop();
                Ok(())
            }
            Effect::Run(id, argument) => self.run_command(id, &argument),
            Effect::WithLayers(work) => work(&mut self.layers, &mut self.cx),
            Effect::Copy(text) => self.screen.copy(&text),
            Effect::Bell => self.screen.send("\x07"),
            Effect::Notify(sentence) => {
                let sentence = substrate_text::escape_line(&sentence);
                self.screen.send(&format!("\x1b]9;Substrate: {sentence}\x07\x07"))
            }
            Effect::HandOverTerminal(work) => {
                self.screen.leave();
                let outcome = work(&mut self.cx);
                self.screen.enter()?;
                outcome
            }
            Effect::PreviewTheme(name) => self.look.preview(name.as_deref(), &mut self.cx),
            Effect::Quit => {
                self.screen.leave();
                self.layers.clear();
                Ok(())
            }
        }
    }

    fn push(&mut self, mut layer: Box<dyn AnyLayer>) -> Outcome {
        let outcome = layer.refresh_any(&mut self.cx);
        self.layers.push(layer);
        outcome
    }

    fn refresh(&mut self) {
        self.cx.waker.pending.store(false, Ordering::Release);
        for layer in &mut self.layers {
            if let Err(problem) = layer.refresh_any(&mut self.cx) {
                self.cx.report(problem);
            }
        }
        self.settle(Ok(()));
    }

    fn receive(&mut self, incoming: Incoming) {
        let outcome = match incoming {
            Incoming::Background(background) => {
                self.look.learn_background(background, &mut self.cx)
            }
            Incoming::Input(input) => self.input(input),
        };
        self.settle(outcome);
    }

    fn input(&mut self, input: Input) -> Outcome {
        let command = match &input {
            Input::Key(key) => self.command_for(*key),
            Input::Mouse(mouse) => self.hint_clicked(mouse),
            Input::Paste(_) => None,
        };
        if !matches!(input, Input::Mouse(MouseEvent { kind: MouseEventKind::Up(_), .. })) {
            self.cx.notice = None;
        }
        match (command, self.layers.last_mut()) {
            (Some(id), _) => self.run_command(id, ""),
            (None, Some(layer)) => layer.input_any(input, &mut self.cx),
            (None, None) => Ok(()),
        }
    }

    fn command_for(&self, key: Key) -> Option<CommandId> {
        let layer = self.layers.last()?;
        if layer.is_typing_any() && key.text().is_some() {
            return None;
        }
        let own = layer.table().ids().filter(|id| layer.offer_any(*id) >= Offer::Yes);
        let opens_dialog =
            |id: &CommandId| matches!(id.action(), Some(Global::Palette | Global::Help));
        let global = Global::TABLE.ids().filter(|id| !(layer.is_dialog() && opens_dialog(id)));
        let offered: Vec<_> = own.chain(global).collect();
        let bound =
            |key| offered.iter().copied().find(|id| self.cx.keymap.keys(*id).contains(&key));
        bound(key).or_else(|| bound(key.on_latin_layout()))
    }

    fn hint_clicked(&self, mouse: &MouseEvent) -> Option<CommandId> {
        let (area, hints) = &self.hints;
        if mouse.kind != MouseEventKind::Down(MouseButton::Left) || mouse.row != area.y {
            return None;
        }
        let mut end = usize::from(area.x);
        let clicked = hints.iter().find(|hint| {
            end += hint.width();
            usize::from(mouse.column) < end
        });
        clicked.map(|hint| hint.id)
    }

    fn run_command(&mut self, id: CommandId, argument: &str) -> Outcome {
        let Some(layer) = self.layers.last_mut() else { return Ok(()) };
        match id.action() {
            None => return layer.run_any(id, argument, &mut self.cx),
            Some(Global::Palette) => self.cx.open(dialogs::palette(layer.as_ref(), &self.cx)),
            Some(Global::Help) => self.cx.open(dialogs::help(layer.as_ref(), &self.cx)),
            Some(Global::Theme) if argument.is_empty() => self.look.pick(&mut self.cx),
            Some(Global::Theme) => return self.look.choose(argument, &mut self.cx),
            Some(Global::Mouse) => match self.screen.toggle_mouse()? {
                true => self.cx.tell("The mouse scrolls and clicks again."),
                false => self.cx.tell("The mouse now selects text. /mouse switches back."),
            },
            Some(Global::Redraw) => self.screen.invalidate(),
            Some(Global::Suspend) => {
                let stopped =
                    rustix::process::kill_current_process_group(rustix::process::Signal::TSTP);
                return stopped.map_err(|error| screen::unusable(error.into()));
            }
            Some(Global::Quit) => self.quit(),
        }
        Ok(())
    }

    fn quit(&mut self) {
        let quit = |cx: &mut Cx| {
            cx.later(Effect::Quit);
            Ok(())
        };
        match self.layers.iter().find_map(|layer| layer.objection_any()) {
            Some(objection) => self.cx.open(Confirm::new("Quit?", objection, "quit", quit)),
            None => drop(quit(&mut self.cx)),
        }
    }

    fn draw(&mut self) -> Outcome {
        let Self { screen, layers, cx, hints, .. } = self;
        cx.notice.take_if(|notice| notice.until.is_some_and(|until| until <= Instant::now()));
        if let Some(until) = cx.notice.as_ref().and_then(|notice| notice.until) {
            cx.wake_in(until.saturating_duration_since(Instant::now()));
        }
        let drawn = screen.draw(|frame| {
            let whole = frame.area();
            frame.buffer_mut().set_style(whole, cx.theme.style(Role::Background));
            let width = usize::from(whole.width.saturating_sub(2));
            let notice = cx.notice.as_ref().map(|notice| notice.rows(width, &cx.theme));
            let height =
                notice.as_ref().map_or(1, Vec::len).min(usize::from(whole.height / 3).max(1));
            let [area, bar] =
                Layout::vertical([Constraint::Fill(1), Constraint::Length(height as u16)])
                    .areas(whole);
            let lowest = layers.iter().rposition(|layer| !layer.is_dialog()).unwrap_or(0);
            let count = layers.len();
            for (index, layer) in layers.iter_mut().enumerate().skip(lowest) {
                cx.covered = index + 1 < count;
                layer.draw_any(frame, area, cx);
            }
            let top = layers.last().filter(|_| notice.is_none());
            let shown = top.map(|top| hint_bar::hints(top.as_ref(), width, cx)).unwrap_or_default();
            let row: Line = shown.iter().flat_map(|hint| hint.spans(&cx.theme)).collect();
            *hints = (bar.inner(Margin::new(1, 0)), shown);
            frame.render_widget(Text::from(notice.unwrap_or(vec![row])), hints.0);
        });
        drawn.map_err(screen::unusable)?;
        let title = layers.iter().rev().find_map(|layer| layer.title_any());
        screen.set_title(title.as_deref().unwrap_or("Substrate"))
    }
}
