//! The environment variables that hold the keys of a space's agents. Only names are ever stored.
//!
//! Every seat shares the user's environment, so one agent's key is blanked from what any other says.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::Value;
use substrate_kernel::Secrets;
use substrate_text::{OrLog, yaml};

use crate::{Request, Space, Work};

/// With an empty file for each name. It is in `local/`, and in the state folder too, where
/// `git clean` does not reach.
const NOTED: &str = "key-variables";

impl Space {
    /// Those that `agents.yaml` names, and those that were noted.
    pub fn key_variables(&self) -> BTreeSet<String> {
        let text = substrate_text::read_file(&self.path().join("agents.yaml"), yaml::MAX_BYTES);
        let agents = text.ok().and_then(|text| yaml::parse(&text).ok()).unwrap_or_default();
        let noted = [self.local(NOTED)].into_iter().chain(self.in_state(NOTED));
        let noted = noted.filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        let noted = noted.filter_map(|file| file.file_name().into_string().ok());
        noted.chain(key_variables_in(&agents)).collect()
    }

    /// Tells other processes of variables that only a topology or a command line names.
    pub fn note_key_variables(&self, names: &BTreeSet<String>) {
        for name in names {
            // If this fails, the runs that use the key still blank it.
            for folder in [self.make_local(NOTED), self.make_in_state(NOTED)] {
                folder
                    .and_then(|folder| fs::File::create_new(folder.join(name)))
                    .or_log("note a key's variable");
            }
        }
    }
}

/// Every `key_env` in some settings, at any depth.
pub fn key_variables_in(settings: &Value) -> BTreeSet<String> {
    let is_name = |name: &&str| name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
    match settings {
        Value::Array(items) => items.iter().flat_map(key_variables_in).collect(),
        Value::Object(fields) => {
            let own = ["key_env", "key-env"].map(|key| fields.get(key)?.as_str().filter(is_name));
            let own = own.into_iter().flatten().map(String::from);
            own.chain(fields.values().flat_map(key_variables_in)).collect()
        }
        _ => BTreeSet::new(),
    }
}

impl Request {
    /// Blanks the keys that this process has, by the names that the space at `folder` knows, if any.
    pub fn blank_keys(&mut self, folder: &Path) {
        self.work.blank_keys(folder);
        blank(self.act.texts_mut(), folder);
    }
}

impl Work {
    pub(crate) fn blank_keys(&mut self, folder: &Path) {
        if !self.changed.is_empty() {
            blank(self.changed.iter_mut().chain(&mut self.observed).collect(), folder);
            // It is searched by halves, and a blanked name may belong elsewhere.
            self.observed.sort();
        }
    }
}

/// An ordinary text holds no variable's value, and then no file is read.
pub(crate) fn blank(texts: Vec<&mut String>, folder: &Path) {
    if !texts.is_empty() && Secrets::may_be_in(&texts) {
        let named = Space::find(folder).map(|space| space.key_variables()).unwrap_or_default();
        let secrets = Secrets::gather(&named, &[]);
        texts.into_iter().for_each(|text| *text = secrets.blank(text).into_owned());
    }
}
