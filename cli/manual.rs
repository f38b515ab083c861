//! All that is made from the definitions of the commands: the overview in `--help`, shell
//! completions, man pages and the command reference.

use std::fmt::Write;
use std::path::PathBuf;

use clap::Subcommand;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap_complete::Shell;
use substrate_kernel::Problem;

use crate::output::{self, Outcome};

/// The commands as `help --all` and the reference list them.
const GROUPS: [(&str, &str); 10] = [
    ("Start", "ask attempt demo tui new init doctor"),
    ("Take part", "wait say pass vote amend hand"),
    (
        "Moderate",
        "pause resume redirect retry skip seat blind poll council decide budget summarize end",
    ),
    ("Steer an agent", "steer requests allow refuse reply"),
    ("Read", "rooms status read attachment search decisions export"),
    ("Keep the record", "verify repair fork diff room prune"),
    ("Bring others in", "agent attend mcp serve invite changes revert adopt commit"),
    ("Runs", "run runs send replay inspect topology"),
    ("Tools", "host worker"),
    ("Shell", "completions"),
];

/// What a newcomer needs. `--help` shows only these.
const FIRST_GROUPS: [(&str, &str); 3] = [
    ("Get an answer or a patch", "ask attempt"),
    ("Hold a meeting", "demo tui new say wait read rooms"),
    ("Set up", "agent invite doctor"),
];

const OPENING: &str = "\
Ask several agents and models at once, and get one answer:
  git diff | substrate ask \"Safe to ship?\" --with claude,codex,openai/MODEL";

const MORE: &str = "\
More:
  substrate              open the latest room, or make the first
  substrate help ask     all about one command
  substrate help --all   every command";

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print a shell's completion script
    #[command(after_help = "Examples:
  substrate completions bash > ~/.local/share/bash-completion/completions/substrate
  substrate completions fish > ~/.config/fish/completions/substrate.fish")]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: Shell,
    },
    /// Write a man page for each command into a folder
    #[command(hide = true)]
    ManPages { into: PathBuf },
    /// Print the generated part of the manual's page of commands
    #[command(hide = true)]
    Reference,
}

impl Command {
    pub fn run(self, root: clap::Command) -> Outcome {
        let mut root = built(root);
        match self {
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut root, "substrate", &mut script);
                output::line(String::from_utf8_lossy(&script).trim_end())
            }
            Self::ManPages { into } => clap_mangen::generate_to(root, &into).map_err(|error| {
                let message = format!("Could not write in {}: {error}.", into.display());
                Problem::failed("io", message, "Name a folder that exists.")
            }),
            Self::Reference => output::line(reference(&root).trim_end()),
        }
    }
}

fn built(root: clap::Command) -> clap::Command {
    let mut root = root.disable_help_subcommand(true);
    root.build();
    root
}

fn groups<'a>(
    root: &'a clap::Command,
    table: &'static [(&str, &str)],
) -> impl Iterator<Item = (&'static str, Vec<&'a clap::Command>)> {
    let members =
        |names: &str| names.split(' ').filter_map(|name| root.find_subcommand(name)).collect();
    table.iter().map(move |(title, names)| (*title, members(names)))
}

/// clap lists commands in one block. The groups are laid out only once help has been asked for, so
/// that no other command pays for them.
pub fn with_grouped_help(error: clap::Error, root: clap::Command) -> clap::Error {
    let typed: Vec<_> = std::env::args_os().skip(1).collect();
    let wants_all = matches!(&typed[..], [help, all]
        if ["help", "--help", "-h"].iter().any(|it| help == it) && all == "--all");
    if error.kind() != ErrorKind::DisplayHelp && !wants_all {
        return error;
    }
    let (heading, name) = (root.get_styles().get_header(), root.get_styles().get_literal());
    let mut template = format!("{OPENING}\n\n{{about}}\n\n{{usage-heading}} {{usage}}\n\n");
    for (title, commands) in groups(&root, if wants_all { &GROUPS } else { &FIRST_GROUPS }) {
        let _ = writeln!(template, "{heading}{title}:{heading:#}");
        for command in commands {
            let about = command.get_about().unwrap_or_default();
            let _ = writeln!(template, "  {name}{:12}{name:#}{about}", command.get_name());
        }
        template.push('\n');
    }
    let _ = write!(template, "{heading}Options:{heading:#}\n{{options}}\n\n{MORE}\n");
    let root = root.help_template(template);
    match wants_all {
        true => root.try_get_matches_from(["substrate", "--help"]).err(),
        false => root.try_get_matches().err(),
    }
    .unwrap_or(error)
}

/// Points from a command that does not exist to the one that was probably meant.
pub fn with_meant_command(mut error: clap::Error, root: fn() -> clap::Command) -> clap::Error {
    let Some(ContextValue::String(typed)) = error.get(ContextKind::InvalidSubcommand) else {
        return error;
    };
    let meant: Vec<_> = if typed.contains(' ') {
        vec!["`substrate ask \"QUESTION\"`".into()]
    } else if typed == "list" && std::env::args_os().any(|word| word == "room") {
        vec!["`substrate rooms`".into()]
    } else {
        let root = built(root());
        let inner = root.get_subcommands().filter_map(|outer| outer.find_subcommand(typed));
        inner.filter_map(|it| Some(format!("`{}`", it.get_bin_name()?))).collect()
    };
    if !meant.is_empty() {
        let tip = format!("did you mean {}?", meant.join(" or "));
        error.remove(ContextKind::SuggestedSubcommand);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

/// One line for each command. What its arguments mean is in its help and its man page.
fn reference(root: &clap::Command) -> String {
    let mut page = String::new();
    for (title, commands) in groups(root, &GROUPS) {
        let _ = write!(page, "\n## {title}\n\n| Command | Does | Options |\n|---|---|---|\n");
        commands.into_iter().for_each(|command| describe(command, &mut page));
    }
    page
}

fn describe(command: &clap::Command, page: &mut String) {
    if !command.is_subcommand_required_set() {
        let name = command.get_bin_name().unwrap_or_default().trim_start_matches("substrate ");
        let shown = || command.get_arguments().filter(|it| !it.is_hide_set());
        let operands: String =
            shown().filter(|it| it.is_positional()).map(|it| format!(" {it}")).collect();
        let about = command.get_about().unwrap_or_default();
        let options: Vec<_> = shown()
            .filter(|it| !it.is_global_set() && it.get_id() != "help")
            .filter_map(|it| Some(format!("`--{}`", it.get_long()?)))
            .collect();
        let _ = writeln!(page, "| `{name}{operands}` | {about} | {} |", options.join(" "));
    }
    command
        .get_subcommands()
        .filter(|inner| !inner.is_hide_set())
        .for_each(|inner| describe(inner, page));
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::Cli;

    #[test]
    fn every_command_is_in_one_group() {
        let root = built(Cli::command());
        let mut shown: Vec<_> = root
            .get_subcommands()
            .filter(|command| !command.is_hide_set())
            .map(|command| command.get_name())
            .collect();
        let mut grouped: Vec<_> = GROUPS.iter().flat_map(|(_, names)| names.split(' ')).collect();
        shown.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(shown, grouped);
    }

    #[test]
    fn every_command_has_an_example_and_keeps_its_own_summary() {
        for (unbuilt, command) in
            Cli::command().get_subcommands().zip(built(Cli::command()).get_subcommands())
        {
            let name = command.get_name();
            assert_eq!(unbuilt.get_about(), command.get_about(), "{name}");
            assert!(command.is_hide_set() || has_example(command), "{name}");
        }
    }

    #[test]
    fn every_argument_has_help() {
        let mut commands = vec![built(Cli::command())];
        while let Some(command) = commands.pop() {
            for argument in command.get_arguments() {
                assert!(argument.get_help().is_some(), "{} {argument}", command.get_name());
            }
            commands.extend(command.get_subcommands().filter(|it| !it.is_hide_set()).cloned());
        }
    }

    fn has_example(command: &clap::Command) -> bool {
        let help = command.get_after_help().unwrap_or_default().to_string();
        let mut inner = command.get_subcommands().filter(|inner| !inner.is_hide_set());
        help.contains(command.get_bin_name().unwrap())
            || command.has_subcommands() && inner.all(has_example)
    }
}
