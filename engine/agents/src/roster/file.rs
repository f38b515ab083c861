//! The text of `agents.yaml`: a map from names to definitions. Changing one agent keeps the
//! comments and layout of the rest.

use std::fmt;

use serde::de::{Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use substrate_text::yaml;
use substrate_turns::Name;

use super::Definition;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Definitions(pub Vec<(Name, Definition)>);

impl Definitions {
    pub fn parse(text: &str) -> Result<Self, yaml::Error> {
        yaml::parse::<Option<Self>>(text).map(Option::unwrap_or_default)
    }

    /// The text for these definitions, which differ from those in `before` only in `changed`.
    pub fn rewrite(&self, before: &str, changed: &Name) -> Result<String, yaml::Error> {
        let new = Self(self.0.iter().filter(|(name, _)| name == changed).cloned().collect());
        let spliced = splice(before, changed, &new.write()?);
        // A file in flow style, or an indented one, has no blocks to splice.
        if Self::parse(&spliced).is_ok_and(|read| read == *self) {
            Ok(spliced)
        } else {
            self.write()
        }
    }

    fn write(&self) -> Result<String, yaml::Error> {
        let pairs =
            self.0.iter().map(|(name, definition)| (name.to_string(), definition.to_json()));
        let map: Map<String, Value> = pairs.collect();
        if map.is_empty() { Ok(String::new()) } else { yaml::to_string(&map) }
    }
}

/// Puts `block` in the place of the lines that define `name`, or at the end.
fn splice(text: &str, name: &Name, block: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    let is_key = |line: &&str| !line.is_empty() && !line.starts_with([' ', '\t', '#']);
    let is_ours = |line: &&str| {
        let key = line.split(':').next().unwrap_or_default().trim_end().trim_matches(['"', '\'']);
        key.parse().is_ok_and(|key: Name| key == *name)
    };
    let start = lines.iter().position(is_ours).unwrap_or(lines.len());
    let inside = lines.iter().skip(start + 1).take_while(|line| !is_key(line));
    // Comments at the margin, after the last indented line, belong to the next agent.
    let last = inside.enumerate().filter(|(_, line)| line.starts_with(' ')).last();
    let end = (start + 1 + last.map_or(0, |(index, _)| index + 1)).min(lines.len());
    let all =
        lines[..start].iter().copied().chain(block.lines()).chain(lines[end..].iter().copied());
    all.flat_map(|line| [line, "\n"]).collect()
}

/// By hand, because a map would keep only the last of two agents with one name.
impl<'de> Deserialize<'de> for Definitions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Definitions {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a map from each agent's name to its settings")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        let mut seen = std::collections::HashSet::new();
        while let Some((name, definition)) = map.next_entry::<Name, Definition>()? {
            if !seen.insert(name.key()) {
                return Err(A::Error::custom(format!("`{name}` is defined twice")));
            }
            self.0.push((name, definition));
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str =
        "# Ours\na:\n  command: echo 'x y'\n\n# The critic\n007:\n  command: [sleep, 1]\n";

    #[test]
    fn a_change_keeps_the_rest_of_the_file() {
        let mut definitions = Definitions::parse(FILE).unwrap();
        assert_eq!(definitions.0[0].1.command.as_ref().unwrap().0, ["echo", "x y"]);
        let (removed, _) = definitions.0.remove(0);
        let rest = "# Ours\n\n# The critic\n007:\n  command: [sleep, 1]\n";
        assert_eq!(definitions.rewrite(FILE, &removed).unwrap(), rest);

        let name: Name = "no".parse().unwrap();
        let model = Definition { model: Some("ollama/m".into()), ..Definition::default() };
        definitions.0.push((name.clone(), model));
        let added = definitions.rewrite(rest, &name).unwrap();
        assert!(added.starts_with(rest));
        assert_eq!(Definitions::parse(&added).unwrap(), definitions);
    }

    #[test]
    fn a_file_in_flow_style_is_rewritten_whole() {
        let text = "{a: {command: x}, b: {command: y}}";
        let mut definitions = Definitions::parse(text).unwrap();
        let (removed, _) = definitions.0.remove(0);
        assert_eq!(definitions.rewrite(text, &removed).unwrap(), "b:\n  command:\n  - y\n");
    }

    #[test]
    fn a_name_given_twice_is_refused() {
        let error = Definitions::parse("a: {command: x}\nA: {command: y}").unwrap_err();
        assert!(error.message.contains("defined twice"), "{error}");
        assert_eq!(Definitions::parse("# nobody yet\n").unwrap(), Definitions::default());
    }
}
