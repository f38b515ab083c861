//! The kinds of producer that a topology may name. The bus knows no model and no tool: other
//! crates register those here.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Map, Value};
use substrate_kernel::Secrets;
use tokio::process::Command;

use super::process::{Sandboxed, Sandboxer};
use super::{BoxFuture, command};
use crate::python::Interpreter;
use crate::{Failure, Mistake, Producer, ProducerSpec, Spec};

type Built = Result<Arc<dyn Producer>, Mistake>;
type Build = dyn Fn(&ProducerSpec, &Registry) -> Built + Send + Sync;
type Keys = Map<String, Value>;
type Expand = dyn Fn(Keys) -> Result<Keys, Mistake> + Send + Sync;
type Library = dyn Fn(&str) -> Option<&'static str> + Send + Sync;
type Resolver = dyn Fn(&Value) -> Result<Value, String> + Send + Sync;
type KeyVariables = dyn Fn(&Spec) -> BTreeSet<String> + Send + Sync;

#[derive(Clone)]
pub(super) struct Kind {
    pub build: Arc<Build>,
    pub templates: bool,
}

#[derive(Clone)]
#[must_use]
pub struct Registry {
    kinds: IndexMap<String, Kind>,
    shorthands: IndexMap<&'static str, Arc<Expand>>,
    options: BTreeMap<String, String>,
    made_by: Option<String>,
    secrets: Vec<String>,
    key_variables: Option<Arc<KeyVariables>>,
    library: Option<Arc<Library>>,
    resolver: Option<Arc<Resolver>>,
    pub(crate) python: Interpreter,
}

impl Registry {
    pub(super) fn empty() -> Self {
        let (kinds, options, secrets, key_variables) = Default::default();
        Self {
            kinds,
            shorthands: IndexMap::new(),
            options,
            made_by: None,
            secrets,
            key_variables,
            library: None,
            resolver: None,
            python: Interpreter::default(),
        }
    }

    /// Adds a kind, or replaces one. `build` checks a producer's settings before the run starts;
    /// `Job::settings` gives them with their templates filled in.
    pub fn kind(
        self,
        name: &str,
        build: impl Fn(&ProducerSpec) -> Built + Send + Sync + 'static,
    ) -> Self {
        self.add(name, Kind { build: Arc::new(move |spec, _| build(spec)), templates: true })
    }

    /// A kind whose settings are never templates, as a command line must not be. `prompt` is one.
    pub fn literal_kind(
        self,
        name: &str,
        build: impl Fn(&ProducerSpec) -> Built + Send + Sync + 'static,
    ) -> Self {
        self.add(name, Kind { build: Arc::new(move |spec, _| build(spec)), templates: false })
    }

    /// Has `expand` write out each producer that has the key `name`, as a topology is read.
    pub fn shorthand(
        mut self,
        name: &'static str,
        expand: impl Fn(Keys) -> Result<Keys, Mistake> + Send + Sync + 'static,
    ) -> Self {
        self.shorthands.insert(name, Arc::new(expand));
        self
    }

    pub(crate) fn expand(&self, keys: Keys) -> Result<Keys, Mistake> {
        match self.shorthands.iter().find(|(name, _)| keys.contains_key(**name)) {
            Some((_, expand)) => expand(keys),
            None => Ok(keys),
        }
    }

    pub(super) fn add(mut self, name: &str, kind: Kind) -> Self {
        self.kinds.insert(name.into(), kind);
        self
    }

    /// Has each `command`, and Python, start as `sandbox` makes it, such as inside a sandbox.
    pub fn commands_inside(
        mut self,
        sandbox: impl Fn(Command) -> BoxFuture<'static, Result<Sandboxed, Failure>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        let sandbox: Arc<Sandboxer> = Arc::new(sandbox);
        self.python.sandbox = Some(sandbox.clone());
        self.literal_kind("command", move |spec| command::build(spec, Some(sandbox.clone())))
    }

    /// Lets it load a topology from a Python file, which runs that file in this folder.
    pub fn python_in(mut self, folder: impl Into<PathBuf>) -> Self {
        self.python.folder = Some(folder.into());
        self
    }

    /// Gets each line that a topology's Python prints. None of them is recorded.
    pub fn python_output(mut self, on_print: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.python.on_print = Some(Arc::new(on_print));
        self
    }

    /// Noted in each record's first event, so that a resume can make the same registry.
    pub fn option(mut self, key: &str, value: impl Into<String>) -> Self {
        self.options.insert(key.into(), value.into());
        self
    }

    /// The model or script that gives the answers, for each record to name.
    pub fn made_by(self, maker: impl Into<String>) -> Self {
        Self { made_by: Some(maker.into()), ..self }
    }

    /// A value to blank out of every event. Variables named `…API_KEY` need not be given.
    pub fn secret(mut self, value: impl Into<String>) -> Self {
        self.secrets.push(value.into());
        self
    }

    /// Names more variables whose values to blank. It is asked at the start of each run.
    pub fn key_variables(
        self,
        find: impl Fn(&Spec) -> BTreeSet<String> + Send + Sync + 'static,
    ) -> Self {
        Self { key_variables: Some(Arc::new(find)), ..self }
    }

    /// Gives the YAML of the topologies that `topology: NAME` may name.
    pub fn library(
        self,
        find: impl Fn(&str) -> Option<&'static str> + Send + Sync + 'static,
    ) -> Self {
        Self { library: Some(Arc::new(find)), ..self }
    }

    /// Gives the value of an input that was recorded by reference, or a clause that says why not.
    pub fn resolver(
        self,
        resolve: impl Fn(&Value) -> Result<Value, String> + Send + Sync + 'static,
    ) -> Self {
        Self { resolver: Some(Arc::new(resolve)), ..self }
    }

    pub fn kinds(&self) -> Vec<&str> {
        let kinds = ["emit"].into_iter().chain(self.kinds.keys().map(String::as_str));
        kinds.chain(self.shorthands.keys().copied()).collect()
    }

    pub(crate) fn build(&self, spec: &ProducerSpec) -> Built {
        match self.kinds.get(&spec.kind) {
            Some(kind) => (kind.build)(spec, self),
            None => Err(Mistake::unknown("kind of producer", &spec.kind, self.kinds())),
        }
    }

    pub(crate) fn takes_templates(&self, kind: &str) -> bool {
        self.kinds.get(kind).is_some_and(|kind| kind.templates)
    }

    pub(crate) fn bundled(&self, name: &str) -> Option<&'static str> {
        self.library.as_ref()?(name)
    }

    pub(crate) fn resolve(&self, reference: &Value) -> Result<Value, String> {
        self.resolver.as_ref().ok_or("nothing here knows where to find it")?(reference)
    }

    pub(crate) fn secrets(&self, topology: &Spec) -> Secrets {
        let named = self.key_variables.as_ref().map(|find| find(topology));
        Secrets::gather(&named.unwrap_or_default(), &self.secrets)
    }

    pub(crate) fn for_header(&self) -> (BTreeMap<String, String>, Option<String>) {
        (self.options.clone(), self.made_by.clone())
    }
}
