//! `emit`: a pure producer made of templates. The scheduler evaluates it in place, with no task.

use std::sync::Arc;

use serde::Deserialize;
use substrate_kernel::Actor;

use crate::data::MAX_DATA_BYTES;
use crate::event::emission;
use crate::message::message_in;
use crate::mistake::shaped;
use crate::template::{Template, Variables};
use crate::{Body, Data, Failure, Mistake, ProducerSpec};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    emit: serde_json::Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an event such as `{kind: done, data: {}}`")]
pub(super) struct Written {
    pub kind: String,
    #[serde(default = "nothing")]
    pub data: serde_json::Value,
    pub when: Option<String>,
}

fn nothing() -> serde_json::Value {
    serde_json::Map::new().into()
}

pub(super) struct Emission {
    pub when: Option<Template>,
    pub kind: Template,
    pub data: Template,
}

pub(crate) struct Emit(pub(super) Vec<Emission>);

/// One event or a list of them, each with its place.
pub(super) fn written(spec: &ProducerSpec) -> Result<Vec<(String, Written)>, Mistake> {
    let placed: Vec<(String, serde_json::Value)> = match spec.parse::<Settings>()?.emit {
        serde_json::Value::Array(all) => {
            (0..).map(|index| format!("emit[{index}]")).zip(all).collect()
        }
        one => vec![("emit".into(), one)],
    };
    let read = |(place, event)| {
        shaped(event).map_err(|mistake| mistake.at(&place)).map(|event| (place, event))
    };
    placed.into_iter().map(read).collect()
}

impl Emit {
    /// None if a kind is a template.
    pub fn kinds(spec: &ProducerSpec) -> Option<Vec<String>> {
        let kinds = written(spec).ok()?.into_iter().map(|(_, event)| event.kind);
        kinds.map(|kind| (!kind.contains('{')).then_some(kind)).collect()
    }

    pub fn evaluate(
        &self,
        instance: &Actor,
        variables: &Arc<Variables>,
        bodies: &mut Vec<Body>,
    ) -> Result<(), Failure> {
        let failed = |cause| Failure::new("bad_expression", cause);
        for Emission { when, kind, data } in &self.0 {
            if when.as_ref().map_or(Ok(true), |when| when.holds(variables)).map_err(failed)? {
                let kind = kind.evaluate(variables).map_err(failed)?;
                let kind = kind.to_str().unwrap_or_else(|| kind.to_string().into());
                let data = Data::from_expression(
                    &data.evaluate(variables).map_err(failed)?,
                    MAX_DATA_BYTES,
                );
                bodies.push(match data {
                    Ok(data) if *kind == *crate::kind::MESSAGE => {
                        Body::Message(message_in(&data, instance)?.into())
                    }
                    data => emission(instance, kind, data),
                });
            }
        }
        Ok(())
    }
}
