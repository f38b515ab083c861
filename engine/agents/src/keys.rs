//! Which environment variables hold keys, so that every run blanks them all.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::json;
use substrate_bus::Spec;
use substrate_turns::{Space, key_variables_in};

/// Those that a run's options and topology name, and all that the space at `folder` knows of.
pub(crate) fn of_run(
    options: &BTreeMap<String, String>,
    folder: &Path,
) -> impl Fn(&Spec) -> BTreeSet<String> + use<> {
    let (options, folder) = (json!(options), folder.to_owned());
    move |topology| {
        let settings: Vec<_> = topology.producers.iter().map(|it| &it.settings).collect();
        let mut names = key_variables_in(&json!([options, settings]));
        if let Ok(space) = Space::find(&folder) {
            // A run inside this one finds them there.
            space.note_key_variables(&names);
            names.extend(space.key_variables());
        }
        names
    }
}
