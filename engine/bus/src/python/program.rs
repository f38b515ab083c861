//! A topology's Python file, whose worker starts only when something must be run. So naming a file,
//! as a record does, runs nothing.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::link::Link;
use super::spawn::{OnPrint, spawn};
use crate::producers::process::Sandboxer;
use crate::{Error, Failure, PythonSource, Spec};

/// How a registry runs Python.
#[derive(Clone, Default)]
pub(crate) struct Interpreter {
    /// Where a file is loaded. Without it, loading one is refused.
    pub folder: Option<PathBuf>,
    pub sandbox: Option<Arc<Sandboxer>>,
    pub on_print: Option<Arc<OnPrint>>,
    /// A topology shares its worker with the functions that are composed in it.
    programs: Arc<Mutex<Vec<Weak<Program>>>>,
}

pub(crate) struct Program {
    pub source: PythonSource,
    interpreter: Interpreter,
    /// With the folder that it works in, unless it is the program that started this one.
    worker: Mutex<Option<(Arc<Link>, Option<PathBuf>)>>,
}

impl Interpreter {
    pub fn program(&self, source: &PythonSource) -> Arc<Program> {
        let mut programs = self.programs.lock();
        programs.retain(|program| program.strong_count() > 0);
        let known = programs.iter().filter_map(Weak::upgrade).find(|it| it.source == *source);
        known.unwrap_or_else(|| {
            let (source, interpreter) = (source.clone(), self.clone());
            let program = Arc::new(Program { source, interpreter, worker: Mutex::new(None) });
            programs.push(Arc::downgrade(&program));
            program
        })
    }
}

impl Link {
    /// To the program that started this one.
    pub fn attach(from: File, to: File, on_close: fn()) -> Result<Self, Failure> {
        Self::open(from, to, None, on_close)
    }
}

impl Program {
    pub fn use_attached(&self, link: Arc<Link>) {
        *self.worker.lock() = Some((link, None));
    }

    /// Runs the file, unless a worker has it loaded in that folder already.
    pub fn load(&self, folder: &Path) -> Result<Arc<Link>, Failure> {
        let (folder, mut worker) = (folder.canonicalize()?, self.worker.lock());
        if let Some((link, its_folder)) = &*worker
            && its_folder.as_ref().is_none_or(|it| *it == folder)
        {
            return Ok(link.clone());
        }
        *worker = None;
        let Interpreter { sandbox, on_print, .. } = self.interpreter.clone();
        let (child, from, to) = spawn(&self.source, &folder, sandbox, on_print)?;
        let link = Arc::new(Link::open(from, to, Some(child), || ())?);
        Ok(worker.insert((link, Some(folder))).0.clone())
    }

    /// The same for a topology that may have been recorded before the file last changed.
    pub fn load_for(&self, spec: &Spec, folder: &Path) -> Result<Arc<Link>, Error> {
        let unusable = |cause| Error::PythonFile { file: self.source.file.clone(), cause };
        let link = self.load(folder).map_err(|failure| unusable(failure.message))?;
        let mut needed = spec.producers.iter().filter_map(|it| it.settings.get("python")?.as_str());
        match needed.find(|name| !link.description.producers.iter().any(|it| it == name)) {
            Some(name) => Err(unusable(format!("it no longer has the producer `{name}`"))),
            None => Ok(link),
        }
    }
}
