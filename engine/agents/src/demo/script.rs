//! The demo's scripted parts. Each reads its briefing and the project's data, as any command seat
//! could, and understands nothing that it is told.

use std::fs;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use substrate_kernel::Problem;

use super::{CLIENTS_FILE, attempt, tour};
use crate::Error;

const PLAN_FILE: &str = "PLAN.md";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Builder,
    Critic,
    Guide,
    Usage,
    Terms,
    Cost,
    Judge,
    Ann,
    Bob,
    Cy,
}

impl FromStr for Part {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        use Part::{Ann, Bob, Builder, Cost, Critic, Cy, Guide, Judge, Terms, Usage};
        let mut all = [Builder, Critic, Guide, Usage, Terms, Cost, Judge, Ann, Bob, Cy].into_iter();
        all.find(|part| format!("{part:?}").eq_ignore_ascii_case(name)).ok_or("no such part".into())
    }
}

/// What a script can tell from a briefing.
struct Scene<'a> {
    briefing: &'a str,
    /// All that follows the transcript.
    cue: &'a str,
}

impl<'a> Scene<'a> {
    fn of(briefing: &'a str) -> Self {
        Self { briefing, cue: briefing.rsplit("</entry>").next().unwrap_or_default() }
    }

    fn messages_by(&self, seat: &str) -> usize {
        self.briefing.matches(&format!(" author=\"{seat}\">\n")).count()
    }

    fn has(&self, text: &str) -> bool {
        self.briefing.contains(text)
    }

    fn cue_line(&self, label: &str) -> Option<&'a str> {
        self.cue.lines().find_map(|line| line.strip_prefix(label))
    }

    /// The first line of what the moderator has written since `seat` last spoke.
    fn moderator_said(&self, seat: &str) -> Option<&'a str> {
        let moderator = self.briefing.lines().find_map(|line| line.strip_prefix("Moderator: "))?;
        let since = self.briefing.rsplit(&format!(" author=\"{seat}\">\n")).next()?;
        since.rsplit_once(&format!(" author=\"{moderator}\">\n"))?.1.lines().next()
    }
}

struct Client {
    name: String,
    is_xml: bool,
    requests: u64,
    contract_ends: String,
    can_update: bool,
}

fn clients(project: &Path) -> Result<Vec<Client>, Error> {
    let path = project.join(CLIENTS_FILE);
    let text = fs::read_to_string(&path).map_err(Error::file(&path))?;
    let client = |line: &str| {
        let [name, format, requests, ends, can_update] = *line.split(',').collect::<Vec<_>>()
        else {
            return None;
        };
        let (name, contract_ends, requests) = (name.into(), ends.into(), requests.parse().ok()?);
        Some(Client {
            name,
            is_xml: format == "xml",
            requests,
            contract_ends,
            can_update: can_update == "yes",
        })
    };
    Ok(text.lines().filter_map(client).collect())
}

impl Part {
    /// The wait before its first word, and after each.
    pub fn pace(self) -> (Duration, Duration) {
        let (first, each) = match self {
            Self::Builder => (2500, 85),
            Self::Critic | Self::Judge => (700, 75),
            Self::Guide => (700, 35),
            Self::Usage => (300, 150),
            Self::Terms => (1000, 220),
            Self::Cost => (600, 300),
            Self::Ann => (1200, 200),
            Self::Bob | Self::Cy => (500, 120),
        };
        (Duration::from_millis(first), Duration::from_millis(each))
    }

    /// Its answer. The builder also writes a plan, in the turns in which it may.
    pub fn play(self, briefing: &str, project: &Path, may_write: bool) -> Result<String, Problem> {
        let (scene, clients) = (Scene::of(briefing), clients(project)?);
        let on_xml = || clients.iter().filter(|client| client.is_xml);
        let names = |wanted: fn(&&Client) -> bool| {
            let names = on_xml().filter(wanted).map(|client| format!("`{}`", client.name));
            names.collect::<Vec<_>>().join(" and ")
        };
        let all: u64 = clients.iter().map(|client| client.requests).sum();
        let xml: u64 = on_xml().map(|client| client.requests).sum();
        let thousands = xml / 1000;
        let share = format!("{:.1}%", 100.0 * xml as f64 / all as f64);
        let sunset = on_xml().map(|client| client.contract_ends.as_str()).max().unwrap_or_default();
        let (bound, stuck) = (names(|it| !it.contract_ends.is_empty()), names(|it| !it.can_update));

        let said = match self {
            Self::Ann | Self::Bob | Self::Cy => {
                return Ok(attempt::play(self, scene.cue, project)?);
            }
            Self::Usage => {
                return Ok(format!(
                    "**Usage:** XML is {share} of requests, from {}.",
                    names(|_| true)
                ));
            }
            Self::Terms => {
                return Ok(format!("**Terms:** {bound} is promised XML until {sunset}."));
            }
            Self::Cost => {
                return Ok(format!(
                    "**Cost:** {stuck} can't be updated, and would need an adapter."
                ));
            }
            _ if scene.cue_line("Options: ").is_some() => return Ok(self.vote(&scene)),
            _ if scene.cue_line("Summarise").is_some() => format!(
                "So far: XML is {share} of requests, {bound} is promised it until {sunset}, and {stuck} \
                 can't be updated. builder wants it gone from v2; critic wants a date first."
            ),
            Self::Guide => {
                tour::next_stop(scene.messages_by("guide"), scene.has(" act=\"decision\"")).into()
            }
            Self::Builder => builder(&scene, project, may_write, &share, sunset)?,
            Self::Critic if scene.messages_by("critic") == 0 => format!(
                "{share} is still **{thousands},000 requests a day**, and the plan has no date in it. Who breaks \
                 on the morning we switch, and did we promise them otherwise?"
            ),
            Self::Critic if scene.messages_by("critic") == 1 => {
                format!("A date helps. I'll agree once someone owns the adapter for {stuck}.")
            }
            Self::Judge if scene.messages_by("panel") == 0 => {
                let findings = scene.cue.rsplit("Your readers found:\n").next().unwrap_or_default();
                format!(
                    "Three readers worked on this at once:\n\n{findings}\nDrop XML from v2, but keep v1 running until {sunset}."
                )
            }
            Self::Judge => {
                format!("The readers checked again, and nothing has moved: keep v1 until {sunset}.")
            }
            Self::Critic => return Ok("PASS".into()),
        };
        Ok(format!("*(scripted)* {said}"))
    }

    fn vote(self, scene: &Scene) -> String {
        let mut options = scene.cue_line("Options: ").unwrap_or_default().split(", ");
        let (option, habit) = match self {
            Self::Critic => (options.last(), "last"),
            _ => (options.next(), "first"),
        };
        format!(
            "{}\n*(scripted)* My script always takes the {habit} option.",
            option.unwrap_or_default()
        )
    }
}

fn builder(
    scene: &Scene,
    project: &Path,
    may_write: bool,
    share: &str,
    sunset: &str,
) -> Result<String, Error> {
    let is_first = scene.messages_by("builder") == 0;
    let mut plan = String::from("# XML in v2\n\n- v2 answers in JSON only.\n");
    if !is_first {
        plan += &format!("- v1 keeps XML until {sunset}, with a `Sunset` header from now on.\n");
    }
    let path = project.join(PLAN_FILE);
    let writes = may_write && fs::read_to_string(&path).ok().as_ref() != Some(&plan);
    if writes {
        fs::write(&path, plan).map_err(Error::file(&path))?;
    }
    let filed = if writes { format!(" It's in `{PLAN_FILE}`.") } else { String::new() };
    if is_first {
        return Ok(format!(
            "Yes. Only {share} of requests use XML, and it doubles our serialisers and our tests. In \
             v2, asking for it would get:\n\n```json\n{{\"status\": 406, \"accepts\": [\"application/json\"]}}\n```\n\n\
             That is the whole plan.{filed}"
        ));
    }
    let heard = scene.moderator_said("builder").map(|said| {
        format!("You said:\n\n> {said}\n\nA model would answer that; I can only follow my script. ")
    });
    Ok(format!(
        "{}The plan now has a date: v1 keeps XML until **{sunset}**.{filed}",
        heard.unwrap_or_default()
    ))
}
