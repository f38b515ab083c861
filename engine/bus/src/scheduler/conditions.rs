//! Asks a topology's predicates about one event, and builds the inputs of what they launch.

use std::cell::OnceCell;
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::ValueKind;

use super::functions::{Functions, Scope};
use super::queues::Arguments;
use crate::data::MAX_DATA_BYTES;
use crate::kind::ALWAYS_ALLOWED;
use crate::plan::{Condition, Route};
use crate::spec::instance_key;
use crate::template::{EventObject, Variables, within_limits};
use crate::{Body, Data, Event, Result, State};

pub(super) enum Decision {
    /// The opening set as (producer, arguments), and each trigger that holds with its own.
    Go {
        opening: Vec<(usize, Arguments)>,
        fired: Vec<(usize, Vec<Arguments>)>,
    },
    Stop {
        reason: String,
        result: Data,
    },
    /// An expression failed.
    Broken(String),
}

pub(super) struct Evaluation<'a> {
    state: &'a State,
    functions: &'a Functions,
    event: &'a Event,
    input: Option<Value>,
    /// Most events concern no expression, so this is built on first use.
    variables: OnceCell<Arc<Variables>>,
}

impl<'a> Evaluation<'a> {
    pub fn new(
        state: &'a State,
        functions: &'a Functions,
        event: &'a Event,
        input: Option<Value>,
    ) -> Self {
        Self { state, functions, event, input, variables: OnceCell::new() }
    }

    /// `spent` marks the once-triggers that have held.
    pub fn judge(&self, spent: &mut [bool]) -> Result<Decision> {
        // A large payload that can't be loaded is damage, not a fault of the topology.
        if let Body::Emitted { data, .. } = &self.event.body {
            data.json()?;
        }
        Ok(self.verdict(spent).unwrap_or_else(Decision::Broken))
    }

    fn verdict(&self, spent: &mut [bool]) -> Result<Decision, String> {
        let plan = &self.state.plan;
        self.state.view_error.clone().map_or(Ok(()), Err)?;
        if let Some(stop) = &plan.stop
            && self.holds(stop).map_err(|cause| format!("`stop.when`: {cause}"))?
        {
            let reason = format!("it stopped {}", crate::explain::stop_condition(&plan.spec.stop));
            return Ok(Decision::Stop {
                reason,
                result: result(self.state, self.variables(), Some(&self.event.data()))?,
            });
        }

        let mut opening = Vec::new();
        if let Body::RunStarted(_) = self.event.body {
            let whole = self.state.run.get_attr("input").unwrap_or_default();
            for (index, route) in plan.opening.iter().enumerate() {
                let inputs = self
                    .route(route, || whole.clone())
                    .map_err(|cause| format!("`start[{index}]`: {cause}"))?;
                opening.extend(inputs.into_iter().map(|input| (route.producers[0], input)));
            }
        }

        let mut fired = Vec::new();
        let named = plan.listeners.get(self.event.kind()).map_or(&[][..], |it| &it.triggers);
        for &index in named.iter().chain(&plan.watchers) {
            let in_trigger = |cause| format!("trigger `{}`: {cause}", plan.triggers[index].name);
            if !spent[index]
                && let Some(inputs) = self.trigger(index).map_err(in_trigger)?
            {
                spent[index] = plan.spec.triggers[index].once;
                fired.push((index, inputs));
            }
        }
        fired.sort_by_key(|(index, _)| *index);
        Ok(Decision::Go { opening, fired })
    }

    /// The inputs of the trigger's launches, if it holds.
    fn trigger(&self, index: usize) -> Result<Option<Vec<Arguments>>, String> {
        let (trigger, functions) = (&self.state.plan.triggers[index], self.functions.get(&index));
        let scope = Scope { event: self.event, state: self.state };
        if !self.holds(&trigger.condition)?
            || functions.and_then(|it| it.predicate.as_ref()).is_some_and(|holds| !holds(&scope))
        {
            return Ok(None);
        }
        let data = || self.event.data().for_expressions().cloned().unwrap_or_default();
        Ok(Some(match functions.and_then(|it| it.route.as_ref()) {
            _ if trigger.route.producers.is_empty() => Vec::new(),
            Some(route) => vec![Arguments { input: within_limits(route(&scope))?, key: None }],
            None => self.route(&trigger.route, data)?,
        }))
    }

    fn holds(&self, condition: &Condition) -> Result<bool, String> {
        let event = self.event;
        let concerned = if condition.after.is_empty() {
            // Its answer can change only with what it reads. This also keeps a trigger from firing
            // on its own `trigger` event.
            let views = &condition.reads.views;
            let changed =
                views.iter().any(|view| self.state.views.values[*view].changed == Some(event.seq));
            let emitted = matches!(event.body, Body::Emitted { .. })
                && !ALWAYS_ALLOWED.contains(&event.kind());
            changed || emitted && (condition.reads.event || views.is_empty())
        } else {
            condition.after.iter().any(|kind| kind == event.kind())
        };
        if !concerned || !condition.admits(event) {
            return Ok(false);
        }
        condition.when.as_ref().map_or(Ok(true), |when| when.holds(self.variables()))
    }

    /// One input, or one for each item. Without `input`, that is the item, or else `whole`.
    fn route(
        &self,
        route: &Route,
        whole: impl FnOnce() -> Value,
    ) -> Result<Vec<Arguments>, String> {
        let Some(each) = &route.each else {
            return Ok(vec![arguments(route, || self.variables().clone(), whole)?]);
        };
        let items = each.evaluate(self.variables())?;
        if items.kind() != ValueKind::Seq {
            return Err(format!("`each` gave a {}, not a list", items.kind()));
        }
        let inputs = items.try_iter().into_iter().flatten().enumerate().map(|(index, item)| {
            let variables = || {
                let (item, index) = (item.clone(), index.into());
                Arc::new(Variables { item, index, ..(**self.variables()).clone() })
            };
            arguments(route, variables, || item.clone())
        });
        inputs.collect()
    }

    fn variables(&self) -> &Arc<Variables> {
        self.variables.get_or_init(|| {
            let text =
                self.event.start().and_then(|start| self.state.instance(start)?.text.clone());
            let event = EventObject { event: self.event.clone(), input: self.input.clone(), text };
            Arc::new(Variables { event: Value::from_object(event), ..variables(self.state) })
        })
    }
}

fn arguments(
    route: &Route,
    variables: impl Fn() -> Arc<Variables>,
    otherwise: impl FnOnce() -> Value,
) -> Result<Arguments, String> {
    let input = route.input.as_ref().map(|input| input.evaluate(&variables())).transpose()?;
    let key =
        route.key.as_ref().map(|key| instance_key(&key.evaluate(&variables())?)).transpose()?;
    Ok(Arguments { input: input.unwrap_or_else(otherwise), key: key.map(Into::into) })
}

fn variables(state: &State) -> Variables {
    let views = Value::from_dyn_object(state.views.clone());
    Variables { views, ..state.variables() }
}

/// The result of a run that went quiet, where `last` is what was emitted last.
pub(super) fn final_result(state: &State, last: Option<&Data>) -> Result<Data, String> {
    result(state, &Arc::new(variables(state)), last)
}

fn result(
    state: &State,
    variables: &Arc<Variables>,
    otherwise: Option<&Data>,
) -> Result<Data, String> {
    let declared = state.plan.result.as_ref().map(|template| {
        Data::from_expression(&template.evaluate(variables)?, MAX_DATA_BYTES)
            .map_err(|error| error.to_string())
    });
    let declared =
        declared.transpose().map_err(|cause: String| format!("`stop.result`: {cause}"))?;
    Ok(declared.or_else(|| otherwise.cloned()).unwrap_or_default())
}
