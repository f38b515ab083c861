//! Compiles a whole spec into a plan.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;

use super::compiler::{Compiler, Purpose};
use super::types::Type;
use super::{Listeners, Node, Plan, TriggerPlan};
use crate::template::Template;
use crate::{Mistake, Spec};

impl Plan {
    pub fn compile(spec: Spec, purpose: Purpose) -> Result<Self, Mistake> {
        super::check::names(&spec)?;
        let mut compiler = Compiler::new(&spec, purpose);
        let producers = spec.producers.iter().map(|producer| {
            let node =
                compiler.within(format!("producers.{}", producer.name), |it| it.node(producer))?;
            Ok((producer.name.clone(), node))
        });
        let mut producers: IndexMap<_, Node> = producers.collect::<Result<_, Mistake>>()?;
        let views = spec.views.iter().map(|view| {
            Ok((
                view.name.clone(),
                compiler.within(format!("views.{}", view.name), |it| it.view(view))?,
            ))
        });
        let views = Arc::new(views.collect::<Result<_, Mistake>>()?);
        let opening = spec.start.iter().enumerate().map(|(index, launch)| {
            compiler.within(format!("start[{index}]"), |it| {
                let producers = it.producers("producer", std::slice::from_ref(&launch.producer))?;
                it.route(producers, [&launch.each, &launch.input, &launch.key], &["run", "views"])
            })
        });
        let opening: Vec<_> = opening.collect::<Result<_, _>>()?;
        let triggers = spec.triggers.iter().enumerate().map(|(index, trigger)| {
            compiler.within(format!("triggers[{index}]"), |it| it.trigger(trigger))
        });
        let triggers: Vec<TriggerPlan> = triggers.collect::<Result<_, _>>()?;
        let (stop, result) = compiler.within("stop".into(), |it| {
            let (stop, sees) = (&spec.stop, ["run", "views", "event"]);
            let condition = it.condition(&stop.after, &stop.from, &stop.when, &sees)?;
            Ok((
                stop.has_condition().then_some(condition),
                it.optional("result", &stop.result, &sees)?,
            ))
        })?;
        let types = spec.events.iter().map(|(kind, declared)| {
            let compiled =
                Type::compile(declared).map_err(|mistake| mistake.at(format!("events.{kind}")));
            Ok((kind.clone(), compiled?))
        });
        let types = types.collect::<Result<_, Mistake>>()?;

        for route in opening.iter().chain(triggers.iter().map(|it| &it.route)) {
            for &producer in &route.producers {
                let keys = &mut producers[producer].keys;
                match &route.key {
                    None => keys.are_numbers = true,
                    Some(Template::Fixed(key)) => _ = keys.fixed.insert(key.to_string()),
                    Some(_) => keys.are_computed = true,
                }
            }
        }
        let calls_python = compiler.python_calls > 0;
        let trigger_names =
            triggers.iter().enumerate().map(|(at, it)| (it.name.clone(), at)).collect();
        let watchers =
            (0..triggers.len()).filter(|at| spec.triggers[*at].after.is_empty()).collect();
        let (inputs, listeners) = (compiler.inputs, listeners(&spec));
        Ok(Self {
            spec,
            producers,
            views,
            opening,
            triggers,
            trigger_names,
            stop,
            result,
            types,
            listeners,
            watchers,
            inputs,
            calls_python,
        })
    }
}

fn listeners(spec: &Spec) -> HashMap<String, Listeners> {
    let mut listeners: HashMap<String, Listeners> = HashMap::new();
    for (index, view) in spec.views.iter().enumerate() {
        for kind in BTreeSet::from_iter(&view.kinds) {
            listeners.entry(kind.clone()).or_default().views.push(index);
        }
    }
    for (index, trigger) in spec.triggers.iter().enumerate() {
        for kind in BTreeSet::from_iter(&trigger.after) {
            listeners.entry(kind.clone()).or_default().triggers.push(index);
        }
    }
    listeners
}
