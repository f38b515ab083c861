//! Counts tokens where no server does: for a call that was stopped or broke off, and for an agent
//! that reports none. Without this, such work would cost a budget nothing. It also prices them all.

use std::collections::HashMap;
use std::sync::Arc;

use futures::FutureExt;
use parking_lot::Mutex;
use substrate_bus::{Failure, Job, Seq};
use substrate_kernel::{Usage, Usd};

use crate::pricing::Pricing;

/// Prose has about four, but code and other scripts have fewer.
pub(crate) const BYTES_PER_TOKEN: u64 = 3;

/// A running count is reported again when the model has written this much more.
const BYTES_PER_REPORT: u64 = 64;

type Listener = Box<dyn Fn(Usage) + Send>;

/// All that a registry's producers have spent. A run's record lacks the part of those that were
/// stopped, since it takes no event from them.
#[derive(Clone, Default)]
pub(crate) struct Meter(Arc<Mutex<Reading>>);

#[derive(Default)]
struct Reading {
    settled: Usage,
    /// What each open tab would cost if it were stopped now, by its run and job.
    open: HashMap<(String, Seq), Usage>,
    listener: Option<Listener>,
}

impl Meter {
    /// What was spent since it was last read. This ends the reports.
    pub fn take(&self) -> Usage {
        std::mem::take(&mut *self.0.lock()).settled
    }

    /// Tells `listener` all that has been spent so far, as that grows.
    pub fn report_to(&self, listener: impl Fn(Usage) + Send + 'static) {
        self.0.lock().listener = Some(Box::new(listener));
    }

    pub(super) fn open(&self, job: &Job, prompt_bytes: usize, pricing: Pricing) -> CallMeter {
        let (meter, job, prompt) = (self.clone(), job.clone(), prompt_bytes as u64);
        let call_meter =
            CallMeter { meter, job, pricing, prompt, context: prompt, sent: 0, heard: 0 };
        call_meter.report(Usage::ZERO);
        call_meter
    }
}

/// One producer's conversation, in bytes. If it is dropped unsettled, its estimate is metered.
pub(super) struct CallMeter {
    meter: Meter,
    job: Job,
    pub pricing: Pricing,
    prompt: u64,
    /// What its next request would carry.
    context: u64,
    sent: u64,
    heard: u64,
}

impl CallMeter {
    /// The model wrote this much. Its first word shows that the prompt was taken.
    pub fn hear(&mut self, bytes: usize) {
        let reports = self.heard / BYTES_PER_REPORT;
        self.sent = self.sent.max(self.prompt);
        self.context += bytes as u64;
        self.heard += bytes as u64;
        if self.heard / BYTES_PER_REPORT > reports {
            self.report(Usage::ZERO);
        }
    }

    /// A tool's result goes back to the model, with all that came before it.
    pub fn send_result(&mut self, bytes: usize) {
        self.context += bytes as u64;
        self.sent += self.context;
        self.report(Usage::ZERO);
    }

    /// Records the server's own counts, or else the estimate, and starts afresh.
    pub async fn settle(&mut self, model: &str, counted: Option<Usage>) -> Result<(), Failure> {
        let usage = self.close(counted);
        if usage == Usage::ZERO { Ok(()) } else { self.job.usage(model, usage).await }
    }

    /// For the end of the conversation, after which there is no prompt to pay for.
    pub async fn finish(mut self, model: &str, counted: Option<Usage>) -> Result<(), Failure> {
        self.note_a_stop();
        self.prompt = 0;
        self.settle(model, counted).await
    }

    /// A model that is stopped while it thinks has said nothing yet, but has read the prompt.
    fn note_a_stop(&mut self) {
        if self.job.cancelled().now_or_never().is_some() {
            self.hear(0);
        }
    }

    fn close(&mut self, counted: Option<Usage>) -> Usage {
        // An agent may report a cost and no tokens.
        let cost_usd = counted.and_then(|usage| usage.cost_usd).filter(|cost| *cost > Usd::ZERO);
        let usage = counted.filter(|usage| usage.total() > 0);
        let usage = usage.unwrap_or(Usage { cost_usd, ..estimate(self.sent, self.heard) });
        let usage = self.pricing.apply(usage);
        (self.context, self.sent, self.heard) = (self.prompt, 0, 0);
        self.report(usage);
        usage
    }

    fn report(&self, settled: Usage) {
        let open = self.pricing.apply(estimate(self.sent.max(self.prompt), self.heard));
        let mut reading = self.meter.0.lock();
        reading.settled += settled;
        let key = (self.job.run_id().into(), self.job.start());
        match open {
            Usage::ZERO => reading.open.remove(&key),
            _ => reading.open.insert(key, open),
        };
        if let Some(listener) = &reading.listener {
            listener(reading.settled + reading.open.values().copied().sum());
        }
    }
}

impl Drop for CallMeter {
    fn drop(&mut self) {
        self.note_a_stop();
        // One that has finished has nothing left to report.
        if std::mem::take(&mut self.prompt) + self.sent + self.heard > 0 {
            self.close(None);
        }
    }
}

fn estimate(sent: u64, heard: u64) -> Usage {
    let [input, output] = [sent, heard].map(|bytes| bytes.div_ceil(BYTES_PER_TOKEN));
    Usage { estimated: input + output, ..Usage::new(input, 0, output, 0) }
}
