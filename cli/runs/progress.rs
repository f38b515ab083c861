//! Tells of a live run at a terminal: a line for each thing worth knowing, over one line that
//! says what is running. However fast the run goes, it draws ten times a second.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use substrate_bus::explain::narrate;
use substrate_bus::{Body, Event, Run, State, Tally, kind};
use substrate_text::escape_line;

use crate::context::Context;
use crate::progress::draw_target;

const FRAME: Duration = Duration::from_millis(100);
const LINES_PER_FRAME: usize = 6;
/// With more producers than this, the line of running ones is not kept current at every event.
const FEW_PRODUCERS: usize = 32;

pub struct RunProgress(Option<Shown>);

struct Shown {
    bar: ProgressBar,
    seen: Arc<Mutex<Seen>>,
    began: Instant,
}

#[derive(Default)]
struct Seen {
    notable: Vec<Event>,
    skipped: u64,
    events: u64,
    names: Vec<String>,
    tallies: Vec<Tally>,
}

impl RunProgress {
    pub fn hidden() -> Self {
        Self(None)
    }

    pub fn of(context: &Context, run: Run) -> (Run, Self) {
        if context.json || !std::io::stderr().is_terminal() {
            return (run, Self(None));
        }
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}");
        let bar = ProgressBar::with_draw_target(None, draw_target())
            .with_style(style.expect("the template is valid"));
        let seen = Arc::<Mutex<Seen>>::default();
        let shared = seen.clone();
        (
            run.observe(move |event, state| shared.lock().take(event, state)),
            Self(Some(Shown { bar, seen, began: Instant::now() })),
        )
    }

    /// Waits for the next frame and draws it. Without a terminal, it waits for ever.
    pub async fn show(&self) {
        if self.0.is_none() {
            std::future::pending::<()>().await;
        }
        tokio::time::sleep(FRAME).await;
        self.draw();
    }

    fn draw(&self) {
        let Some(Shown { bar, seen, .. }) = &self.0 else { return };
        let (notable, status) = {
            let mut seen = seen.lock();
            (std::mem::take(&mut seen.notable), seen.status())
        };
        for event in notable {
            bar.println(format!("{:>6}  {}", event.seq, escape_line(&narrate(&event))));
        }
        bar.set_message(status);
        bar.tick();
    }
}

impl Drop for RunProgress {
    fn drop(&mut self) {
        // A run that was over at once needs no account of its progress.
        if self.0.as_ref().is_some_and(|shown| shown.began.elapsed() > FRAME) {
            self.draw();
        }
        self.0.iter().for_each(|shown| shown.bar.finish_and_clear());
    }
}

impl Seen {
    fn take(&mut self, event: &Event, state: &State) {
        if self.names.is_empty() {
            self.names =
                state.spec().producers.iter().map(|producer| producer.name.clone()).collect();
        }
        self.events = event.seq - state.first + 1;
        if self.names.len() <= FEW_PRODUCERS || event.seq.is_multiple_of(256) {
            self.tallies.clone_from(&state.tallies);
        }
        let notable = match &event.body {
            Body::Emitted { kind, .. } => ![kind::DELTA, kind::USAGE].contains(&&**kind),
            Body::Refused(_) | Body::Failed(_) | Body::Cancelled(_) | Body::Interrupted(_) => true,
            _ => false,
        };
        // In a flood, single events tell nothing, and the count is enough.
        if notable && self.notable.len() < LINES_PER_FRAME && self.skipped < 200 {
            self.notable.push(event.clone());
        } else {
            self.skipped += u64::from(notable);
        }
    }

    fn status(&self) -> String {
        let running = self.names.iter().zip(&self.tallies).filter_map(|(name, tally)| match tally
            .running()
        {
            0 => None,
            1 => Some(name.clone()),
            many => Some(format!("{name} ×{many}")),
        });
        let usage: substrate_kernel::Usage = self.tallies.iter().map(|tally| tally.usage).sum();
        let counts = [
            Some(format!("{} events", self.events)),
            (usage.total() > 0).then(|| usage.tokens_and_cost()),
        ];
        counts.into_iter().flatten().chain(running).collect::<Vec<_>>().join(" · ")
    }
}
