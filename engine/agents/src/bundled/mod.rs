//! The topologies that come with the program. Each is three files in `topologies/`: the topology,
//! a script that stands in for its models, and a record made with that script.

mod script;

use std::path::{Path, PathBuf};

use substrate_bus::{Record, Registry, Topology};
use substrate_kernel::Problem;
use substrate_text::did_you_mean;

pub struct Bundled {
    pub name: &'static str,
    pub yaml: &'static str,
    script: &'static str,
    record: &'static [u8],
}

macro_rules! bundled {
    ($name:literal) => {
        Bundled {
            name: $name,
            yaml: include_str!(concat!("../../topologies/", $name, ".yaml")),
            script: include_str!(concat!("../../topologies/", $name, ".script.yaml")),
            record: include_bytes!(concat!("../../topologies/", $name, ".jsonl")),
        }
    };
}

pub static ALL: &[Bundled] = &[
    bundled!("code_review"),
    bundled!("debate"),
    bundled!("adversarial_pair"),
    bundled!("planner_solver"),
    bundled!("simulation"),
    bundled!("retry_pipeline"),
    bundled!("tool_loop"),
    bundled!("coding_flow"),
];

const ENDINGS: [&str; 3] = ["yaml", "yml", "py"];

/// The registry option that names the script which stood in, so that a resume uses it too.
pub const SCRIPT: &str = "script";

/// Takes `Code-Review` for `code_review`.
pub fn find(name: &str) -> Option<&'static Bundled> {
    ALL.iter().find(|bundled| bundled.name.eq_ignore_ascii_case(&name.replace('-', "_")))
}

pub fn named(name: &str) -> Result<&'static Bundled, Problem> {
    find(name).ok_or_else(|| missing(format!("There is no bundled topology `{name}`."), name))
}

/// For `Registry::library`.
pub fn library(name: &str) -> Option<&'static str> {
    find(name).map(|bundled| bundled.yaml)
}

/// The topology's file at this path, to which its ending may have to be added.
pub fn file_named(path: &Path) -> Option<PathBuf> {
    let with_endings = ENDINGS.iter().map(|ending| path.with_added_extension(ending));
    [path.into()].into_iter().chain(with_endings).find(|it| it.exists() && !it.is_dir())
}

pub fn has_ending(path: &Path) -> bool {
    path.extension().is_some_and(|it| ENDINGS.iter().any(|ending| it == *ending))
}

/// A bundled topology's name, or a file's path with or without its ending.
pub fn load(name_or_file: &str, registry: &Registry) -> Result<Topology, Problem> {
    let file = file_named(Path::new(name_or_file));
    let loaded = match (find(name_or_file), file) {
        (Some(bundled), _) => Topology::parse(bundled.yaml, registry),
        (None, Some(path)) => Topology::load(&path, registry),
        (None, None) => {
            let message = format!("There is no file or bundled topology `{name_or_file}`.");
            return Err(missing(message, name_or_file));
        }
    };
    Ok(loaded.map_err(substrate_bus::Error::from)?)
}

fn missing(message: String, typed: &str) -> Problem {
    let nearest = did_you_mean(typed, ALL.iter().map(|bundled| bundled.name));
    Problem::usage("no_such_topology", message, nearest + "`substrate topology list` shows them.")
}

impl Bundled {
    /// One sentence on its shape.
    pub fn about(&self) -> &'static str {
        self.yaml.lines().find_map(|line| line.strip_prefix("about: ")).unwrap_or_default()
    }

    pub fn record(&self) -> Record {
        Record::embedded(self.record)
    }

    /// The registry, with this topology's script answering for every model and person.
    pub fn scripted(&self, registry: Registry) -> Registry {
        script::stand_in(self.script, registry)
            .option(SCRIPT, self.name)
            .made_by("scripted stand-ins")
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use substrate_bus::{Replay, Status};

    use super::*;

    #[test]
    fn every_record_is_of_todays_topology_and_replays() {
        for bundled in ALL {
            let registry = bundled.scripted(crate::registry(&BTreeMap::new(), Path::new(".")));
            let (topology, replay) =
                (load(bundled.name, &registry).unwrap(), Replay::of(&bundled.record()));
            let state = replay.fold().unwrap();
            assert_eq!(state.spec(), topology.spec(), "run topologies/record {}", bundled.name);
            assert_eq!(state.status(), Status::Completed);
            assert_eq!(state.header.made_by.as_deref(), Some("scripted stand-ins"));
            assert_eq!(topology.spec().about, bundled.about());
            assert_eq!(replay.decide().unwrap().state, state);
            assert_eq!(replay.run_again(None).unwrap().state, state);
        }
    }
}
