//! `topology`: a whole run as one producer, with its own record inside the outer run's folder.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use substrate_kernel::Usage;

use super::BoxFuture;
use crate::{
    Effect, Error, Failure, Job, Mistake, Outcome, Producer, ProducerSpec, Registry, Run, Spec,
    Status, Topology, kind,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    topology: Spec,
}

/// With the kind of event that its result becomes.
struct Composed(Topology, &'static str);

pub(super) fn build(
    spec: &ProducerSpec,
    registry: &Registry,
) -> Result<Arc<dyn Producer>, Mistake> {
    // What is given a prompt answers, as a model does.
    let emits = if spec.settings.contains_key("prompt") { kind::ANSWER } else { kind::RESULT };
    match Topology::recorded(&spec.parse_except::<Settings>(&["prompt"])?.topology, registry) {
        Ok(topology) => Ok(Arc::new(Composed(topology, emits))),
        Err(Error::Topology(mistake)) => Err(mistake.at("topology")),
        Err(other) => Err(Mistake::new(other.to_string(), "Compose it with the builder.")),
    }
}

impl Topology {
    /// This topology as a producer of another. It emits the run's result as a `result` event.
    pub fn into_producer(self) -> Arc<dyn Producer> {
        Arc::new(Composed(self, kind::RESULT))
    }
}

impl Producer for Composed {
    fn effect(&self) -> Effect {
        Effect::Resumable
    }

    fn emits(&self) -> Option<Vec<String>> {
        Some(vec![self.1.into()])
    }

    fn touches(&self) -> Vec<String> {
        self.0.touches()
    }

    fn grace(&self) -> Duration {
        Duration::from_secs(2)
    }

    fn run(self: Arc<Self>, job: Job) -> BoxFuture<'static, Result<(), Failure>> {
        Box::pin(async move {
            // After a resume, the job is handed its earlier answers again. The inner run has them.
            for _ in 0..unless_disk_failed(&job, answers_taken(&job)).await? {
                job.ask("").await?;
            }
            let mut outcome = self.run_inner(&job, None).await?;
            while let (Status::Waiting, Some(question)) =
                (outcome.status, outcome.questions.first())
            {
                let answer = tokio::select! {
                    answer = job.ask(&question.text) => answer?,
                    () = job.cancelled() => return Ok(()),
                };
                outcome = self.run_inner(&job, Some(answer)).await?;
            }
            if outcome.usage != Usage::ZERO {
                job.usage(&format!("topology {}", self.0.spec().name), outcome.usage).await?;
            }
            if outcome.status == Status::Completed {
                return job.emit(self.1, outcome.result).await;
            }
            let failure =
                outcome.failure.unwrap_or_else(|| Failure::new(outcome.status.to_string(), ""));
            Err(Failure {
                message: format!("in run {}, {}", outcome.run, outcome.reason),
                ..failure
            })
        })
    }
}

impl Composed {
    async fn run_inner(&self, job: &Job, answer: Option<String>) -> Result<Outcome, Failure> {
        let input = if self.1 == kind::ANSWER { job.prompted_input()? } else { job.input()? };
        let run = Run::inside(job, self.0.clone()).input(input);
        let run = answer.into_iter().fold(run, Run::answer).start();
        let run = unless_disk_failed(job, run).await?;
        let control = run.control();
        let mut outcome = std::pin::pin!(run.wait());
        tokio::select! {
            outcome = &mut outcome => return unless_disk_failed(job, outcome).await,
            () = job.cancelled() => {}
        }
        if job.is_pausing() {
            control.pause("the outer run paused");
        } else {
            control.cancel("the outer run stopped it");
        }
        Ok(outcome.await?)
    }
}

/// A full disk may be mended, so it must not go on record as the inner run's failure.
async fn unless_disk_failed<T>(job: &Job, result: Result<T, Error>) -> Result<T, Failure> {
    match result {
        Err(error @ Error::Io { .. }) => {
            job.abort_run(error).await;
            Err("the run broke off".into())
        }
        result => Ok(result?),
    }
}

fn answers_taken(job: &Job) -> Result<usize, Error> {
    let record = job.record().child(job.start());
    if !record.exists() {
        return Ok(0);
    }
    if let Err(Error::Empty(_)) = record.header() {
        // A power cut came before its first sync, so nothing in it had begun.
        std::fs::remove_dir_all(record.folder()).map_err(Error::io("remove", record.folder()))?;
        return Ok(0);
    }
    record.events()?.try_fold(0, |count, event| Ok(count + usize::from(event?.is_answer())))
}
