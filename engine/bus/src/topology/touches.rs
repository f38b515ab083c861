//! What running a topology may use, for someone who is asked to allow that.

use std::sync::Arc;

use indexmap::IndexSet;
use minijinja::value::Serde;
use serde_json::{Map, Value, json};

use super::Topology;
use crate::template::{Template, Variables};
use crate::{Mistake, ProducerSpec};

impl Topology {
    /// The files, commands and servers, with their templates as they are written.
    pub fn touches(&self) -> Vec<String> {
        self.touches_with(&Map::new())
    }

    /// The same, with each setting filled in that depends on this input alone.
    pub fn touches_with(&self, input: &Map<String, Value>) -> Vec<String> {
        let run = Serde(json!({"input": input, "name": self.spec().name})).into();
        let variables = Arc::new(Variables { run, ..Variables::default() });
        let file = self.spec().python.iter().map(|source| format!("python: {}", source.file));
        let producers =
            self.spec().producers.iter().zip(&*self.producers).flat_map(|(spec, built)| {
                let is_open = !input.is_empty() && self.registry.takes_templates(&spec.kind);
                let anew =
                    is_open.then(|| self.registry.build(&filled(spec, input, &variables)).ok());
                anew.flatten()
                    .or(built.as_ref().map(|it| it.producer.clone()))
                    .map(|it| it.touches())
            });
        file.chain(producers.flatten()).collect::<IndexSet<_>>().into_iter().collect()
    }
}

fn filled(
    spec: &ProducerSpec,
    input: &Map<String, Value>,
    variables: &Arc<Variables>,
) -> ProducerSpec {
    let is_known = |path: &String| {
        let mut names = path.strip_prefix("run.input.").into_iter().flat_map(|it| it.split('.'));
        names.next().is_some_and(|name| input.contains_key(name))
    };
    let mut spec = spec.clone();
    for setting in spec.settings.values_mut().filter(|it| it.is_string()) {
        let template =
            Template::compile(setting, &mut |_, reads| match reads.iter().all(is_known) {
                true => Ok(()),
                false => Err(Mistake::new("it is not known before the run", "")),
            });
        if let Some(value) = template.ok().and_then(|it| it.evaluate(variables).ok()) {
            *setting = json!(value);
        }
    }
    spec
}
