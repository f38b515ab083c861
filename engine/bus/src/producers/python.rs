//! `python`: a function of the topology's Python file, which its worker runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::BoxFuture;
use super::reported::report;
use crate::python::{Link, Report, Request, link_of};
use crate::{Effect, Failure, Job, Mistake, Producer, ProducerSpec};

const QUICK: Duration = Duration::from_millis(1);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    python: String,
    effect: Option<String>,
    /// The plan has it.
    #[serde(rename = "output")]
    _output: Option<IgnoredAny>,
}

struct Function {
    name: String,
    effect: Effect,
    /// Whether its last instance ended at once, so that the next is worth waiting for.
    is_quick: AtomicBool,
}

pub(crate) fn build(spec: &ProducerSpec) -> Result<Arc<dyn Producer>, Mistake> {
    let Settings { python: name, effect, .. } = spec.parse()?;
    let effect = Effect::declared(effect.as_deref())?;
    Ok(Arc::new(Function { name, effect, is_quick: true.into() }))
}

impl Producer for Function {
    fn effect(&self) -> Effect {
        self.effect
    }

    fn run(self: Arc<Self>, job: Job) -> BoxFuture<'static, Result<(), Failure>> {
        Box::pin(async move {
            let began = Instant::now();
            let outcome = self.relay(&job).await;
            self.is_quick.store(began.elapsed() < QUICK, Relaxed);
            outcome
        })
    }
}

/// Cancels the instance in the worker when its job is dropped.
struct Instance<'a>(&'a Link, u64);

impl Drop for Instance<'_> {
    fn drop(&mut self) {
        self.0.cancel(self.1);
    }
}

impl Function {
    async fn relay(&self, job: &Job) -> Result<(), Failure> {
        let link = link_of(job.python()).ok_or("its topology has no Python file")?;
        let input: Box<RawValue> = job.input()?;
        let names = [&*self.name, job.actor().as_str(), job.run_id()];
        let (id, mut reports) = link.start(names, &input, self.is_quick.load(Relaxed));
        let _instance = Instance(link, id);
        let mut requests = FuturesUnordered::new();
        loop {
            let next = tokio::select! {
                biased;
                Some((number, answer)) = requests.next() => {
                    let answer: Result<Value, Failure> = answer;
                    link.send(&("answer", id, number, answer?));
                    continue;
                }
                next = reports.recv() => next,
            };
            match next {
                Some(Report::Emit(kind, data)) => report(job, &kind, data).await?,
                Some(Report::Request(number, request)) => {
                    requests.push(async move { (number, answer(job, request).await) });
                }
                Some(Report::End(failure)) => return failure.map_or(Ok(()), Err),
                None => {
                    job.abort_run(link.error()).await;
                    return Err("its worker is gone".into());
                }
            }
        }
    }
}

async fn answer(job: &Job, request: Request) -> Result<Value, Failure> {
    Ok(match request {
        Request::CatchUp => Value::Null,
        Request::Receive => json!(job.receive().await),
        Request::Ask(question) => job.ask(&question).await?.into(),
    })
}
