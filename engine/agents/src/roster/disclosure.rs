//! An agent in words, for the user who is asked to approve it.

use super::{Agent, Kind};
use crate::{Rights, rights};

impl Agent {
    /// What it is, in a few words.
    pub fn summary(&self) -> String {
        let model = self.definition.model.as_ref().map(|model| format!(" on {model}"));
        let model = model.unwrap_or_default();
        match &self.kind {
            Kind::Model(endpoint) => endpoint.name.to_string(),
            Kind::Preset(preset) => format!("{preset}{model}"),
            Kind::Command(words) | Kind::Acp(words) | Kind::Check(words) | Kind::Setup(words) => {
                shell_words::join(words)
            }
            Kind::Topology(name, _) => format!("{name}{model}"),
        }
    }

    /// Who gets what it is asked, and what more they may see, in a line.
    pub fn recipient(&self) -> String {
        let who = match &self.kind {
            Kind::Model(endpoint) => endpoint.to_string(),
            Kind::Preset(_) => format!("{}, with your login", self.summary()),
            Kind::Command(_) | Kind::Acp(_) | Kind::Check(_) | Kind::Setup(_) => {
                format!("the program {}", self.summary())
            }
            Kind::Topology(..) => {
                let mut used = self.touches();
                used.extend(self.python.iter().map(|_| "any model that its Python asks".into()));
                used.dedup();
                format!("the topology {} ({})", self.summary(), used.join("; "))
            }
        };
        let servers = self.definition.mcp.iter().flatten();
        who + &servers.map(|it| format!(", and your MCP server {it}")).collect::<String>()
    }

    /// Whether it can read more than it is sent.
    pub fn reads_files(&self) -> bool {
        self.rights().is_some() || self.traits().runs_commands
    }

    /// All that approving it allows, a sentence each.
    pub fn disclosure(&self) -> Vec<String> {
        let summary = self.summary();
        let mut lines = match &self.kind {
            Kind::Model(endpoint) => vec![format!("Sends the room's transcript to {endpoint}.")],
            Kind::Preset(_) => vec![format!("Runs {summary}, with your login.")],
            Kind::Acp(_) if self.traits().is_confined => {
                vec![format!("Runs, with your settings and the network: {summary}")]
            }
            Kind::Command(_)
                if self.traits().is_confined && self.rights() == Some(Rights::Read) =>
            {
                vec![format!(
                    "Runs, as you and with the project read-only and its secrets hidden: {summary}"
                )]
            }
            Kind::Check(_) if self.traits().is_confined => {
                vec![format!(
                    "Runs, on a copy of the project and without network or secrets: {summary}"
                )]
            }
            Kind::Setup(_) => {
                vec![format!(
                    "Runs, as you and unconfined, in the checkout of each check and attempt: {summary}"
                )]
            }
            Kind::Command(_) | Kind::Acp(_) | Kind::Check(_) => {
                vec![format!("Runs, as you and unconfined: {summary}")]
            }
            Kind::Topology(..) if !self.traits().is_confined => {
                vec![format!("Runs the topology {summary}, with its commands unconfined.")]
            }
            Kind::Topology(..) => vec![format!("Runs the topology {summary}.")],
        };
        lines.extend(self.touches().iter().map(|touched| format!("That uses {touched}.")));
        if self.python.is_some() {
            lines.push("That is Python, and may run any command and ask any model.".into());
        }
        if !self.scripts.is_empty() {
            let scripts = self.scripts.join(", ");
            lines.push(format!("Its code is in {scripts}; a change there needs a new approval."));
        }
        lines.extend(self.rights().map(|rights| format!("It may {}.", rights::allowed(rights))));
        lines.extend(self.definition.mcp.iter().flatten().map(|server| {
            format!("It may use your MCP server {server}, which has all of your rights.")
        }));
        lines.extend(self.definition.role.iter().map(|role| format!("Its role: {role}")));
        lines
    }

    /// A seat sets no input but the briefing, so a template that names another has a known value.
    fn touches(&self) -> Vec<String> {
        let Some(topology) = &self.topology else { return Vec::new() };
        let mut input = topology.spec().input.clone();
        crate::driver::briefing_input(topology).map(|briefing| input.remove(briefing));
        topology.touches_with(&input)
    }
}
