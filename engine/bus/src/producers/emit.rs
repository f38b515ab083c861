//! `emit`: a pure producer made of templates. The scheduler evaluates it in place, with no task.

use std::sync::Arc;

use minijinja::Value;
use serde::Deserialize;
use substrate_kernel::Actor;

use crate::data::MAX_DATA_BYTES;
use crate::run::emission;
use crate::topology::compiler::Compiler;
use crate::topology::shaped;
use crate::topology::template::{Template, Variables};
use crate::{Body, Data, Failure, Mistake, ProducerSpec, Running, State};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    emit: serde_json::Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an event such as `{kind: done, data: {}}`")]
struct Written {
    kind: String,
    #[serde(default = "nothing")]
    data: serde_json::Value,
    when: Option<String>,
}

fn nothing() -> serde_json::Value {
    serde_json::Map::new().into()
}

struct Emission {
    when: Option<Template>,
    kind: Template,
    data: Template,
}

pub(crate) struct Emit(Vec<Emission>);

/// One event or a list of them, each with its place.
fn written(spec: &ProducerSpec) -> Result<Vec<(String, Written)>, Mistake> {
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
    pub fn compile(spec: &ProducerSpec, compiler: &mut Compiler) -> Result<Self, Mistake> {
        let sees = ["input", "run"];
        let all = written(spec)?.into_iter().map(|(place, Written { kind, data, when })| {
            let at = |key: &'static str| {
                let place = &place;
                move |mistake: Mistake| mistake.at(key).at(place)
            };
            Ok(Emission {
                when: when
                    .map(|when| compiler.expression(&when, &sees))
                    .transpose()
                    .map_err(at("when"))?,
                kind: compiler.template(&kind.into(), &sees).map_err(at("kind"))?,
                data: compiler.template(&data, &sees).map_err(at("data"))?,
            })
        });
        all.collect::<Result<_, _>>().map(Self)
    }

    /// None if a kind is a template.
    pub fn kinds(spec: &ProducerSpec) -> Option<Vec<String>> {
        let kinds = written(spec).ok()?.into_iter().map(|(_, event)| event.kind);
        kinds.map(|kind| (!kind.contains('{')).then_some(kind)).collect()
    }

    fn evaluate(
        &self,
        instance: &Actor,
        variables: &Arc<Variables>,
        bodies: &mut Vec<Body>,
    ) -> Result<(), String> {
        for Emission { when, kind, data } in &self.0 {
            if when.as_ref().map_or(Ok(true), |when| when.holds(variables))? {
                let kind = kind.evaluate(variables)?;
                let kind = kind.to_str().unwrap_or_else(|| kind.to_string().into());
                let data = Data::from_expression(&data.evaluate(variables)?, MAX_DATA_BYTES);
                bodies.push(emission(instance, kind, data));
            }
        }
        Ok(())
    }
}

/// All that an instance offers, its end included, when no worker is needed to find out: it is an
/// `emit`, or its input has the wrong type.
pub(crate) fn without_worker(state: &State, running: &Running, input: Value) -> Option<Vec<Body>> {
    let node = &state.plan.producers[running.producer];
    let failed = |code, message| Body::Failed(Failure::new(code, message).into());
    if let Some(declared) = &node.input {
        let data = Data::from_expression(&input, MAX_DATA_BYTES).map_err(|error| error.to_string());
        if let Err(cause) = data.and_then(|data| declared.check(&data)) {
            return Some(vec![failed("bad_input", format!("its input does not fit: {cause}"))]);
        }
    }
    let emit = node.emit.as_ref()?;
    let variables = Arc::new(Variables { run: state.run.clone(), input, ..Variables::default() });
    let mut bodies = Vec::with_capacity(emit.0.len() + 1);
    let evaluated = emit.evaluate(&running.instance, &variables, &mut bodies);
    bodies
        .push(evaluated.map_or_else(|cause| failed("bad_expression", cause), |()| Body::Finished));
    Some(bodies)
}
