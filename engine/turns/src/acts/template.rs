//! Templates: seats, roles, order, opening and planned rounds for a new room.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::IntoDeserializer;
use substrate_kernel::Problem;
use substrate_rooms::Name;
use substrate_text::{did_you_mean, yaml};

use crate::acts::input::{at_most, clean_body, line, poll_options, present};
use crate::{CouncilStep, Order, Role, Stage};

const BUNDLED: [(&str, &str); 4] = [
    ("council", include_str!("../../templates/council.yaml")),
    ("review", include_str!("../../templates/review.yaml")),
    ("debate", include_str!("../../templates/debate.yaml")),
    ("ask", include_str!("../../templates/ask.yaml")),
];
const MAX_STEPS: usize = 20;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Template {
    /// One line, for whoever chooses among templates.
    pub about: String,
    pub topic: String,
    pub seats: Vec<Name>,
    pub(crate) roles: HashMap<Name, String>,
    #[serde(deserialize_with = "in_any_case")]
    pub order: Option<Order>,
    pub rounds: Option<u32>,
    /// It goes before the brief.
    pub opening: String,
    steps: Vec<Step>,
}

/// One planned round.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Step {
    prompt: String,
    blind: bool,
    options: Vec<String>,
    /// A poll whose options are the seats that have answered.
    vote_for_seat: bool,
    #[serde(deserialize_with = "in_any_case")]
    council: Option<CouncilStep>,
    /// Who judges.
    by: Option<Name>,
}

fn in_any_case<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(
    typed: D,
) -> Result<Option<T>, D::Error> {
    let read = |word: String| T::deserialize(word.to_lowercase().into_deserializer());
    Option::deserialize(typed)?.map(read).transpose()
}

impl Template {
    pub fn bundled_names() -> impl Iterator<Item = &'static str> {
        BUNDLED.iter().map(|(name, _)| *name)
    }

    pub fn load(name_or_file: &str) -> Result<Self, Problem> {
        let wrong = |cause: String, hint: String| {
            Problem::usage(
                "bad_template",
                format!("The template `{name_or_file}` cannot be used: {cause}."),
                hint,
            )
        };
        let bundled = BUNDLED.iter().find(|(name, _)| name.eq_ignore_ascii_case(name_or_file));
        let text = match bundled {
            Some((_, text)) => text.to_string(),
            None => substrate_text::read_file(Path::new(name_or_file), yaml::MAX_BYTES).map_err(
                |error| {
                    if !error.is_not_found() {
                        return wrong(error.to_string(), error.hint().into());
                    }
                    let guess = did_you_mean(name_or_file, Self::bundled_names());
                    wrong(
                        "there is no such template or file".into(),
                        guess + "Name council, review, debate, ask or a YAML file.",
                    )
                },
            )?,
        };
        let hint = || {
            "A template has seats, roles, order, rounds, opening and steps; see docs/moderation.md."
                .into()
        };
        let template: Self = yaml::parse(&text).map_err(|error| wrong(error.message, hint()))?;
        match template.roles.keys().find(|seat| !template.seats.contains(seat)) {
            Some(stranger) => {
                Err(wrong(format!("`{stranger}` has a role but is not among its seats"), hint()))
            }
            None => Ok(template),
        }
    }

    /// A seat that the template names keeps its role. The roles left over go to the others, in order.
    pub(crate) fn roles_for(&self, seats: &[Name]) -> Result<Vec<Role>, Problem> {
        let mut spare = self.seats.iter().filter(|seat| !seats.contains(seat));
        let mut roles = Vec::new();
        for seat in seats {
            let part = if self.seats.contains(seat) { Some(seat) } else { spare.next() };
            if let Some(role) = part.and_then(|part| self.roles.get(part)) {
                roles.push(Role {
                    seat: seat.clone(),
                    role: present("role", clean_body(role.trim().into())?)?,
                });
            }
        }
        let bytes = roles.iter().map(|role| role.role.len()).sum();
        at_most("The roles together have", bytes, 128 << 10, "bytes")?;
        Ok(roles)
    }

    pub(crate) fn plan_for(&self, seats: &[Name]) -> Result<Vec<Stage>, Problem> {
        at_most("The template has", self.steps.len(), MAX_STEPS, "steps")?;
        if seats.len() == 1 && self.steps.iter().any(|step| step.vote_for_seat) {
            let message = "The template has a vote among the seats, so it needs at least two.";
            return Err(Problem::usage("bad_template", message, "Name more seats."));
        }
        self.check_councils(seats)?;
        let stage = |step: &Step| {
            if let Some(council) = step.council {
                let prompt = Some(&step.prompt).filter(|prompt| !prompt.trim().is_empty());
                let prompt = prompt.map(|it| line("step's prompt", it)).transpose()?;
                let stage = Stage::of_council(council, Vec::from_iter(step.by.clone()));
                return Ok(Stage { prompt: prompt.unwrap_or_default(), ..stage });
            }
            let is_fixed_poll = !step.vote_for_seat && !step.options.is_empty();
            Ok(Stage {
                prompt: line("step's prompt", &step.prompt)?,
                blind: step.blind || step.vote_for_seat || is_fixed_poll,
                options: if is_fixed_poll { poll_options(&step.options)? } else { Vec::new() },
                vote_for_seat: step.vote_for_seat,
                ..Stage::default()
            })
        };
        self.steps.iter().map(stage).collect()
    }

    fn check_councils(&self, seats: &[Name]) -> Result<(), Problem> {
        use CouncilStep::{Answer, Judge, Revise};
        let mut before = None;
        for (number, step) in (1..).zip(&self.steps) {
            let cause = match (std::mem::replace(&mut before, step.council), step.council) {
                (None | Some(Judge), Some(Revise | Judge)) => "has no answers to read",
                (_, Some(_)) if step.vote_for_seat || !step.options.is_empty() => "is a poll too",
                _ if step.by.is_some() && step.council != Some(Judge) => {
                    "has `by`, but is no judge's"
                }
                _ if step.by.as_ref().is_some_and(|by| !seats.contains(by)) => {
                    "names a judge that has no seat"
                }
                (_, None | Some(Answer | Revise | Judge)) => continue,
            };
            let hint = "A council's steps are `answer`, any `revise`, and `judge`, in that order.";
            let message = format!("Step {number} of the template {cause}.");
            return Err(Problem::usage("bad_template", message, hint));
        }
        Ok(())
    }
}
