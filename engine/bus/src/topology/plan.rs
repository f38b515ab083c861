//! A topology made ready to decide with: names are indexes, and expressions are compiled. It needs
//! nothing but the `Spec`, so a record can be replayed without its producers.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use super::spec::{Fold, ProducerSpec, Spec, Trigger, View};
use super::template::Template;
use super::types::Type;
use super::{Mistake, is_name};
use crate::producers::Emit;

const EVENT_FIELDS: [&str; 8] =
    ["kind", "data", "sender", "producer", "seq", "cause", "input", "text"];

pub(crate) struct Plan {
    pub spec: Spec,
    pub producers: IndexMap<String, Node>,
    pub views: Arc<IndexMap<String, ViewPlan>>,
    pub opening: Vec<Route>,
    pub triggers: Vec<TriggerPlan>,
    pub trigger_names: HashMap<Arc<str>, usize>,
    pub stop: Option<Condition>,
    pub result: Option<Template>,
    pub types: HashMap<String, Type>,
    /// For each kind of event, the views that take it and the triggers that name it.
    pub listeners: HashMap<String, Listeners>,
    /// The triggers without `after`.
    pub watchers: Vec<usize>,
    /// Each field of `run.input` that is read, and where it must exist, if anywhere.
    pub inputs: BTreeMap<String, Option<String>>,
}

#[derive(Default)]
pub(crate) struct Listeners {
    pub views: Vec<usize>,
    pub triggers: Vec<usize>,
}

pub(crate) struct Node {
    pub input: Option<Type>,
    pub emit: Option<Emit>,
}

pub(crate) struct ViewPlan {
    pub fold: Fold,
    pub condition: Condition,
    pub value: Option<Template>,
}

pub(crate) struct TriggerPlan {
    pub name: Arc<str>,
    pub condition: Condition,
    pub route: Route,
    pub cancel: Vec<usize>,
}

pub(crate) struct Condition {
    pub after: Vec<String>,
    pub from: Vec<String>,
    pub when: Option<Template>,
    pub reads: Reads,
}

impl Condition {
    /// Whether the event comes from a producer that it listens to.
    pub fn admits(&self, event: &crate::Event) -> bool {
        self.from.is_empty() || self.from.iter().any(|name| name == event.subject().kind())
    }
}

pub(crate) struct Route {
    pub producers: Vec<usize>,
    pub each: Option<Template>,
    pub input: Option<Template>,
    pub reads: Reads,
}

#[derive(Default)]
pub(crate) struct Reads {
    pub views: BTreeSet<usize>,
    pub event: bool,
}

impl Plan {
    pub fn compile(spec: Spec) -> Result<Self, Mistake> {
        let mut compiler = Compiler::new(&spec);
        let producers = spec.producers.iter().map(|producer| {
            let node =
                compiler.within(format!("producers.{}", producer.name), |it| it.node(producer))?;
            Ok((producer.name.clone(), node))
        });
        let producers = producers.collect::<Result<_, Mistake>>()?;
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
                it.route(producers, &launch.each, &launch.input, &["run", "views"])
            })
        });
        let opening = opening.collect::<Result<_, _>>()?;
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

/// Compiles expressions, checks the names in them, and notes what they read.
pub(crate) struct Compiler<'a> {
    producers: IndexMap<&'a str, ()>,
    views: IndexMap<&'a str, ()>,
    place: String,
    reads: Reads,
    pub inputs: BTreeMap<String, Option<String>>,
}

impl<'a> Compiler<'a> {
    pub fn new(spec: &'a Spec) -> Self {
        Self {
            producers: spec.producers.iter().map(|producer| (&*producer.name, ())).collect(),
            views: spec.views.iter().map(|view| (&*view.name, ())).collect(),
            place: String::new(),
            reads: Reads::default(),
            inputs: BTreeMap::new(),
        }
    }

    pub fn within<T>(
        &mut self,
        place: String,
        work: impl FnOnce(&mut Self) -> Result<T, Mistake>,
    ) -> Result<T, Mistake> {
        self.place = place;
        self.reads = Reads::default();
        work(self).map_err(|mistake| mistake.at(&self.place))
    }

    /// `sees` lists the variables that this place offers.
    pub fn template(&mut self, value: &Value, sees: &[&str]) -> Result<Template, Mistake> {
        Template::compile(value, &mut |source, reads| self.note(source, reads, sees))
    }

    pub fn expression(&mut self, source: &str, sees: &[&str]) -> Result<Template, Mistake> {
        Template::expression(source, &mut |source, reads| self.note(source, reads, sees))
    }

    fn optional(
        &mut self,
        key: &str,
        value: &Option<Value>,
        sees: &[&str],
    ) -> Result<Option<Template>, Mistake> {
        value
            .as_ref()
            .map(|value| self.template(value, sees))
            .transpose()
            .map_err(|mistake| mistake.at(key))
    }

    fn note(
        &mut self,
        source: &str,
        reads: BTreeSet<String>,
        sees: &[&str],
    ) -> Result<(), Mistake> {
        for path in &reads {
            match path.split('.').collect::<Vec<_>>()[..] {
                [variable, ..] if !sees.contains(&variable) => {
                    let mut mistake = Mistake::unknown("variable", variable, sees.iter().copied());
                    if self.views.contains_key(variable) && sees.contains(&"views") {
                        mistake.hint = format!("Did you mean `views.{variable}`?");
                    }
                    return Err(mistake);
                }
                ["views"] => self.reads.views.extend(0..self.views.len()),
                ["views", name, ..] => {
                    let unknown = || Mistake::unknown("view", name, self.views.keys().copied());
                    self.reads.views.insert(self.views.get_index_of(name).ok_or_else(unknown)?);
                }
                ["event", field, ..] if !EVENT_FIELDS.contains(&field) => {
                    let hint = format!(
                        "An event has {}. Did you mean `event.data.{field}`?",
                        EVENT_FIELDS.join(", ")
                    );
                    return Err(Mistake::new(format!("there is no `event.{field}`"), hint));
                }
                ["event", field @ ("input" | "text"), ..] if !sees.contains(&"views") => {
                    let hint = "Let a trigger start a producer that emits what the view needs.";
                    return Err(Mistake::new(format!("a view can't read `event.{field}`"), hint));
                }
                ["event", ..] => self.reads.event = true,
                ["run", "input", name, ..] => {
                    let guarded = ["default", "defined", " if ", " or "]
                        .iter()
                        .any(|guard| source.contains(guard));
                    let needed = self.inputs.entry(name.into()).or_default();
                    if !guarded {
                        needed.get_or_insert_with(|| self.place.clone());
                    }
                }
                ["run", field, ..] if !["input", "name"].contains(&field) => {
                    let hint = format!("Did you mean `run.input.{field}`?");
                    return Err(Mistake::new(format!("there is no `run.{field}`"), hint));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn producers(&self, key: &str, names: &[String]) -> Result<Vec<usize>, Mistake> {
        let unknown =
            |name| Mistake::unknown("producer", name, self.producers.keys().copied()).at(key);
        names
            .iter()
            .map(|name| self.producers.get_index_of(&**name).ok_or_else(|| unknown(name)))
            .collect()
    }

    fn node(&mut self, producer: &ProducerSpec) -> Result<Node, Mistake> {
        check_name(&producer.name)?;
        let input = producer.input.as_ref().map(Type::compile).transpose();
        let emit = (producer.kind == "emit").then(|| Emit::compile(producer, self)).transpose()?;
        Ok(Node { input: input.map_err(|mistake| mistake.at("input"))?, emit })
    }

    fn view(&mut self, view: &View) -> Result<ViewPlan, Mistake> {
        check_name(&view.name)?;
        let sees = ["run", "event", "view"];
        let condition = self.condition(&view.kinds, &view.from, &view.when, &sees)?;
        Ok(ViewPlan {
            fold: view.fold,
            condition,
            value: self.optional("value", &view.value, &sees)?,
        })
    }

    fn trigger(&mut self, trigger: &Trigger) -> Result<TriggerPlan, Mistake> {
        check_name(&trigger.name).map_err(|mistake| mistake.at("name"))?;
        let sees = ["run", "views", "event"];
        let mut condition = self.condition(&trigger.after, &trigger.from, &trigger.when, &sees)?;
        if trigger.rust {
            condition.reads = Reads { views: (0..self.views.len()).collect(), event: true };
        }
        let route = self.route(
            self.producers("start", &trigger.start)?,
            &trigger.each,
            &trigger.input,
            &sees,
        )?;
        let cancel = self.producers("cancel", &trigger.cancel)?;
        Ok(TriggerPlan { name: trigger.name.as_str().into(), condition, route, cancel })
    }

    fn condition(
        &mut self,
        after: &[String],
        from: &[String],
        when: &Option<String>,
        sees: &[&str],
    ) -> Result<Condition, Mistake> {
        self.producers("from", from)?;
        let when = when.as_ref().map(|source| self.expression(source, sees)).transpose();
        let when = when.map_err(|mistake| mistake.at("when"))?;
        Ok(Condition {
            after: after.into(),
            from: from.into(),
            when,
            reads: std::mem::take(&mut self.reads),
        })
    }

    fn route(
        &mut self,
        producers: Vec<usize>,
        each: &Option<Value>,
        input: &Option<Value>,
        sees: &[&str],
    ) -> Result<Route, Mistake> {
        let each = match each {
            Some(Value::String(source)) => {
                Some(self.expression(source, sees).map_err(|mistake| mistake.at("each"))?)
            }
            None | Some(Value::Array(_)) => self.optional("each", each, sees)?,
            Some(_) => {
                let hint = r#"Give a list, or an expression such as "{{ range(3) }}"."#;
                return Err(Mistake::new("it is not a list", hint).at("each"));
            }
        };
        let per_item: &[&str] = if each.is_some() { &["item", "index"] } else { &[] };
        let input = self.optional("input", input, &[sees, per_item].concat())?;
        self.reads.event |= input.is_none() && each.is_none();
        Ok(Route { producers, each, input, reads: std::mem::take(&mut self.reads) })
    }
}

/// Frames and graphs write these names without escapes.
fn check_name(name: &str) -> Result<(), Mistake> {
    if is_name(name) {
        return Ok(());
    }
    Err(Mistake::new(
        format!("`{name}` is not a name"),
        "Use up to 64 letters, digits, `_` and `-`.",
    ))
}
