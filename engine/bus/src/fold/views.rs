//! The values of a run's views. Handing them to an expression, or keeping a checkpoint of them,
//! copies nothing.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use minijinja::Value;
use minijinja::value::{Enumerator, Object, ObjectRepr, Serde};
use parking_lot::RwLock;
use substrate_text::shortened;

use super::Landed;
use crate::topology::plan::{Plan, ViewPlan};
use crate::topology::template::{Template, Variables};
use crate::{Event, Fold, Result, Seq, State, View};

impl State {
    pub(super) fn fold_views(&mut self, event: &Event) -> Result<()> {
        self.flaw = None;
        let Some(listeners) = self.plan.listeners.get(event.kind()) else { return Ok(()) };
        for &index in &listeners.views {
            let (name, view) = self.plan.views.get_index(index).expect("listeners index the views");
            if !view.condition.admits(event) {
                continue;
            }
            let takes_all = view.value.is_none() && view.condition.when.is_none();
            let item =
                match self.views.values[index].is_lean && takes_all && view.fold == Fold::Collect {
                    true => Ok(Some(Value::UNDEFINED)),
                    false => self.item(view, index, event)?,
                };
            let taken = match item {
                Ok(Some(item)) => {
                    Arc::make_mut(&mut self.views).values[index].take(event.seq, item)
                }
                other => other.map(drop),
            };
            self.flaw =
                self.flaw.take().or(taken.err().map(|cause| format!("view `{name}`: {cause}")));
        }
        Ok(())
    }

    /// From now on, collections keep only which events they took, and a stored payload that a view
    /// takes whole is only named. A view that reads itself needs its items, and on a persistent bus
    /// a later run's might.
    pub(super) fn make_lean(&mut self) {
        let is_on_bus = self.header.is_on_bus();
        for (view, plan) in
            Arc::make_mut(&mut self.views).values.iter_mut().zip(self.plan.views.values())
        {
            view.is_lean =
                matches!(plan.fold, Fold::Collect | Fold::Last) && !plan.reads_itself && !is_on_bus;
        }
    }

    /// As `ViewValue::recent`. The items of a lean collection are made again from their events.
    pub(super) fn recent(
        &self,
        name: &str,
        limit: usize,
        read: impl Fn(Seq) -> Result<Event>,
    ) -> Result<Vec<(Seq, serde_json::Value)>> {
        let Some((index, _, plan)) = self.plan.views.get_full(name) else { return Ok(Vec::new()) };
        let view = &self.views.values[index];
        if !view.is_lean {
            return Ok(view.recent(limit));
        }
        let again = |seq| {
            let item = self.item(plan, index, &read(seq)?)?.ok().flatten();
            Ok((seq, json(&item.unwrap_or_default())))
        };
        view.sources(limit).into_iter().map(again).collect()
    }

    /// What the view takes from the event. The outer error is damage; the inner, the topology's.
    fn item(
        &self,
        view: &ViewPlan,
        index: usize,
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
        if takes_all && data.is_stored() && self.views.values[index].is_lean {
            return Ok(Ok(Some(
                format!("({} bytes, stored beside the record)", data.size()).into(),
            )));
        }
        let data = data.for_expressions()?.clone();
        if takes_all {
            return Ok(Ok(Some(data)));
        }
        let variables = Arc::new(Variables {
            run: self.run.clone(),
            event: Value::from_object(Landed { event: event.clone(), input: None, text: None }),
            view: self.views.values[index].value.clone(),
            ..Variables::default()
        });
        let holds = view.condition.when.as_ref().map_or(Ok(true), |when| when.holds(&variables));
        let value =
            || view.value.as_ref().map_or(Ok(data), |value| value.evaluate_to_keep(&variables));
        Ok(holds.and_then(|holds| holds.then(value).transpose()))
    }
}

#[derive(Clone)]
pub(crate) struct Views {
    plans: Arc<IndexMap<String, ViewPlan>>,
    pub values: Vec<ViewValue>,
}

impl Views {
    /// `carried` gives a view's value from an earlier run on the same bus.
    pub fn new(plan: &Plan, mut carried: impl FnMut(&View) -> Option<ViewValue>) -> Self {
        let values = plan
            .spec
            .views
            .iter()
            .map(|view| carried(view).unwrap_or_else(|| ViewValue::new(view)));
        Self { plans: plan.views.clone(), values: values.collect() }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &ViewValue)> {
        self.plans.keys().map(String::as_str).zip(&self.values)
    }

    pub fn get(&self, name: &str) -> Option<&ViewValue> {
        self.values.get(self.plans.get_index_of(name)?)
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
        let items = &list.shared.read()[list.len.saturating_sub(limit)..list.len];
        items.iter().map(|(seq, item)| (*seq, json(item))).collect()
    }

    /// The same events, without their data.
    pub(crate) fn sources(&self, limit: usize) -> Vec<Seq> {
        let Some(list) = self.collected() else { return self.changed.into_iter().collect() };
        list.shared.read()[list.len.saturating_sub(limit)..list.len]
            .iter()
            .map(|(seq, _)| *seq)
            .collect()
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

/// The first `len` items of a list that only grows, and that every state of one record shares.
#[derive(Debug, Default)]
pub(crate) struct Collected {
    shared: Arc<RwLock<Vec<(Seq, Value)>>>,
    len: usize,
}

impl Collected {
    /// A fold that goes over old ground finds its item already there.
    fn with(&self, seq: Seq, item: Value) -> Self {
        let mut items = self.shared.write();
        if items.len() == self.len {
            items.push((seq, item));
        }
        Self { shared: self.shared.clone(), len: self.len + 1 }
    }
}

impl FromIterator<(Seq, Value)> for Collected {
    fn from_iter<I: IntoIterator<Item = (Seq, Value)>>(items: I) -> Self {
        let items = Vec::from_iter(items);
        Self { len: items.len(), shared: Arc::new(items.into()) }
    }
}

impl Object for Collected {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        key.as_usize()
            .filter(|index| *index < self.len)
            .map(|index| self.shared.read()[index].1.clone())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.len)
    }
}
