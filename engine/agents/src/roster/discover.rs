//! Finds the agents that are already on this machine, by looking at files alone.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use substrate_turns::Name;

use super::Definition;
use crate::Preset;

#[derive(Clone, Debug)]
pub struct Found {
    pub name: Name,
    pub about: String,
    pub definition: Definition,
}

/// The coding agents on PATH, then the models that Ollama has pulled.
pub fn discover() -> Vec<Found> {
    let presets =
        Preset::ALL.into_iter().filter(|preset| is_runnable(preset.program(), ".".as_ref()));
    let presets = presets.filter_map(|preset| {
        let definition = Definition { preset: Some(preset), ..Definition::default() };
        let about = format!("{preset}, with your login, read-only");
        Some(Found { name: preset.program().parse().ok()?, about, definition })
    });
    let models = ollama_models().into_iter().filter_map(|model| {
        let name = model.trim_end_matches(":latest").replace(':', "-").parse().ok()?;
        let definition =
            Definition { model: Some(format!("ollama/{model}")), ..Definition::default() };
        Some(Found { name, about: format!("{model}, on Ollama"), definition })
    });
    presets.chain(models).collect()
}

/// Whether a command's first word names a program, on PATH or as a path from `project`.
pub(crate) fn is_runnable(program: &str, project: &Path) -> bool {
    let can_run = |path: PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    if program.contains('/') {
        return can_run(project.join(program));
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|folder| can_run(folder.join(program)))
}

fn ollama_models() -> Vec<String> {
    let names_in = |folder: &Path| -> Vec<String> {
        let items = folder.read_dir().into_iter().flatten().flatten();
        items.filter_map(|item| item.file_name().into_string().ok()).collect()
    };
    let stores = [
        std::env::var_os("OLLAMA_MODELS").map(PathBuf::from),
        std::env::home_dir().map(|home| home.join(".ollama/models")),
        Some("/usr/share/ollama/.ollama/models".into()),
    ];
    let mut models = Vec::new();
    for store in stores.into_iter().flatten() {
        let library = store.join("manifests/registry.ollama.ai/library");
        for model in names_in(&library).into_iter().filter(|model| !model.contains("embed")) {
            let tags = names_in(&library.join(&model)).into_iter();
            models.extend(
                tags.filter(|tag| !tag.starts_with('.')).map(|tag| format!("{model}:{tag}")),
            );
        }
    }
    models.sort();
    models.dedup();
    models
}
