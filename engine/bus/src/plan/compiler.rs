//! Compiles each part of a spec, and refuses a name that its place does not offer.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde_json::Value;

use super::emit::{self, Emission, Emit, Written};
use super::types::Type;
use super::{Condition, Keys, Node, Reads, Route, TriggerPlan, ViewPlan};
use crate::spec::{instance_key, is_name};
use crate::template::Template;
use crate::{Mistake, ProducerSpec, Spec, TriggerSpec, View};

const EVENT_FIELDS: [&str; 8] =
    ["kind", "data", "sender", "producer", "seq", "cause", "input", "text"];

/// What a spec is compiled for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Running,
    /// A record must open even if this version refuses a template that its writer took.
    Reading,
}

/// Compiles expressions, checks the names in them, and notes what they read.
pub(crate) struct Compiler<'a> {
    producers: IndexMap<&'a str, ()>,
    views: IndexMap<&'a str, ()>,
    purpose: Purpose,
    place: String,
    reads: Reads,
    pub inputs: BTreeMap<String, Option<String>>,
    has_python: bool,
    pub python_calls: usize,
}

impl<'a> Compiler<'a> {
    pub fn new(spec: &'a Spec, purpose: Purpose) -> Self {
        Self {
            purpose,
            producers: spec.producers.iter().map(|producer| (&*producer.name, ())).collect(),
            views: spec.views.iter().map(|view| (&*view.name, ())).collect(),
            place: String::new(),
            reads: Reads::default(),
            inputs: BTreeMap::new(),
            has_python: spec.python.is_some(),
            python_calls: 0,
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
        let compiled =
            Template::compile(value, &mut |source, reads| self.note(source, reads, sees));
        compiled.or_else(|mistake| self.defer(mistake))
    }

    pub fn expression(&mut self, source: &str, sees: &[&str]) -> Result<Template, Mistake> {
        let compiled =
            Template::expression(source, &mut |source, reads| self.note(source, reads, sees));
        compiled.or_else(|mistake| self.defer(mistake))
    }

    fn defer(&self, mistake: Mistake) -> Result<Template, Mistake> {
        match self.purpose {
            Purpose::Running => Err(mistake),
            Purpose::Reading => Ok(Template::Refused(mistake.message)),
        }
    }

    pub(super) fn optional(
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
                ["python"] if self.has_python => self.python_calls += 1,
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
                ["view", ..] => self.reads.own = true,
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

    pub(super) fn producers(&self, key: &str, names: &[String]) -> Result<Vec<usize>, Mistake> {
        let unknown =
            |name| Mistake::unknown("producer", name, self.producers.keys().copied()).at(key);
        names
            .iter()
            .map(|name| self.producers.get_index_of(&**name).ok_or_else(|| unknown(name)))
            .collect()
    }

    pub(super) fn node(&mut self, producer: &ProducerSpec) -> Result<Node, Mistake> {
        check_name(&producer.name)?;
        let input = producer.input.as_ref().map(Type::compile).transpose();
        let emit = (producer.kind == "emit").then(|| self.emit(producer)).transpose()?;
        let output = producer.settings.get("output").filter(|_| producer.kind == "python");
        let output = output.map(Type::compile).transpose().map_err(|it| it.at("output"))?;
        Ok(Node { input: input.map_err(|it| it.at("input"))?, output, emit, keys: Keys::default() })
    }

    fn emit(&mut self, spec: &ProducerSpec) -> Result<Emit, Mistake> {
        let sees = ["input", "run"];
        let all = emit::written(spec)?.into_iter().map(|(place, Written { kind, data, when })| {
            let at = |key: &'static str| {
                let place = &place;
                move |mistake: Mistake| mistake.at(key).at(place)
            };
            Ok(Emission {
                when: when
                    .map(|when| self.expression(&when, &sees))
                    .transpose()
                    .map_err(at("when"))?,
                kind: self.template(&kind.into(), &sees).map_err(at("kind"))?,
                data: self.template(&data, &sees).map_err(at("data"))?,
            })
        });
        all.collect::<Result<_, _>>().map(Emit)
    }

    pub(super) fn view(&mut self, view: &View) -> Result<ViewPlan, Mistake> {
        check_name(&view.name)?;
        let (sees, calls_before) = (["run", "event", "view"], self.python_calls);
        let condition = self.condition(&view.kinds, &view.from, &view.when, &sees)?;
        let value = self.optional("value", &view.value, &sees)?;
        let reads_itself = condition.reads.own | std::mem::take(&mut self.reads.own);
        let calls_python = self.python_calls > calls_before;
        if calls_python && view.kinds.iter().any(|kind| kind == "run_started") {
            return Err(Mistake::new("a function can't take `run_started`", "Read `run.input`."));
        }
        Ok(ViewPlan { fold: view.fold, condition, value, reads_itself, calls_python })
    }

    pub(super) fn trigger(&mut self, trigger: &TriggerSpec) -> Result<TriggerPlan, Mistake> {
        check_name(&trigger.name).map_err(|mistake| mistake.at("name"))?;
        let sees = ["run", "views", "event"];
        let mut condition = self.condition(&trigger.after, &trigger.from, &trigger.when, &sees)?;
        if trigger.rust {
            condition.reads =
                Reads { views: (0..self.views.len()).collect(), event: true, own: false };
        }
        let route = self.route(
            self.producers("start", &trigger.start)?,
            [&trigger.each, &trigger.input, &trigger.key],
            &sees,
        )?;
        let cancel = self.producers("cancel", &trigger.cancel)?;
        Ok(TriggerPlan { name: trigger.name.as_str().into(), condition, route, cancel })
    }

    pub(super) fn condition(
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

    pub(super) fn route(
        &mut self,
        producers: Vec<usize>,
        [each, input, key]: [&Option<Value>; 3],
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
        let key = self.optional("key", key, &[sees, per_item].concat())?;
        let fixed = match &key {
            Some(Template::Fixed(key)) => instance_key(key).map(drop),
            _ => Ok(()),
        };
        fixed.map_err(|cause| Mistake::new(cause, "Give a word, such as `analyst`.").at("key"))?;
        self.reads.event |= input.is_none() && each.is_none();
        Ok(Route { producers, each, input, key, reads: std::mem::take(&mut self.reads) })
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
