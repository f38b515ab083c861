//! Who is asked: those that are named, those of the last question, the saved default, or those
//! that are found on this machine.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use substrate_agents::{Agent, Choosing, Lineup, discover};
use substrate_kernel::Problem;
use substrate_text::{escape_line, yaml};
use substrate_turns::{Details, Name, Seat};

use super::home::Home;
use super::report;
use crate::confirm;
use crate::output::{self, Outcome};

/// More would make a first question slow or dear, when nobody has chosen them.
const MOST_OFFERED: usize = 3;

// It is also the file of the saved default. A doc comment here would replace the command's help.
#[serde_with::apply(Option => #[serde(skip_serializing_if = "Option::is_none")])]
#[derive(clap::Args, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Naming {
    /// Who is asked: agents, the presets claude, codex and gemini, or models as PROVIDER/MODEL
    /// [default: those that you saved]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    with: Vec<String>,
    /// Ask each of them so many times
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    samples: Option<u16>,
    /// Who decides if there is no majority; it need not be one of them [default: the first]
    #[arg(long, value_name = "NAME")]
    judge: Option<String>,
    /// The longest that each answer may take [default: 10m, or an agent's own]
    #[arg(long, value_name = "D")]
    timeout: Option<String>,
    /// Another server for the models that are given as PROVIDER/MODEL
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The variable that holds their key; needed for a key to go to --base-url
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
    /// Save --with, and the options above, as your default
    #[arg(long, requires = "with")]
    #[serde(skip)]
    save: bool,
}

pub struct Panel {
    pub lineup: Lineup,
    /// All of the lineup, but for a judge from outside.
    pub asked: Vec<Name>,
    pub judge: Option<Name>,
}

impl Naming {
    pub fn saves(&self) -> bool {
        self.save
    }

    pub fn is_given(&self) -> bool {
        let texts = [&self.judge, &self.timeout, &self.base_url, &self.key_env];
        !self.with.is_empty() || self.samples.is_some() || texts.iter().any(|it| it.is_some())
    }

    /// `room` is the one that is followed up in.
    pub fn panel(&self, home: &Home, room: Option<&Name>) -> Result<Panel, Problem> {
        let panel = match room {
            _ if !self.with.is_empty() => self.choose(home)?,
            Some(room) => self.as_before(home, room)?,
            None => match saved()? {
                Some(saved) => self.over(saved).choose(home)?,
                None => self.offer(home)?,
            },
        };
        if self.save {
            self.write()?;
        }
        Ok(panel)
    }

    fn choosing(&self, home: &Home) -> Choosing {
        let Self { base_url, key_env, timeout, .. } = self.clone();
        let samples = self.samples.unwrap_or(1).into();
        Choosing { samples, base_url, key_env, timeout, away: home.away() }
    }

    fn choose(&self, home: &Home) -> Result<Panel, Problem> {
        let lineup = Lineup::choose(&home.space, &self.with, &self.choosing(home))?;
        self.with_judge(home, Panel { asked: lineup.seats(), lineup, judge: None })
    }

    fn with_judge(&self, home: &Home, mut panel: Panel) -> Result<Panel, Problem> {
        if let Some(judge) = &self.judge {
            panel.judge =
                Some(panel.lineup.find_or_add(&home.space, judge, &self.choosing(home))?);
        }
        Ok(panel)
    }

    /// The seats and the judge of the room's last council.
    fn as_before(&self, home: &Home, room: &Name) -> Result<Panel, Problem> {
        if self.samples.is_some() {
            let hint = "Add `--with`, or leave it out to ask the same seats again.";
            return Err(Problem::usage("usage", "`--samples` needs names to go with.", hint));
        }
        let (mut lineup, seat) =
            (Lineup::of_room(&home.space, room)?, home.space.seat(room, None)?);
        lineup.limit_time(self.timeout.as_deref())?;
        let status = seat.status()?;
        let under_way = status.stage.as_ref().and_then(|stage| stage.question);
        let question = under_way.or(status.council_result.as_ref().map(|result| result.question));
        let question = question.map(|seq| seat.entry(seq)).transpose()?.flatten();
        let (seats, mut judge) = match question.map(|entry| entry.details) {
            Some(Details::Council { seats, judge, .. }) => (seats, judge),
            _ => (Vec::new(), None),
        };
        let is_seated = |seat: &Name| lineup.has(seat) && status.seats.contains(seat);
        let mut asked = if seats.is_empty() { status.seats.clone() } else { seats };
        asked.retain(is_seated);
        judge.take_if(|judge| !is_seated(judge));
        if asked.is_empty() {
            let message = format!("On this machine, you have named nobody for {room}.");
            return Err(Problem::usage("no_agent", message, "Add `--with`."));
        }
        self.with_judge(home, Panel { lineup, asked, judge })
    }

    /// What was typed wins.
    fn over(&self, saved: Self) -> Self {
        let Self { samples, judge, timeout, base_url, key_env, save, .. } = self.clone();
        // A saved key goes only to the server that it was saved with.
        let saved_key = saved.key_env.filter(|_| base_url.is_none());
        Self {
            with: saved.with,
            samples: samples.or(saved.samples),
            judge: judge.or(saved.judge),
            timeout: timeout.or(saved.timeout),
            base_url: base_url.or(saved.base_url),
            key_env: key_env.or(saved_key),
            save,
        }
    }

    /// Nothing is sent to anyone whom the person has not named or agreed to.
    fn offer(&self, home: &Home) -> Result<Panel, Problem> {
        let found = found(home)?;
        if found.is_empty() {
            let hint = "Name a model, as in `--with openai/MODEL` or `--with ollama/MODEL`, or \
                        install Claude Code, Codex or Gemini CLI.";
            return Err(Problem::usage("no_agent", "Nobody was named, or found here.", hint));
        }
        let names: Vec<_> = found.iter().map(|(name, _)| name.as_str()).collect();
        let first = names[..names.len().min(MOST_OFFERED)].join(",");
        let list: String =
            found.iter().map(|(name, about)| format!("\n  {name}: {about}")).collect();
        let question = format!("Found on this machine:{list}\nWho should answer? [{first}]");
        let Some(typed) = confirm::line_from_terminal(&question) else {
            let message = format!("Nobody was named. Found on this machine: {}.", names.join(", "));
            let hint = format!("Add `--with {first}`, and `--save` to make that your default.");
            return Err(Problem::usage("no_agent", message, hint));
        };
        let with = match typed.to_lowercase().as_str() {
            "" | "y" | "yes" => first,
            "n" | "no" => {
                return Err(Problem::failed("declined", "Nobody was asked.", "Add `--with`."));
            }
            _ => typed,
        };
        let naming =
            Self { with: with.split([',', ' ']).map(Into::into).collect(), ..self.clone() };
        let panel = naming.choose(home)?;
        let keeps = confirm::line_from_terminal("Make that your default? [y/N]");
        if keeps.is_some_and(|typed| confirm::is_yes(&typed)) {
            naming.write()?;
        }
        Ok(panel)
    }

    fn write(&self) -> Outcome {
        let path = path().ok_or(substrate_agents::Error::NoHome)?;
        let text = yaml::to_string(self).expect("the options are YAML");
        let written =
            substrate_durable::make_folder(substrate_durable::folder_of(&path)).and_then(|()| {
                substrate_durable::replace(&path, text.as_bytes(), substrate_durable::Access::Usual)
            });
        written.map_err(|error| {
            let message = format!("Could not save {}: {}.", path.display(), error.source);
            Problem::failed("io", message, "Check its permissions, or set XDG_CONFIG_HOME.")
        })?;
        output::note(format!("Saved as your default, in {}.", path.display()));
        Ok(())
    }
}

impl Panel {
    /// The agent of each seat that takes part. It fails if none of those asked could answer.
    pub fn agents(&self, home: &Home) -> Result<Vec<Agent>, Problem> {
        let outside = self.judge.iter().filter(|judge| !self.asked.contains(judge));
        let agents = self.asked.iter().chain(outside).map(|it| self.lineup.agent(&home.space, it));
        let agents: Vec<_> = agents.collect::<Result<_, _>>()?;
        let absent =
            |agent: &Agent| agent.check_presence().err().map(|it| (agent.name.clone(), it));
        let absent: Option<Vec<_>> = agents[..self.asked.len()].iter().map(absent).collect();
        let Some(absent) = absent else { return Ok(agents) };
        let causes = absent.iter().map(|(seat, problem)| report::cause(seat, &problem.message));
        let message = format!("No seat can answer.{}", causes.collect::<String>());
        Err(Problem::failed("no_answer", message, absent[0].1.hint.clone()))
    }
}

fn path() -> Option<PathBuf> {
    Some(substrate_text::folders::config()?.join("ask.yaml"))
}

fn saved() -> Result<Option<Naming>, Problem> {
    let Some(path) = path() else { return Ok(None) };
    let wrong = |cause: String| {
        let message = format!("{} can't be read: {cause}.", path.display());
        Problem::usage("bad_settings", message, "Write it again with `--with A,B --save`.")
    };
    let text = match substrate_text::read_file(&path, yaml::MAX_BYTES) {
        Err(error) if error.is_not_found() => return Ok(None),
        read => read.map_err(|error| wrong(error.to_string()))?,
    };
    let saved: Option<Naming> = yaml::parse(&text).map_err(|error| wrong(error.message))?;
    Ok(saved.filter(|saved| !saved.with.is_empty()))
}

/// As `--with` takes them, each with a few words: approved agents, presets, then local models.
fn found(home: &Home) -> Result<Vec<(String, String)>, Problem> {
    let defined = Lineup::candidates(&home.space, home.away())?;
    let mut found: Vec<_> = defined.iter().map(|it| (it.name.to_string(), it.summary())).collect();
    let others = discover().into_iter().filter(|it| defined.iter().all(|own| own.name != it.name));
    found.extend(others.map(|it| (it.definition.model.unwrap_or(it.name.to_string()), it.about)));
    Ok(found.into_iter().map(|(name, about)| (name, escape_line(&about).into())).collect())
}
