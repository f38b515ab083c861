//! `substrate doctor`: checks the terminal, the sandbox, the agents and the space. It runs no agent
//! and asks no server.

use std::env;
use std::io::{self, IsTerminal, Write};

use clap::Subcommand;
use serde::Serialize;
use substrate_agents::{Roster, discover};
use substrate_kernel::Problem;
use substrate_text::{escape_line, folders};
use substrate_themes::{Background, Catalog, Depth};
use substrate_turns::{Name, Space};

use crate::context::Context;
use crate::disk::Sizes;
use crate::output::{self, Outcome};
use crate::progress::Progress;

#[derive(Subcommand)]
pub enum Command {
    /// Check the terminal, sandbox, agents, space and disk
    #[command(
        after_help = "It exits with 1 when something is broken; a warning does not count.\n\nExample:\n  substrate doctor"
    )]
    Doctor,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    status: Verdict,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
    /// What each kind of thing takes on disk.
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<serde_json::Value>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Ok,
    /// Some feature will not work, but nothing of the user's is wrong.
    Warning,
    Broken,
}

impl Finding {
    fn of(check: &'static str, otherwise: Verdict, outcome: Result<String, Problem>) -> Self {
        match outcome {
            Ok(message) => Self { check, status: Verdict::Ok, message, hint: None, bytes: None },
            Err(problem) => Self {
                check,
                status: otherwise,
                message: problem.message,
                hint: Some(problem.hint.to_string()),
                bytes: None,
            },
        }
    }

    fn print(&self, context: &Context) -> Outcome {
        if context.json {
            return output::json(self);
        }
        let mark = match self.status {
            Verdict::Ok => '✓',
            Verdict::Warning => '!',
            Verdict::Broken => '✗',
        };
        output::line(format!("{mark} {:9}{}", self.check, escape_line(&self.message)))?;
        self.hint
            .iter()
            .try_for_each(|hint| output::line(format!("{:11}{}", "", escape_line(hint))))
    }
}

impl Command {
    pub fn run(self, context: &Context) -> Outcome {
        let findings = Progress::during("Checking", || examine(context));
        findings.iter().try_for_each(|finding| finding.print(context))?;
        match findings.iter().filter(|finding| finding.status == Verdict::Broken).count() {
            0 => Ok(()),
            broken => Err(Problem::failed(
                "unhealthy",
                format!("{broken} of the checks failed."),
                "Each one says how to mend it.",
            )),
        }
    }
}

fn examine(context: &Context) -> Vec<Finding> {
    let mut findings = vec![
        Finding::of("terminal", Verdict::Warning, terminal()),
        Finding::of("settings", Verdict::Broken, settings()),
        Finding::of("sandbox", Verdict::Warning, substrate_tools::check_sandbox()),
        Finding::of("machine", Verdict::Ok, Ok(installed_agents())),
    ];
    match context.space() {
        Ok(space) => {
            findings.extend(defined_agents(&space));
            findings.push(Finding::of("space", Verdict::Broken, writable(&space)));
            findings.extend(rooms(&space));
        }
        Err(problem) => {
            let verdict =
                if problem.code == "no_space" { Verdict::Warning } else { Verdict::Broken };
            findings.push(Finding::of("space", verdict, Err(problem)));
        }
    }
    findings.push(disk(context.space().ok().as_ref()));
    findings
}

fn disk(space: Option<&Space>) -> Finding {
    let sizes = Sizes::of(space);
    Finding {
        hint: Some("`substrate prune` removes what is old.".into()),
        bytes: Some(sizes.to_json()),
        ..Finding::of("disk", Verdict::Ok, Ok(format!("Kept on disk: {}.", sizes.in_words())))
    }
}

fn terminal() -> Result<String, Problem> {
    let lacking = |message: &str, hint| Err(Problem::failed("terminal", message, hint));
    let term = env::var("TERM").unwrap_or_default();
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
        .iter()
        .find_map(|key| env::var(key).ok().filter(|value| !value.is_empty()));
    let (columns, rows) = crossterm::terminal::size().unwrap_or_default();
    if !io::stdout().is_terminal() {
        return lacking(
            "The output does not go to a terminal.",
            "Run `substrate doctor` at the terminal that you will use.",
        );
    }
    if term.is_empty() || term == "dumb" {
        return lacking(
            "TERM says that this terminal cannot redraw.",
            "Use `substrate tui --plain`, or set TERM=xterm-256color.",
        );
    }
    if !locale.is_some_and(|locale| locale.to_lowercase().replace('-', "").contains("utf8")) {
        return lacking(
            "The locale is not UTF-8, so borders and symbols may look wrong.",
            "Set LANG=C.UTF-8.",
        );
    }
    if columns < 80 || rows < 24 {
        return lacking(
            &format!("The window is {columns}×{rows}, so panes will fold away."),
            "Make it at least 80×24.",
        );
    }
    let colours = match Depth::of_stdout() {
        Depth::TRUE_COLOUR => "true colour",
        Depth::INDEXED => "256 colours",
        Depth::SIXTEEN => "16 colours",
        _ => "no colour",
    };
    Ok(format!("{term}, {columns}×{rows}, {colours}."))
}

fn settings() -> Result<String, Problem> {
    substrate_tui::keys::load()?;
    // Without colour, as in a pipe, the chosen theme would not even be read.
    let catalog = Catalog::new(folders::config(), Depth::TRUE_COLOUR);
    let theme = catalog.chosen();
    catalog
        .load(&theme, Background::Unknown)
        .map_err(|error| Problem::usage("bad_theme", error.to_string(), error.hint.clone()))?;
    Ok(format!("The key bindings and the theme `{theme}` load."))
}

fn installed_agents() -> String {
    let found: Vec<_> = discover().iter().map(|found| found.name.to_string()).collect();
    if found.is_empty() {
        return "This machine has no coding agent or Ollama model. `substrate agent add --help` has the other kinds.".into();
    }
    format!("This machine has {}.", found.join(", "))
}

fn defined_agents(space: &Space) -> Vec<Finding> {
    let roster = match Roster::load(space) {
        Ok(roster) => roster,
        Err(problem) => return vec![Finding::of("agents", Verdict::Broken, Err(problem))],
    };
    let ready = |name: &Name| {
        let agent = roster.agent(name)?.if_approved()?;
        agent
            .check_presence()
            .map_err(|problem| Problem { message: format!("{name}: {problem}"), ..problem })?;
        Ok(format!(
            "{name} ({}) is approved. `substrate agent check {name}` shows whether it answers.",
            agent.summary()
        ))
    };
    roster.names().iter().map(|name| Finding::of("agents", Verdict::Broken, ready(name))).collect()
}

fn writable(space: &Space) -> Result<String, Problem> {
    let path = space.path().display();
    let probe = tempfile::NamedTempFile::new_in(space.path()).and_then(|mut file| {
        file.write_all(b"probe")?;
        file.as_file().sync_all()
    });
    probe.map_err(|error| {
        let hint = "Check the folder's permissions and the disk's free space.";
        Problem::failed("io", format!("{path} cannot be written to: {error}."), hint)
    })?;
    if !space.path().join(".gitignore").exists() {
        let message =
            format!("{path} has no .gitignore, so run records and invites could be committed.");
        return Err(Problem::failed(
            "no_gitignore",
            message,
            "Run `substrate init` in the project's root.",
        ));
    }
    Ok(format!("{path} takes synced writes."))
}

/// One finding for each damaged room, or one for all when none is.
fn rooms(space: &Space) -> Vec<Finding> {
    let names = space.room_names();
    let damage = names.iter().flatten().filter_map(|name| space.verify(name.as_str()).err());
    let mut outcomes: Vec<_> = damage.map(Err).collect();
    if outcomes.is_empty() {
        outcomes.push(names.map(|names| format!("{0} of {0} are intact.", names.len())));
    }
    outcomes.into_iter().map(|outcome| Finding::of("rooms", Verdict::Broken, outcome)).collect()
}
