//! A Python program that has started this one, to run a topology whose functions it holds itself.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::Topology;
use super::file::with_loader;
use super::python::from_folder;
use crate::python::Link;
use crate::{Error, PythonSource, Registry, Spec};

pub struct AttachedPython(Arc<Link>);

impl AttachedPython {
    /// Waits for its topology. `on_close` is called from another thread once it is gone.
    pub fn new(from: File, to: File, on_close: fn()) -> Result<Self, Error> {
        let link = Link::attach(from, to, on_close).map_err(|it| Error::Python(it.message))?;
        Ok(Self(link.into()))
    }

    pub fn input(&self) -> Map<String, Value> {
        self.0.description.input.clone()
    }

    pub fn topology(&self, registry: &Registry) -> Result<Topology, Error> {
        let PythonSource { file, function } = self.0.description.source.clone().unwrap_or_default();
        let folder = registry.python.folder.as_deref().unwrap_or(Path::new("."));
        let source = PythonSource { file: from_folder(Path::new(&file), folder), function };
        let program = registry.python.program(&source);
        program.use_attached(self.0.clone());
        Ok(with_loader(registry, |loader| loader.python(&source, &self.0.description))?)
    }

    /// For a resume: the recorded topology, with this program's functions.
    pub fn recorded(&self, spec: &Spec, registry: &Registry) -> Result<Topology, Error> {
        let topology = Topology::recorded(spec, registry)?;
        let other = || Error::Python(format!("the run is of `{}`, which has no Python", spec.name));
        topology.python.as_ref().ok_or_else(other)?.use_attached(self.0.clone());
        Ok(topology)
    }
}
