//! The environment variables that hold the keys of a space's agents. Only names are ever stored.
//!
//! Every seat shares the user's environment, so one agent's key is blanked from what any other says.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::Value;
use substrate_kernel::{Problem, Secrets};
use substrate_text::{OrLog, yaml};

use crate::acts::secret_check;
use crate::{Request, Setup, Space, Upload, Work};

/// With an empty file for each name. It is in `local/`, and in the state folder too, where
/// `git clean` does not reach.
const NOTED: &str = "key-variables";

impl Space {
    /// Those that its `agents.yaml` and the user's name, and those that were noted.
    pub fn key_variables(&self) -> BTreeSet<String> {
        let noted = [self.local(NOTED)].into_iter().chain(self.in_state(NOTED));
        let noted = noted.filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        let noted = noted.filter_map(|file| file.file_name().into_string().ok());
        noted.chain(of_agents_in(self.path())).chain(of_own_agents()).collect()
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

fn of_agents_in(folder: &Path) -> BTreeSet<String> {
    let text = substrate_text::read_file(&folder.join("agents.yaml"), yaml::MAX_BYTES);
    key_variables_in(&text.ok().and_then(|text| yaml::parse(&text).ok()).unwrap_or_default())
}

fn of_own_agents() -> BTreeSet<String> {
    substrate_text::folders::config().map(|folder| of_agents_in(&folder)).unwrap_or_default()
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
    /// Does what `on_secret` says with the keys of well-known forms, and with those that this
    /// process has, by the names that the space at `folder` knows, if there is one.
    pub fn check_secrets(&mut self, folder: &Path) -> Result<(), Problem> {
        self.work.blank_keys(folder);
        self.on_secret
            .apply(self.act.texts_mut(), &mut self.attachments, |texts| own_keys(texts, folder))
    }

    /// For a guest's request. A guest can't confirm this machine's keys, and learns nothing of them.
    pub fn blank_own_keys(&mut self, folder: &Path) -> Result<(), Problem> {
        let texts = self.act.texts_mut();
        let attached = self.attachments.iter().filter_map(Upload::text);
        let all: Vec<_> = texts.iter().map(|text| text.as_str()).chain(attached).collect();
        match own_keys(&all, folder) {
            secrets if secrets.is_empty() => Ok(()),
            secrets => {
                secret_check::blank(texts, &mut self.attachments, |text| secrets.blank(text))
            }
        }
    }
}

impl Setup {
    /// As for a request. Opening the room does it too.
    pub fn check_secrets(&mut self, folder: &Path) -> Result<(), Problem> {
        let Self { topic, brief, template, attachments, .. } = self;
        let texts = vec![topic, brief, &mut template.topic, &mut template.opening];
        self.on_secret.apply(texts, attachments, |texts| own_keys(texts, folder))
    }
}

impl Work {
    pub(crate) fn blank_keys(&mut self, folder: &Path) {
        if !self.changed.is_empty() {
            let names: Vec<_> = self.changed.iter().map(String::as_str).collect();
            let secrets = own_keys(&names, folder);
            for name in self.changed.iter_mut().chain(&mut self.observed) {
                *name = secrets.blank(name).into_owned();
            }
            // It is searched by halves, and a blanked name may belong elsewhere.
            self.observed.sort();
        }
    }
}

/// An ordinary text holds no variable's value, and then no file is read.
fn own_keys(texts: &[&str], folder: &Path) -> Secrets {
    if !Secrets::may_be_in(texts) {
        return Secrets::default();
    }
    let named = Space::find(folder).map_or_else(|_| of_own_agents(), |it| it.key_variables());
    Secrets::gather(&named, &[])
}
