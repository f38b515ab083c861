//! From the names in `--with` to a lineup's seats, and from a seat to its agent.

use substrate_kernel::Problem;
use substrate_text::did_you_mean;
use substrate_turns::{Name, Space, Status, parse_name};

use super::lineup::{Away, Lineup, Source};
use super::{Agent, Definition, Meant};
use crate::models::ModelName;
use crate::{Error, Preset};

/// They all run at once, and are all paid for.
const MAX_LINEUP: usize = 64;
/// Leaves room in a name for a sample's number.
const LONGEST_STEM: usize = 56;

/// What goes with the names.
#[derive(Clone, Debug, Default)]
pub struct Choosing {
    /// How many seats each name gets. Zero counts as one.
    pub samples: usize,
    /// For those given as `PROVIDER/MODEL`.
    pub base_url: Option<String>,
    pub key_env: Option<String>,
    pub timeout: Option<String>,
    pub away: Option<Away>,
}

impl Lineup {
    /// Each of `typed` is a defined agent, a preset or `PROVIDER/MODEL`. `space` will hold the room.
    pub fn choose(space: &Space, typed: &[String], how: &Choosing) -> Result<Self, Problem> {
        let typed: Vec<_> = typed.iter().map(|it| it.trim()).filter(|it| !it.is_empty()).collect();
        let count = typed.len().saturating_mul(how.samples.max(1));
        if count == 0 {
            let hint = "Name agents, presets or models, as in `--with claude,codex,openai/MODEL`.";
            return Err(Problem::usage("no_agent", "Nobody is named.", hint));
        }
        if count > MAX_LINEUP {
            let message = format!("That makes {count} seats, and the limit is {MAX_LINEUP}.");
            return Err(Problem::usage("too_large", message, "Name fewer, or take fewer samples."));
        }
        let mut lineup = Self { away: how.away.clone(), ..Self::default() };
        lineup.limit_time(how.timeout.as_deref())?;
        for typed in typed {
            let (stem, source) = lineup.resolve(space, typed, how)?;
            for _ in 0..how.samples.max(1) {
                lineup.seat(&stem, source.clone(), how.samples > 1, &[])?;
            }
        }
        Ok(lineup)
    }

    /// The defined agents that are ready to be chosen.
    pub fn candidates(space: &Space, away: Option<Away>) -> Result<Vec<Agent>, Problem> {
        let space = Self { away, ..Self::default() }.defining_space(space)?;
        let names = Meant::names(&space)?.into_iter();
        let approved = names.flat_map(|name| Meant::by(&space, &name)?.agent.if_approved());
        Ok(approved.filter(|agent| agent.check_presence().is_ok()).collect())
    }

    /// The seat that `typed` means: one that is here, or else a new one.
    pub fn find_or_add(
        &mut self,
        space: &Space,
        typed: &str,
        how: &Choosing,
    ) -> Result<Name, Problem> {
        if let Some(seat) =
            self.seats().into_iter().find(|seat| typed.parse().ok().as_ref() == Some(seat))
        {
            return Ok(seat);
        }
        let (stem, source) = self.resolve(space, typed.trim(), how)?;
        match self.seats.iter().find(|(_, known)| known.is_same(&source)) {
            Some((seat, _)) => Ok(seat.clone()),
            None => self.seat(&stem, source, false, &[]),
        }
    }

    /// Who `typed` means in a retry: one of the room's participants, or else an agent that can run
    /// now, which the room's lineup then has. Also gives what the person should know.
    pub fn stand_in(
        space: &Space,
        room: &Status,
        typed: &str,
        how: &Choosing,
    ) -> Result<(Name, Vec<String>), Problem> {
        if let Some(seat) = typed.parse().ok().and_then(|name: Name| room.participant(&name)) {
            return Ok((seat.clone(), Vec::new()));
        }
        let mut lineup = Self::of_room(space, &room.room)?;
        let seat = match typed.parse().ok().filter(|name| lineup.has(name)) {
            Some(seat) => seat,
            None => lineup.add_beside(space, room, typed.trim(), how)?,
        };
        lineup.agent(space, &seat)?.check_presence()?;
        lineup.save(space, &room.room)?;
        Ok((seat, lineup.notes))
    }

    /// A model takes no name that a participant or an agent has, or it would get their turns too.
    fn add_beside(
        &mut self,
        space: &Space,
        room: &Status,
        typed: &str,
        how: &Choosing,
    ) -> Result<Name, Problem> {
        let (stem, source) = self.resolve(space, typed, how)?;
        let has_server = |known: &Source| match known {
            Source::Typed(it) if how.base_url.is_some() || how.key_env.is_some() => {
                (&it.base_url, &it.key_env) == (&how.base_url, &how.key_env)
            }
            _ => true,
        };
        let is_meant = |known: &Source| known.is_same(&source) && has_server(known);
        if let Some((seat, _)) = self.seats.iter().find(|(_, known)| is_meant(known)) {
            return Ok(seat.clone());
        }
        let mut taken: Vec<_> = room.participants().cloned().collect();
        if matches!(source, Source::Typed(_)) {
            taken.extend(Meant::names(&self.defining_space(space)?)?);
        }
        self.seat(&stem, source, false, &taken)
    }

    /// The agent behind one of its seats, under that seat's name. It may run.
    pub fn agent(&self, space: &Space, seat: &Name) -> Result<Agent, Problem> {
        let source = self.seats.iter().find(|(known, _)| known == seat).map(|(_, source)| source);
        let mut agent = match source {
            Some(Source::Defined(name)) => {
                Meant::by(&self.defining_space(space)?, name)?.agent.if_approved()?
            }
            Some(Source::Typed(it)) => Agent::new(space, seat.clone(), *it.clone())?,
            None => return Err(Error::NoAgent { name: seat.clone(), known: self.seats() }.into()),
        };
        agent.is_typed = matches!(source, Some(Source::Typed(_)));
        if self.timeout.is_some() {
            let timeout = self.timeout.clone();
            agent.time_limit = Definition { timeout, ..Definition::default() }.time_limit()?;
        }
        Ok(match &self.away {
            Some(Away::Project(folder)) => agent.seated(seat, &space.working_in(folder)),
            _ => agent.seated(seat, space),
        })
    }

    /// Where its names are defined.
    pub(super) fn defining_space(&self, space: &Space) -> Result<Space, Problem> {
        Ok(self.project_space()?.unwrap_or_else(|| space.clone()))
    }

    /// Also gives the start of its seat's name.
    fn resolve(
        &mut self,
        space: &Space,
        typed: &str,
        how: &Choosing,
    ) -> Result<(String, Source), Problem> {
        if typed.contains('/') && !typed.contains("://") {
            let model: ModelName = typed.parse().map_err(Error::from)?;
            let Choosing { base_url, key_env, .. } = how.clone();
            let name = Some(model.to_string());
            let definition = Definition { model: name, base_url, key_env, ..Definition::default() };
            definition.kind()?;
            return Ok((stem_of(&model), Source::Typed(definition.into())));
        }
        let space = self.defining_space(space)?;
        let known = Meant::names(&space)?;
        let preset = Preset::ALL.into_iter().find(|it| it.program().eq_ignore_ascii_case(typed));
        let name = parse_name(typed).ok().filter(|name| known.contains(name));
        let defined = name.map(|name| {
            let Meant { agent, note } = Meant::by(&space, &name)?;
            self.notes.extend(note);
            agent.if_approved()
        });
        match (defined, preset) {
            (Some(Ok(agent)), _) => Ok((agent.name.to_string(), Source::Defined(agent.name))),
            (Some(Err(problem)), None) => Err(problem),
            (unapproved, Some(preset)) => {
                self.notes.extend(unapproved.map(|_| {
                    format!("The agent `{typed}` is not approved, so {preset} is used as it is.")
                }));
                let definition = Definition { preset: Some(preset), ..Definition::default() };
                Ok((preset.program().into(), Source::Typed(definition.into())))
            }
            (None, None) => Err(unknown(typed, &known)),
        }
    }

    fn seat(
        &mut self,
        stem: &str,
        source: Source,
        is_numbered: bool,
        taken: &[Name],
    ) -> Result<Name, Problem> {
        let short: String = stem.chars().take(LONGEST_STEM).collect();
        let numbered =
            (if is_numbered { 1 } else { 2 }..).map(|number| format!("{short}-{number}"));
        let mut names = (!is_numbered).then(|| stem.to_owned()).into_iter().chain(numbered);
        let is_taken = |name: &Name| self.has(name) || taken.contains(name);
        let is_free = |name: &Result<Name, _>| !name.as_ref().is_ok_and(is_taken);
        let seat = names.by_ref().map(|name| parse_name(&name)).find(is_free);
        let seat = seat.expect("the numbers never end")?;
        self.seats.push((seat.clone(), source));
        Ok(seat)
    }
}

impl Source {
    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Defined(a), Self::Defined(b)) => a == b,
            (Self::Typed(a), Self::Typed(b)) => (&a.model, a.preset) == (&b.model, b.preset),
            _ => false,
        }
    }
}

/// The name that `PROVIDER/MODEL` goes by, unless it is given another.
pub fn name_of_model(typed: &str) -> Result<Name, Problem> {
    parse_name(&stem_of(&typed.parse().map_err(Error::from)?))
}

/// `openrouter/meta/llama3:8b` sits as `llama3-8b`.
fn stem_of(name: &ModelName) -> String {
    let last = name.model.rsplit('/').next().unwrap_or_default().trim_end_matches(":latest");
    let plain = |c: char| if c.is_ascii_alphanumeric() || "._".contains(c) { c } else { '-' };
    let stem: String = last.chars().map(plain).take(LONGEST_STEM).collect();
    let stem = stem.trim_matches(['-', '.']);
    let is_usable = stem.parse().is_ok_and(|name: Name| !name.is_system());
    if is_usable { stem } else { name.provider.name }.into()
}

fn unknown(typed: &str, defined: &[Name]) -> Problem {
    if typed.contains("://") {
        let hint = "Name the model as PROVIDER/MODEL, and its server with `--base-url`.";
        return Problem::usage("no_agent", "A URL is not an agent.", hint);
    }
    let presets = Preset::ALL.map(Preset::program);
    let known: Vec<_> = defined.iter().map(Name::as_str).chain(presets).collect();
    let model = crate::models::maker(typed).map(|maker| {
        let is_a_model = typed.contains(|c: char| c == '-' || c.is_ascii_digit());
        format!("Did you mean `{maker}/{}`? ", if is_a_model { typed } else { "MODEL" })
    });
    let near = model.unwrap_or_else(|| did_you_mean(typed, known.iter().copied()));
    let hint = format!("{near}Name one of {}, or a model as PROVIDER/MODEL.", known.join(", "));
    Problem::usage("no_agent", format!("There is no agent or preset `{typed}`."), hint)
}
