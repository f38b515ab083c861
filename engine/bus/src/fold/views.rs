//! The values of a run's views. Handing them to an expression, or keeping a checkpoint of them,
//! copies nothing.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use minijinja::Value;
use minijinja::value::{Enumerator, Object, Serde};
use substrate_text::shortened;

use crate::data::{Collected, Fields};
use crate::plan::{Plan, ViewPlan};
use crate::template::{EventObject, Template, Variables};
use crate::{Data, DataError, Event, Fold, Result, Seq, View};

/// What the views that call Python take from one event is in that event's line of the record.
const MAX_RECORDED_BYTES: usize = 32 << 20;

#[derive(Clone)]
pub(crate) struct Views {
    plans: Arc<IndexMap<String, ViewPlan>>,
    pub values: Vec<ViewValue>,
}

impl Views {
    /// `previous` gives a view's value from an earlier run on the same bus.
    pub fn new(plan: &Plan, mut previous: impl FnMut(&View) -> Option<ViewValue>) -> Self {
        let values = plan
            .spec
            .views
            .iter()
            .map(|view| previous(view).unwrap_or_else(|| ViewValue::new(view)));
        Self { plans: plan.views.clone(), values: values.collect() }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &ViewValue)> {
        self.plans.keys().map(String::as_str).zip(&self.values)
    }

    pub fn get(&self, name: &str) -> Option<&ViewValue> {
        self.values.get(self.plans.get_index_of(name)?)
    }

    /// Gives the event to the views that take its kind. Returns why one could not take it.
    pub(super) fn apply(
        self: &mut Arc<Self>,
        plan: &Plan,
        run: &Value,
        event: &Event,
    ) -> Result<Option<String>> {
        let Some(listeners) = plan.listeners.get(event.kind()) else { return Ok(None) };
        let mut error = None;
        for &index in &listeners.views {
            let (name, view) = plan.views.get_index(index).expect("listeners index the views");
            if !view.condition.admits(event) {
                continue;
            }
            let takes_all = view.value.is_none() && view.condition.when.is_none();
            let item = match self.values[index].is_lean && takes_all && view.fold == Fold::Collect {
                true => Ok(Some(Value::UNDEFINED)),
                false => self.item(view, index, run, event)?,
            };
            let taken = match item {
                Ok(Some(item)) => Arc::make_mut(self).values[index].take(event.seq, item),
                other => other.map(drop),
            };
            error = error.or(taken.err().map(|cause| format!("view `{name}`: {cause}")));
        }
        Ok(error)
    }

    /// From now on, collections keep only which events they took, and a stored payload that a view
    /// takes whole is only named. A view that reads itself needs its items, and on a persistent bus
    /// a later run's might.
    pub fn make_lean(&mut self, is_on_bus: bool) {
        for (view, plan) in self.values.iter_mut().zip(self.plans.values()) {
            view.is_lean =
                matches!(plan.fold, Fold::Collect | Fold::Last) && !plan.reads_itself && !is_on_bus;
        }
    }

    /// As `ViewValue::recent`. The items of a lean collection are made again from their events.
    pub fn recent(
        &self,
        name: &str,
        limit: usize,
        run: &Value,
        read: impl Fn(Seq) -> Result<Event>,
    ) -> Result<Vec<(Seq, serde_json::Value)>> {
        let Some((index, _, plan)) = self.plans.get_full(name) else { return Ok(Vec::new()) };
        let view = &self.values[index];
        if !view.is_lean {
            return Ok(view.recent(limit));
        }
        let again = |seq| {
            let item = self.item(plan, index, run, &read(seq)?)?.ok().flatten();
            Ok((seq, json(&item.unwrap_or_default())))
        };
        view.sources(limit).into_iter().map(again).collect()
    }

    /// What the view takes from the event. The outer error is damage; the inner, the topology's.
    fn item(
        &self,
        view: &ViewPlan,
        index: usize,
        run: &Value,
        event: &Event,
    ) -> Result<Result<Option<Value>, String>> {
        if !view.calls_python {
            let variables = Variables { run: run.clone(), ..Variables::default() };
            return self.compute(view, index, variables, event);
        }
        let Some(recorded) = &event.views else { return Ok(Ok(None)) };
        let name = self.plans.get_index(index).map_or("", |(name, _)| name);
        let recorded = recorded.for_expressions()?.get_attr(name).unwrap_or_default();
        let field = |name| recorded.get_attr(name).ok().filter(|it| !it.is_undefined());
        Ok(field("error").map_or(Ok(field("value")), |cause| Err(cause.to_string())))
    }

    /// By the name of each view that takes the event, its `value` or its `error`.
    pub fn compute_in_python(
        &self,
        plan: &Plan,
        variables: Variables,
        event: &Event,
    ) -> Result<Option<Data>> {
        let mut items = Vec::new();
        for &index in plan.listeners.get(event.kind()).into_iter().flat_map(|it| &it.views) {
            let (name, view) = plan.views.get_index(index).expect("listeners index the views");
            if view.calls_python && view.condition.admits(event) {
                let item = self.compute(view, index, variables.clone(), event)?.transpose();
                items.extend(item.map(|item| (name, item)));
            }
        }
        let written = |too_large: Option<&DataError>| {
            let fields = items.iter().map(|(name, item)| {
                let field = match (too_large, item) {
                    (Some(error), _) => ("error".into(), error.to_string().into()),
                    (_, Err(cause)) => ("error".into(), cause.into()),
                    (_, Ok(value)) => ("value".into(), value.clone()),
                };
                (name.as_str().into(), Fields::value(vec![field]))
            });
            Data::from_expression(&Fields::value(fields.collect()), MAX_RECORDED_BYTES)
        };
        Ok((!items.is_empty())
            .then(|| written(None).or_else(|it| written(Some(&it))).ok())
            .flatten())
    }

    fn compute(
        &self,
        view: &ViewPlan,
        index: usize,
        variables: Variables,
        event: &Event,
    ) -> Result<Result<Option<Value>, String>> {
        if view.fold == Fold::Count && view.condition.when.is_none() {
            return Ok(Ok(Some(Value::UNDEFINED)));
        }
        if let Some(Template::Refused(reason)) = &view.value {
            return Ok(Ok(Some(format!("(not computed: {reason})").into())));
        }
        let (data, takes_all) =
            (event.data(), view.value.is_none() && view.condition.when.is_none());
        if takes_all && data.is_stored() && self.values[index].is_lean {
            return Ok(Ok(Some(
                format!("({} bytes, stored beside the record)", data.size()).into(),
            )));
        }
        let data = data.for_expressions()?.clone();
        if takes_all {
            return Ok(Ok(Some(data)));
        }
        let variables = Arc::new(Variables {
            event: Value::from_object(EventObject {
                event: event.clone(),
                input: None,
                text: None,
            }),
            view: self.values[index].value.clone(),
            ..variables
        });
        let holds = view.condition.when.as_ref().map_or(Ok(true), |when| when.holds(&variables));
        let value =
            || view.value.as_ref().map_or(Ok(data), |value| value.evaluate_to_keep(&variables));
        Ok(holds.and_then(|holds| holds.then(value).transpose()))
    }
}

impl fmt::Debug for Views {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_map().entries(self.iter()).finish()
    }
}

impl Object for Views {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        self.get(key).map(|view| view.value.clone())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.plans.keys().map(Value::from).collect())
    }
}

/// One view at one event.
#[derive(Clone, Debug)]
pub struct ViewValue {
    pub fold: Fold,
    /// How many events it has taken.
    pub count: u64,
    /// The last of them.
    pub changed: Option<Seq>,
    pub(crate) value: Value,
    /// It is without its items, or without a stored payload. See `Timeline::lean`.
    pub(super) is_lean: bool,
}

impl PartialEq for ViewValue {
    fn eq(&self, other: &Self) -> bool {
        (self.fold, self.count, self.changed) == (other.fold, other.count, other.changed)
            && match self.is_lean || other.is_lean {
                true => self.sources(usize::MAX) == other.sources(usize::MAX),
                false => self.value == other.value,
            }
    }
}

impl ViewValue {
    fn new(view: &View) -> Self {
        let value = match view.fold {
            Fold::Collect => Value::from_object(Collected::default()),
            Fold::Count | Fold::Sum => Value::from(0),
            Fold::Last | Fold::Fold => Serde(&view.initial).into(),
        };
        Self { fold: view.fold, count: 0, changed: None, value, is_lean: false }
    }

    /// A copy of the whole value. For a long collection, see `recent`.
    pub fn json(&self) -> serde_json::Value {
        json(&self.value)
    }

    /// Up to `limit` of the last events that make up the value, oldest first, each with what it
    /// gave. For any view but a collection, that is the last event and the value itself.
    pub fn recent(&self, limit: usize) -> Vec<(Seq, serde_json::Value)> {
        let Some(list) = self.collected() else {
            return self.changed.map(|seq| (seq, self.json())).into_iter().take(limit).collect();
        };
        list.last(limit, |(seq, item)| (*seq, json(item)))
    }

    /// The same events, without their data.
    pub(crate) fn sources(&self, limit: usize) -> Vec<Seq> {
        let Some(list) = self.collected() else { return self.changed.into_iter().collect() };
        list.last(limit, |(seq, _)| *seq)
    }

    fn collected(&self) -> Option<&Collected> {
        self.value.downcast_object_ref().filter(|_| self.fold == Fold::Collect)
    }

    pub(crate) fn take(&mut self, seq: Seq, item: Value) -> Result<(), String> {
        self.value = match (self.fold, self.collected()) {
            (_, Some(list)) if self.is_lean => Value::from_object(list.with(seq, Value::UNDEFINED)),
            (_, Some(list)) => Value::from_object(list.with(seq, item)),
            (Fold::Count, _) => Value::from(self.count + 1),
            (Fold::Sum, _) => sum(&self.value, item)?,
            _ => item,
        };
        self.count += 1;
        self.changed = Some(seq);
        Ok(())
    }
}

fn json(value: &Value) -> serde_json::Value {
    serde_json::to_value(value).unwrap_or_default()
}

/// An item is a number, or has one as its `value`.
fn sum(total: &Value, item: Value) -> Result<Value, String> {
    let number =
        if item.is_number() { item.clone() } else { item.get_attr("value").unwrap_or_default() };
    if !number.is_number() {
        let item = shortened(&item.to_string(), 80);
        return Err(format!("{item} is not a number; name the field with `value`"));
    }
    let whole = |value: &Value| i128::try_from(value.clone()).ok().filter(|_| value.is_integer());
    let fraction = |value: &Value| value.to_string().parse().unwrap_or(f64::NAN);
    Ok(match whole(total).zip(whole(&number)) {
        Some((total, number)) => total.checked_add(number).ok_or("the sum is too large")?.into(),
        None => Value::from(fraction(total) + fraction(&number)),
    })
}
