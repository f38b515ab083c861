//! Reads a topology from the Python that declares it.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::Topology;
use super::lines::Lines;
use crate::python::{Description, Link, Program};
use crate::{Failure, Mistake, PythonSource, Registry};

impl Topology {
    /// Whether `load` would run this file to read it.
    pub fn is_python(path: &Path) -> bool {
        path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("py"))
    }
}

/// Runs the file.
pub(super) fn load(path: &Path, registry: &Registry) -> Result<(Arc<Program>, Arc<Link>), Mistake> {
    let placed = |mistake| Mistake { origin: path.display().to_string(), ..mistake };
    let Some(folder) = &registry.python.folder else {
        let hint = "Reading it runs it. For a seat, give `--topology` the Python file itself.";
        return Err(placed(Mistake::new("a Python file can't be composed here", hint)));
    };
    let source = PythonSource { file: from_folder(path, folder), function: "topology".into() };
    let program = registry.python.program(&source);
    let link = program.load(folder).map_err(|failure| placed(unloadable(failure)))?;
    Ok((program, link))
}

fn unloadable(failure: Failure) -> Mistake {
    let hint = match &*failure.code {
        "exception" if failure.message.starts_with("ModuleNotFound") => {
            "Activate the environment that has it, or name its Python in SUBSTRATE_PYTHON."
        }
        "exception" => "Mend that. The file must define `def topology(t)`.",
        "no_such_program" => "Install Python 3.11 or later, or name one in SUBSTRATE_PYTHON.",
        _ if failure.hint.is_empty() => "Check that Python 3.11 or later can run the file.",
        _ => &failure.hint,
    };
    Mistake::new(&failure.message, hint)
}

/// Relative if it is inside, so that a record goes on when its project is moved.
pub(super) fn from_folder(path: &Path, folder: &Path) -> String {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    let (path, folder) = (real(path), real(folder));
    path.strip_prefix(folder).unwrap_or(&path).display().to_string()
}

/// `read` makes a topology of what a file would hold, and of a default name.
pub(super) fn described(
    source: &PythonSource,
    description: &Description,
    read: impl FnOnce(Value, &str) -> Result<Topology, Mistake>,
) -> Result<Topology, Mistake> {
    let name = Path::new(&source.file).file_stem().unwrap_or_default().to_string_lossy();
    read(description.topology.clone(), &name).map_err(|mistake| {
        let line = Lines::from_iter(description.lines.clone()).find(&mistake.place);
        let line = line.map(|line| format!(", line {line}")).unwrap_or_default();
        Mistake { origin: format!("{}{line}", source.file), ..mistake }
    })
}
