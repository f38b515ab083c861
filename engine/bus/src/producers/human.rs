//! `human`: asks a person, and emits what they say as its `answer`.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::BoxFuture;
use crate::{Effect, Failure, Job, Mistake, Producer, ProducerSpec, kind};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings<Question> {
    human: Question,
}

struct Human;

pub(super) fn build(spec: &ProducerSpec) -> Result<Arc<dyn Producer>, Mistake> {
    spec.parse::<Settings<String>>()?;
    Ok(Arc::new(Human))
}

impl Producer for Human {
    fn effect(&self) -> Effect {
        Effect::Pure
    }

    fn emits(&self) -> Option<Vec<String>> {
        Some(vec![kind::ANSWER.into()])
    }

    fn run(self: Arc<Self>, job: Job) -> BoxFuture<'static, Result<(), Failure>> {
        Box::pin(async move {
            let question = match job.settings::<Settings<Value>>()?.human {
                Value::String(text) => text,
                other => other.to_string(),
            };
            job.answer(&job.ask(&question).await?).await
        })
    }
}
