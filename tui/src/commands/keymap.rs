//! Which keys run which command: the tables' defaults, changed by the user's `keys.yaml`.

use std::collections::{BTreeMap, HashMap};

use substrate_kernel::Problem;
use substrate_text::{did_you_mean, folders, read_file, yaml};

use super::{Action, CommandId, Key, Table};

#[derive(Default)]
pub struct Keymap {
    /// By the names of the table and the command.
    changed: HashMap<(&'static str, &'static str), Vec<Key>>,
}

/// Tables, their commands, and for each its keys: a list, or words with spaces between them.
type KeysFile = Option<BTreeMap<String, Option<BTreeMap<String, serde_json::Value>>>>;

impl Keymap {
    pub fn load(tables: &[&Table]) -> Result<Self, Problem> {
        let Some(path) = folders::config().map(|config| config.join("keys.yaml")) else {
            return Ok(Self::default());
        };
        let keymap = match read_file(&path, yaml::MAX_BYTES) {
            Ok(text) => Self::parse(&text, tables),
            Err(error) if error.is_not_found() => Ok(Self::default()),
            Err(error) => Err((error.to_string(), error.hint().to_owned())),
        };
        keymap.map_err(|(cause, hint)| {
            Problem::usage("bad_keys", format!("{} is not used: {cause}.", path.display()), hint)
        })
    }

    /// The error is a cause and a hint.
    fn parse(text: &str, tables: &[&Table]) -> Result<Self, (String, String)> {
        const SEE: &str = "docs/keys.md lists the sections, commands and keys.";
        let unknown = |what: &str, name: &str, known: Vec<&str>| {
            (format!("there is no {what} `{name}`"), did_you_mean(name, known) + SEE)
        };
        let file: KeysFile = yaml::parse(text).map_err(|error| (error.to_string(), SEE.into()))?;
        let mut changed = HashMap::new();
        for (section, commands) in file.unwrap_or_default() {
            let table = tables.iter().find(|table| table.name.eq_ignore_ascii_case(&section));
            let table = table.ok_or_else(|| {
                unknown("section", &section, tables.iter().map(|t| t.name).collect())
            })?;
            for (name, keys) in commands.unwrap_or_default() {
                let names = || table.commands.iter().map(|command| command.name);
                let name = names()
                    .find(|known| known.eq_ignore_ascii_case(&name))
                    .ok_or_else(|| unknown("command", &name, names().collect()))?;
                let keys = words(&keys);
                let keys = keys
                    .split_whitespace()
                    .map(|key| Key::parse(key).ok_or_else(|| unknown("key", key, vec![])));
                changed.insert((table.name, name), keys.collect::<Result<_, _>>()?);
            }
        }
        Ok(Self { changed })
    }

    /// A key that the user gave to one command is taken from the others of its table.
    pub fn keys(&self, id: CommandId) -> Vec<Key> {
        if let Some(keys) = self.changed.get(&(id.table.name, id.command().name)) {
            return keys.clone();
        }
        let taken = |key: &Key| {
            self.changed
                .iter()
                .any(|((table, _), keys)| *table == id.table.name && keys.contains(key))
        };
        id.command()
            .keys
            .split_whitespace()
            .flat_map(Key::parse)
            .filter(|key| !taken(key))
            .collect()
    }

    pub fn action<A: Action>(&self, key: Key) -> Option<A> {
        A::ALL.iter().copied().find(|action| self.keys(action.id()).contains(&key))
    }

    /// How to tell the user to run `action`: its first key, or else its typed form.
    pub fn how_to(&self, action: impl Action) -> String {
        let id = action.id();
        self.keys(id).first().map_or_else(|| format!("/{}", id.command().name), Key::to_string)
    }
}

fn words(keys: &serde_json::Value) -> String {
    match keys {
        serde_json::Value::Null => String::new(),
        serde_json::Value::String(keys) => keys.clone(),
        serde_json::Value::Array(keys) => keys.iter().map(words).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::Global;

    fn parse(text: &str) -> Result<Keymap, (String, String)> {
        Keymap::parse(text, &[Global::TABLE])
    }

    #[test]
    fn a_users_key_replaces_the_default_and_leaves_its_old_command() {
        let keymap = parse("Everywhere:\n  help: [Ctrl+K, 1]\n  quit:\n").unwrap();
        let action = |key| keymap.action::<Global>(Key::parse(key).unwrap());
        assert_eq!([action("ctrl+k"), action("1")], [Some(Global::Help); 2]);
        assert_eq!([action("f1"), action("ctrl+q")], [None; 2]);
        assert!(parse("# nothing yet\n").is_ok());
    }

    #[test]
    fn a_mistake_is_named() {
        let refusal = |text| parse(text).err().unwrap();
        assert!(refusal("everywhere: {hlep: f2}").1.contains("`help`"));
        assert!(refusal("everywhere: {help: ctl+x}").0.contains("no key `ctl+x`"));
    }
}
