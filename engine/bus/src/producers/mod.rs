//! What a producer is, and the kinds that need no model and no tool.

mod built_in;
mod command;
mod composed;
mod human;
pub(crate) mod process;
pub(crate) mod python;
mod registry;
mod reported;

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

pub use futures::future::BoxFuture;
pub use process::Process;
pub use registry::Registry;
use serde::de::DeserializeOwned;

use crate::{Effect, Failure, Job};

/// A job that emits events as it goes. It has no handle on any other job.
pub trait Producer: Send + Sync {
    fn effect(&self) -> Effect;

    /// Runs one instance. The future is dropped when the instance is cancelled or times out. It
    /// must not block, since it begins on the scheduler's thread: use `spawn_blocking` for that.
    fn run(self: Arc<Self>, job: Job) -> BoxFuture<'static, Result<(), Failure>>;

    /// The commands and servers that it uses, which replay level 3a lists before it asks.
    fn touches(&self) -> Vec<String> {
        Vec::new()
    }

    /// The kinds of event that it emits, besides `delta`, `usage` and `question`; None for any.
    fn emits(&self) -> Option<Vec<String>> {
        None
    }

    /// How long it may go on after `Job::cancelled`, to wind down in order.
    fn grace(&self) -> Duration {
        Duration::ZERO
    }
}

/// A producer that is an async function of its job and its typed input.
pub fn function<I, F>(
    effect: Effect,
    work: impl Fn(Job, I) -> F + Send + Sync + 'static,
) -> Arc<dyn Producer>
where
    I: DeserializeOwned + 'static,
    F: Future<Output = Result<(), Failure>> + Send + 'static,
{
    Arc::new(Function { effect, work, input: PhantomData })
}

struct Function<W, I> {
    effect: Effect,
    work: W,
    input: PhantomData<fn(I)>,
}

impl<W, I, F> Producer for Function<W, I>
where
    W: Fn(Job, I) -> F + Send + Sync,
    I: DeserializeOwned,
    F: Future<Output = Result<(), Failure>> + Send + 'static,
{
    fn effect(&self) -> Effect {
        self.effect
    }

    fn run(self: Arc<Self>, job: Job) -> BoxFuture<'static, Result<(), Failure>> {
        let work = job.input().map(|input| (self.work)(job, input));
        Box::pin(async { work?.await })
    }
}
