//! Reads a topology file into a `Spec`. Composed topologies are read with it and put in place, so
//! that the record stands alone.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value};
use substrate_text::yaml;

use super::lines::Lines;
use super::{Topology, python};
use crate::mistake::shaped;
use crate::python::Description;
use crate::spec::{self, SHARED_KEYS};
use crate::{
    Fold, Launch, Mistake, ProducerSpec, PythonSource, Registry, Span, Spec, Stop, TriggerSpec,
    View,
};

const MAX_NESTING: usize = 8;
const MAX_COMPOSED: usize = 256;
const FOLDS: [&str; 5] = ["collect", "count", "last", "sum", "fold"];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a map with `producers` and `start`")]
struct File {
    name: Option<String>,
    #[serde(alias = "description")]
    about: String,
    input: Map<String, Value>,
    events: BTreeMap<String, Value>,
    producers: IndexMap<String, Map<String, Value>>,
    views: IndexMap<String, Map<String, Value>>,
    start: Value,
    triggers: Vec<TriggerSpec>,
    stop: Stop,
}

/// The values of `SHARED_KEYS`.
#[derive(Deserialize)]
struct Shared {
    input: Option<Value>,
    #[serde(default, deserialize_with = "some_names")]
    emits: Option<Vec<String>>,
    timeout: Option<Span>,
    at_once: Option<usize>,
    #[serde(default, deserialize_with = "some_names")]
    follows: Option<Vec<String>>,
}

fn some_names<'de, D: serde::Deserializer<'de>>(
    written: D,
) -> Result<Option<Vec<String>>, D::Error> {
    spec::names(written).map(Some)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ViewOptions {
    #[serde(deserialize_with = "spec::names")]
    from: Vec<String>,
    #[serde(deserialize_with = "spec::condition")]
    when: Option<String>,
    value: Option<Value>,
    initial: Value,
}

impl Topology {
    /// From YAML text. Paths of composed topologies start in the current folder.
    pub fn parse(text: &str, registry: &Registry) -> Result<Self, Mistake> {
        with_loader(registry, |loader| loader.text(text, "", "topology"))
    }

    pub fn load(path: &Path, registry: &Registry) -> Result<Self, Mistake> {
        with_loader(registry, |loader| loader.file(path))
    }
}

pub(super) fn with_loader<T>(registry: &Registry, load: impl FnOnce(Loader) -> T) -> T {
    load(Loader {
        registry,
        folder: Path::new(""),
        depth: 0,
        composed: &Cell::new(0),
        python: None,
    })
}

#[derive(Clone, Copy)]
pub(super) struct Loader<'a> {
    pub registry: &'a Registry,
    /// Where the paths of composed topologies start.
    pub folder: &'a Path,
    pub depth: usize,
    pub composed: &'a Cell<usize>,
    /// The file whose functions the topology may name.
    pub python: Option<&'a PythonSource>,
}

impl Loader<'_> {
    pub fn file(self, path: &Path) -> Result<Topology, Mistake> {
        if Topology::is_python(path) && path.is_file() {
            let (program, link) = python::load(path, self.registry)?;
            return self.python(&program.source, &link.description);
        }
        let origin = path.display().to_string();
        let text = substrate_text::read_file(path, yaml::MAX_BYTES).map_err(|error| {
            let message = format!("it can't be read: {error}");
            Mistake { origin: origin.clone(), ..Mistake::new(message, error.hint()) }
        })?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Loader { folder: path.parent().unwrap_or(self.folder), ..self }.text(&text, &origin, &name)
    }

    pub fn python(
        self,
        source: &PythonSource,
        description: &Description,
    ) -> Result<Topology, Mistake> {
        let file = self.registry.python.folder.clone().unwrap_or_default().join(&source.file);
        let loader =
            Loader { folder: file.parent().unwrap_or(self.folder), python: Some(source), ..self };
        python::described(source, description, |value, name| loader.value(value, name))
    }

    pub fn text(self, text: &str, origin: &str, name: &str) -> Result<Topology, Mistake> {
        let placed = |mistake: Mistake, line: Option<usize>| {
            let line = line.map(|line| format!("line {line}"));
            let parts = [Some(origin).filter(|it| !it.is_empty()), line.as_deref()];
            Mistake {
                origin: parts.into_iter().flatten().collect::<Vec<_>>().join(", "),
                ..mistake
            }
        };
        let not_yaml = |error: yaml::Error| {
            let hint = r#"Check the indents, and put quotes around a template: "{{ … }}"."#;
            placed(Mistake::new(error.message, hint), error.line)
        };
        let value = yaml::parse(text).map_err(not_yaml)?;
        let lines = Lines::of(text).map_err(|(mistake, line)| placed(mistake, Some(line)))?;
        Loader { python: None, ..self }.value(value, name).map_err(|mistake| {
            let line = lines.find(&mistake.place);
            placed(mistake, line)
        })
    }

    fn value(self, mut value: Value, name: &str) -> Result<Topology, Mistake> {
        // A section that is left empty is as good as left out.
        value
            .as_object_mut()
            .into_iter()
            .for_each(|sections| sections.retain(|_, it| !it.is_null()));
        let file: File = if value.is_null() { File::default() } else { shaped(value)? };
        let producers = file.producers.into_iter().map(|(name, keys)| {
            self.producer(&name, keys).map_err(|mistake| mistake.at(format!("producers.{name}")))
        });
        let views = file.views.into_iter().map(|(name, keys)| {
            view(&name, keys).map_err(|mistake| mistake.at(format!("views.{name}")))
        });
        let spec = Spec {
            name: file.name.unwrap_or_else(|| name.into()),
            about: file.about.trim().into(),
            input: file.input,
            events: file.events,
            producers: producers.collect::<Result<_, _>>()?,
            views: views.collect::<Result<_, _>>()?,
            start: opening(file.start).map_err(|mistake| mistake.at("start"))?,
            triggers: file
                .triggers
                .into_iter()
                .map(|it| TriggerSpec { rust: false, ..it })
                .collect(),
            stop: file.stop,
            python: self.python.cloned(),
        };
        Topology::assemble(spec, &Default::default(), self.registry)
    }

    pub fn producer(self, name: &str, keys: Map<String, Value>) -> Result<ProducerSpec, Mistake> {
        let keys = self.registry.expand(keys)?;
        let (shared, mut settings): (Map<_, _>, Map<_, _>) =
            keys.into_iter().partition(|(key, _)| SHARED_KEYS.contains(&key.as_str()));
        let Shared { input, emits, timeout, at_once, follows } = shaped(shared.into())?;
        let mut kinds = self.registry.kinds();
        kinds.extend(self.python.map(|_| "python"));
        let kind = one_of("kind of producer", &settings, &kinds)?;
        if kind == "topology" {
            let inner = self
                .composed(name, settings[&kind].take())
                .map_err(|mistake| mistake.at("topology"))?;
            settings[&kind] = serde_json::to_value(inner.spec()).expect("a spec is JSON");
        }
        let (name, effect) = (name.into(), Default::default());
        Ok(ProducerSpec { name, kind, effect, settings, input, emits, timeout, at_once, follows })
    }

    fn composed(self, name: &str, named: Value) -> Result<Topology, Mistake> {
        self.composed.set(self.composed.get() + 1);
        if self.depth == MAX_NESTING || self.composed.get() > MAX_COMPOSED {
            let message =
                format!("the limit is {MAX_COMPOSED} composed topologies, {MAX_NESTING} deep");
            return Err(Mistake::new(
                message,
                "Name it once, and start it with `each`. It can't contain itself; recurse with a trigger.",
            ));
        }
        let inner = Self { depth: self.depth + 1, ..self };
        let Value::String(named) = named else { return inner.value(named, name) };
        let loaded = match self.registry.bundled(&named) {
            Some(text) => inner.text(text, &named, &named),
            None => inner.file(&self.folder.join(&named)),
        };
        loaded.map_err(|mistake| Mistake::new(mistake.to_string(), mistake.hint))
    }
}

/// The one key of `keys` that is among `choices`.
fn one_of(what: &str, keys: &Map<String, Value>, choices: &[&str]) -> Result<String, Mistake> {
    match keys.keys().filter(|key| choices.contains(&key.as_str())).collect::<Vec<_>>()[..] {
        [only] => Ok(only.clone()),
        [first, second, ..] => Err(Mistake::new(
            format!("it is both `{first}` and `{second}`"),
            "Keep one, or split it in two.",
        )),
        [] => {
            let near =
                |key: &&String| substrate_text::nearest(key, choices.iter().copied()).is_some();
            Err(match keys.keys().find(near).or(keys.keys().next()) {
                Some(key) => Mistake::unknown(what, key, choices.iter().copied()).at(key),
                None => Mistake::new(
                    format!("it names no {what}"),
                    format!("Add one of: {}.", choices.join(", ")),
                ),
            })
        }
    }
}

fn view(name: &str, mut keys: Map<String, Value>) -> Result<View, Mistake> {
    let key = one_of("kind of view", &keys, &FOLDS)?;
    let kinds = spec::names(keys.remove(&key).unwrap_or_default());
    let kinds =
        kinds.map_err(|error| Mistake::new(error.to_string(), "Name a kind of event.").at(&key))?;
    let fold: Fold = shaped(key.into())?;
    let ViewOptions { from, when, value, initial } = shaped(keys.into())?;
    Ok(View { name: name.into(), fold, kinds, from, when, value, initial })
}

/// A list of launches, or one; each may be just a producer's name.
fn opening(written: Value) -> Result<Vec<Launch>, Mistake> {
    let launch = |written| match written {
        Value::String(producer) => Ok(Launch { producer, ..Launch::default() }),
        whole => shaped(whole),
    };
    match written {
        Value::Null => Ok(Vec::new()),
        Value::Array(all) => {
            let numbered = all.into_iter().enumerate();
            numbered
                .map(|(index, it)| launch(it).map_err(|mistake| mistake.at(format!("[{index}]"))))
                .collect()
        }
        one => Ok(vec![launch(one)?]),
    }
}
