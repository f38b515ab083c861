//! The `substrate` binary: parses the arguments, hands them to a command family, and picks the
//! exit status.

mod agents;
mod ask;
mod attempt;
mod confirm;
mod context;
mod disk;
mod doctor;
mod log;
mod manual;
mod mcp;
mod output;
mod progress;
mod rooms;
mod runs;
mod serve;
mod served_project;
mod table;
mod tools;
mod tui;
mod tui_host;
mod values;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::context::Context;
use crate::output::Outcome;

/// A meeting room in the terminal for people, AI agents and scripts.
#[derive(Parser)]
#[command(name = "substrate", version, max_term_width = 100)]
struct Cli {
    #[command(flatten)]
    context: Context,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Ask(ask::Command),
    #[command(flatten)]
    Attempt(attempt::Command),
    #[command(flatten)]
    Tui(tui::Command),
    #[command(flatten)]
    Rooms(rooms::Command),
    #[command(flatten)]
    Runs(runs::Command),
    #[command(flatten)]
    Agents(agents::Command),
    #[command(flatten)]
    Mcp(mcp::Command),
    #[command(flatten)]
    Serve(serve::Command),
    #[command(flatten)]
    Tools(tools::Command),
    #[command(flatten)]
    Doctor(doctor::Command),
    #[command(flatten)]
    Disk(disk::Command),
    #[command(flatten)]
    Manual(manual::Command),
}

fn main() -> ExitCode {
    // With a handler in place, a limit on file size is an error to report instead of a sudden death.
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Default::default());
    let _log = log::start();
    substrate_turns::use_state_folder();
    substrate_turns::use_hooks(substrate_turns::Hooks {
        check_prices: substrate_agents::check_prices,
        require_check: substrate_agents::require_check,
        files_hash: substrate_agents::files_hash,
    });
    let Cli { context, command } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => {
            let error = manual::with_meant_command(error, Cli::command);
            return output::report_usage(&manual::with_grouped_help(error, Cli::command()));
        }
    };
    output::report(run(&context, command), context.json)
}

fn run(context: &Context, command: Option<Command>) -> Outcome {
    match command {
        None => tui::Command::BARE.run(context),
        Some(Command::Attempt(command)) => command.run(context),
        Some(Command::Ask(command)) => command.run(context),
        Some(Command::Tui(command)) => command.run(context),
        Some(Command::Rooms(command)) => command.run(context),
        Some(Command::Agents(command)) => command.run(context),
        Some(Command::Runs(command)) => command.run(context),
        Some(Command::Mcp(command)) => command.run(context),
        Some(Command::Serve(command)) => command.run(context),
        Some(Command::Tools(command)) => command.run(context),
        Some(Command::Doctor(command)) => command.run(context),
        Some(Command::Disk(command)) => command.run(context),
        Some(Command::Manual(command)) => command.run(Cli::command()),
    }
}
