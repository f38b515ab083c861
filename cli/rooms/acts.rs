//! A command for each row of the table of acts.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, Subcommand};
use serde_json::{Map, Value};
use substrate_kernel::Problem;
use substrate_turns::parameter::{Parameter, Shape};
use substrate_turns::{ACTS, Act, ActSpec, parse_name};

use super::input;
use super::place::Place;
use crate::context::Context;
use crate::output::Outcome;

/// These do more than send their act, so they have commands of their own, which take their help
/// from [`row`].
const OWN_COMMAND: [&str; 6] = ["say", "budget", "revert", "attempt", "adopt", "retry"];
/// The acts named `seat_*` are under `substrate seat`.
const SEAT: &str = "seat";

/// An act as it was typed.
pub struct Typed {
    act: &'static ActSpec,
    pub place: Place,
    matches: ArgMatches,
}

impl Typed {
    pub fn new(name: &str, matches: &ArgMatches) -> Result<Self, clap::Error> {
        let place = Place::from_arg_matches(matches)?;
        Ok(Self { act: row(name), place, matches: matches.clone() })
    }

    pub fn arguments(&self) -> Result<Map<String, Value>, Problem> {
        let mut arguments = Map::new();
        for parameter in self.act.parameters {
            let Some(words) = self.matches.get_many::<String>(parameter.name) else { continue };
            let mut words: Vec<_> = words.cloned().collect();
            let typed = match parameter.shape {
                Shape::Texts | Shape::Numbers => words.into(),
                Shape::Text if parameter.position.is_some() => {
                    input::argument(words.remove(0))?.into()
                }
                _ => words.remove(0).into(),
            };
            arguments.insert(parameter.name.into(), parameter.read(typed)?);
        }
        Ok(arguments)
    }

    pub fn run(&self, context: &Context) -> Outcome {
        let (act, room) = (self.act.request(self.arguments()?)?.act, &self.place.room);
        self.place.act(context, act.clone())?;
        if let Act::SeatAdd { name } = act
            && !substrate_gateway::is_invite(room)
        {
            crate::agents::seat_own(&context.space_of(room)?, &parse_name(room)?, &[name]);
        }
        Ok(())
    }
}

pub fn row(name: &str) -> &'static ActSpec {
    ActSpec::named(name).expect("the command is an act's")
}

fn rows() -> impl Iterator<Item = &'static ActSpec> {
    ACTS.iter().filter(|act| !OWN_COMMAND.contains(&act.name))
}

fn described(command: Command, name: &str) -> Command {
    command.about(row(name).about).after_help(row(name).help)
}

pub fn with_arguments(command: Command, name: &str) -> Command {
    let parameters = row(name).parameters;
    let has_text = parameters.iter().any(|it| matches!(it.shape, Shape::Text));
    let command = Place::augment_args(command).args(parameters.iter().map(argument));
    command.mut_args(|it| if it.get_id() == "allow_secret" { it.hide(!has_text) } else { it })
}

fn argument(parameter: &'static Parameter) -> Arg {
    let plain = Arg::new(parameter.name)
        .help(parameter.about.trim_end_matches('.'))
        .required(parameter.required);
    // As clap's errors, so that they come with the command's usage.
    let checked = plain.clone().value_parser(|typed: &str| {
        parameter.read(typed.into()).map(|_| typed.to_owned()).map_err(|problem| problem.message)
    });
    let list = |argument: Arg| argument.value_delimiter(',').action(ArgAction::Append);
    let argument = match parameter.shape {
        Shape::Text => plain.value_name("T").allow_hyphen_values(true),
        Shape::Name => plain.value_name("NAME"),
        Shape::Number | Shape::Count => checked.value_name("N"),
        Shape::Dollars => checked.value_name("AMOUNT").allow_negative_numbers(true),
        Shape::Seconds | Shape::Duration => plain.value_name("D"),
        Shape::Flag => plain.action(ArgAction::Set).num_args(0).default_missing_value("true"),
        Shape::Texts => list(plain).value_name("A,B"),
        Shape::Numbers => list(checked).value_name("SEQ,SEQ"),
        Shape::Choice(choices) => plain.value_parser(choices()).ignore_case(true),
    };
    match parameter.position {
        Some(name) => argument.value_name(name),
        None => argument.long(parameter.name),
    }
}

impl Subcommand for Typed {
    fn augment_subcommands(root: Command) -> Command {
        // Arguments are made only for the command that was typed, which keeps start-up short.
        let commands = rows().filter(|act| !act.name.contains('_')).map(|act| {
            described(Command::new(act.name), act.name).defer(|command| {
                let name = row(command.get_name()).name;
                with_arguments(command, name)
            })
        });
        let seat = Command::new(SEAT).about("Add or remove a seat").defer(|seat| {
            let inner = rows().filter_map(|act| {
                let command = Command::new(act.name.strip_prefix("seat_")?);
                Some(with_arguments(described(command, act.name), act.name))
            });
            seat.subcommands(inner).subcommand_required(true).arg_required_else_help(true)
        });
        root.subcommands(commands).subcommand(seat)
    }

    fn augment_subcommands_for_update(root: Command) -> Command {
        Self::augment_subcommands(root)
    }

    fn has_subcommand(name: &str) -> bool {
        name == SEAT || rows().any(|act| act.name == name)
    }
}

impl FromArgMatches for Typed {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let (name, matches) = matches.subcommand().expect("`has_subcommand` chose this family");
        match matches.subcommand() {
            Some((inner, matches)) => Self::new(&format!("{name}_{inner}"), matches),
            None => Self::new(name, matches),
        }
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|typed| *self = typed)
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_act_has_a_command_with_its_help() {
        let mut root = crate::Cli::command();
        root.build();
        for act in ACTS {
            let command =
                act.name.split('_').try_fold(&root, |outer, word| outer.find_subcommand(word));
            let about = command.and_then(Command::get_about).map(ToString::to_string);
            assert_eq!(about.as_deref(), Some(act.about), "{}", act.name);
        }
    }
}
