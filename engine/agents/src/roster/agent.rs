//! An agent that is ready to run: its checked definition, with the topology that it names read in.
//! What the user approves and what then runs are this one value.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use substrate_bus::{ProducerSpec, Registry, Spec, Topology};
use substrate_kernel::Problem;
use substrate_turns::{Name, Space, key_variables_in};

use super::discover::is_runnable;
use super::test_files::is_test;
use super::trust::Approval;
use super::{Definition, Kind, Owner, scripts};
use crate::driver::Traits;
use crate::producers::{Confinement, Meter, Workplace, metered_registry};
use crate::session::Grant;
use crate::{Error, Preset, Rights, rights};

#[derive(Clone, Debug)]
pub struct Agent {
    pub name: Name,
    pub definition: Definition,
    pub kind: Kind,
    pub owner: Owner,
    pub(crate) topology: Option<Topology>,
    /// A topology in Python is read by running it, so that waits for the agent's turn.
    pub(crate) python: Option<PathBuf>,
    pub(crate) time_limit: Duration,
    space: Space,
    /// The files of the project that its approval covers.
    pub(super) scripts: Vec<String>,
    approval: Approval,
    /// The person named it for a seat, and any approval that it needs was checked then.
    is_seated: bool,
    /// The person typed it as a preset or a model, and so had no way to give it a level.
    pub(super) is_typed: bool,
}

impl Agent {
    pub fn new(space: &Space, name: Name, definition: Definition) -> Result<Self, Problem> {
        Self::of(Owner::Project, space, name, definition)
    }

    /// A person's own agent takes no topology from the project, and is approved for all projects.
    pub(super) fn of(
        owner: Owner,
        space: &Space,
        name: Name,
        definition: Definition,
    ) -> Result<Self, Problem> {
        let about_it = |error: Error| {
            let problem = Problem::from(error);
            Problem { message: format!("Agent `{name}`: {}", problem.message), ..problem }
        };
        if name.is_system() {
            return Err(about_it(Error::definition("That name is reserved", "Choose another.")));
        }
        let kind = definition.kind().map_err(about_it)?;
        if owner == Owner::User && matches!(kind, Kind::Check(_) | Kind::Setup(_)) {
            let cause = "A check or a set-up command belongs to one project";
            return Err(about_it(Error::definition(cause, "Add it there, without `--user`.")));
        }
        let root = &owner.root(space)?;
        let file = match &kind {
            Kind::Topology(typed, _) => topology_file(&owner.folder(space)?, root, typed),
            _ => None,
        };
        let python = file.clone().filter(|file| Topology::is_python(file) && file.is_file());
        let topology = match &kind {
            Kind::Topology(typed, _) if python.is_none() => {
                Some(topology(space, typed, file, &definition).map_err(about_it)?)
            }
            _ => None,
        };
        let mut what_runs =
            json!([name.key(), definition.to_json(), topology.as_ref().map(Topology::spec)]);
        let file = python.as_ref().map(|file| file.strip_prefix(root).unwrap_or(file));
        let commands = file.map(|file| json!({"command": ["python", file]}));
        let mut scripts = scripts::fingerprints(root, commands.as_ref().unwrap_or(&what_runs));
        // Seats are meant to edit the tests that a check runs.
        scripts.retain(|path, _| !(matches!(kind, Kind::Check(_)) && is_test(path)));
        if let Some(parts) = what_runs.as_array_mut().filter(|_| !scripts.is_empty()) {
            parts.push(json!(scripts));
        }
        let approval = Approval::of(root, what_runs)?;
        let time_limit = definition.time_limit()?;
        let (space, scripts) = (space.clone(), scripts.into_keys().collect());
        Ok(Self {
            name,
            definition,
            kind,
            owner,
            topology,
            python,
            time_limit,
            space,
            scripts,
            approval,
            is_seated: false,
            is_typed: false,
        })
    }

    /// For a lineup. `space` is the room's, which need not be where it is defined.
    pub(super) fn seated(self, seat: &Name, space: &Space) -> Self {
        Self { name: seat.clone(), space: space.clone(), is_seated: true, ..self }
    }

    pub(crate) fn space(&self) -> &Space {
        &self.space
    }

    pub fn is_approved(&self) -> bool {
        self.is_seated || self.approval.is_given()
    }

    pub fn if_approved(self) -> Result<Self, Problem> {
        if self.is_approved() { Ok(self) } else { Err(Error::NotApproved(self.name).into()) }
    }

    pub fn approve(&self) -> Result<(), Problem> {
        Ok(self.approval.give()?)
    }

    /// So that other seats' runs blank its keys, even before it has had a turn.
    pub fn note_keys(&self) {
        let settings = json!([self.definition, self.topology.as_ref().map(Topology::spec)]);
        self.space.note_key_variables(&key_variables_in(&settings));
    }

    /// What its session rests on, apart from the room.
    pub(crate) fn grant(&self) -> Grant {
        let (it, rights) = (&self.definition, self.rights());
        let agent = json!([it.preset, it.acp, it.model, it.role, rights, it.unconfined, it.mcp]);
        Grant::new(agent, self.space.project())
    }

    pub(crate) fn withdraw_approval(&self) {
        self.approval.withdraw();
    }

    /// What can be known to be wrong without running it: a missing key or program.
    pub fn check_presence(&self) -> Result<(), Problem> {
        let program = match &self.kind {
            Kind::Preset(preset) => preset.program(),
            // Its program may come from the set-up command, and a missing one gives a verdict.
            Kind::Check(_) => return Ok(()),
            Kind::Command(words) | Kind::Acp(words) | Kind::Setup(words) => {
                words.first().map_or("", String::as_str)
            }
            kind => return Ok(kind.endpoint().map_or(Ok(()), |it| it.key().map(drop))?),
        };
        let is_there = is_runnable(program, self.space.project());
        if is_there { Ok(()) } else { Err(Error::NoProgram(program.into()).into()) }
    }

    pub(crate) fn traits(&self) -> Traits {
        let is_confined = self.definition.unconfined != Some(true);
        let has = |wanted: fn(&ProducerSpec) -> bool| {
            self.topology.as_ref().is_some_and(|it| has_producer(it.spec(), wanted))
        };
        Traits {
            rights: self.rights(),
            runs_commands: matches!(self.kind, Kind::Command(_))
                || self.python.is_some()
                || has(|it| ["command", "program"].contains(&it.kind.as_str())),
            is_confined,
            runs_unconfined_acp: (matches!(self.kind, Kind::Acp(_)) || self.python.is_some())
                && !is_confined
                || has(is_unconfined),
        }
    }

    /// What it may do in the private checkout of an attempt. One that was given no level may write
    /// there, if it could already read the project, and a typed one may run commands too.
    pub(crate) fn attempt_rights(&self) -> Result<Rights, Error> {
        match (self.definition.tools, &self.kind) {
            (Some(rights), _) if rights >= Rights::Write => Ok(rights),
            // Its sandbox for commands does not start without this.
            (None, Kind::Preset(Preset::Claude))
                if cfg!(target_os = "linux")
                    && !["bwrap", "socat"]
                        .iter()
                        .all(|it| is_runnable(it, self.space.project())) =>
            {
                Ok(Rights::Write)
            }
            (None, _) if self.is_typed => Ok(Rights::Exec),
            (None, Kind::Command(_) | Kind::Preset(_) | Kind::Acp(_)) => Ok(Rights::Write),
            _ => Err(Error::CannotAttempt(self.name.clone())),
        }
    }

    /// Whether it runs a program that starts sandboxes of its own.
    pub(crate) fn has_own_sandbox(&self) -> bool {
        matches!(self.kind, Kind::Preset(_))
            || self
                .topology
                .as_ref()
                .is_some_and(|it| has_producer(it.spec(), |it| it.kind == "preset"))
    }

    /// Runs the agent's Python file, in the sandbox that the registry has for commands.
    pub(crate) fn load_python(&self, file: &Path, registry: Registry) -> Result<Topology, Error> {
        let topology = Topology::load(file, &registry.python_in(self.space.project()))?;
        if self.definition.unconfined != Some(true) && has_producer(topology.spec(), is_unconfined)
        {
            let hint = "Take that out, or add the agent with `--unconfined`.";
            return Err(Error::definition("Its topology has an unconfined producer", hint));
        }
        Ok(topology)
    }

    pub(crate) fn registry(
        &self,
        rights: Option<Rights>,
        confinement: Option<Confinement>,
        meter: &Meter,
        workplace: &Workplace,
    ) -> Registry {
        registry(&self.space, &self.definition, rights, confinement, meter, workplace)
    }

    /// In tokens.
    pub(crate) fn context(&self) -> u64 {
        self.definition.context.unwrap_or(self.kind.default_context())
    }

    /// A small model that never stops would otherwise fill its whole context.
    pub(crate) fn max_tokens(&self, context: u64) -> Option<u64> {
        let is_self_hosted = matches!(&self.kind, Kind::Model(endpoint) if !endpoint.is_hosted());
        self.definition.max_tokens.or(is_self_hosted.then_some(context / 4))
    }

    pub(crate) fn keeps_session(&self) -> bool {
        matches!(self.kind, Kind::Preset(_) | Kind::Acp(_)) && self.definition.fresh != Some(true)
    }

    /// Whether its driver says how long its prompts are cached.
    pub(crate) fn chooses_cache(&self) -> bool {
        match &self.kind {
            Kind::Model(endpoint) => endpoint.caches_when_asked(),
            Kind::Preset(preset) => *preset == Preset::Claude && self.keeps_session(),
            _ => false,
        }
    }

    /// Coding agents read the project unless they are granted more; the others get nothing.
    pub(crate) fn rights(&self) -> Option<Rights> {
        let is_coding_agent = matches!(self.kind, Kind::Preset(_) | Kind::Acp(_));
        self.definition.tools.or(is_coding_agent.then_some(Rights::Read))
    }
}

/// The same agent would run the same things.
impl PartialEq for Agent {
    fn eq(&self, other: &Self) -> bool {
        self.approval == other.approval
    }
}

/// At any depth.
fn has_producer(spec: &Spec, wanted: fn(&ProducerSpec) -> bool) -> bool {
    spec.producers.iter().any(|producer| {
        let inner = producer.settings.get("topology").map(Spec::deserialize);
        wanted(producer) || inner.is_some_and(|it| it.is_ok_and(|it| has_producer(&it, wanted)))
    })
}

fn is_unconfined(producer: &ProducerSpec) -> bool {
    producer.settings.get("unconfined").is_some_and(|it| it == true)
}

/// `rights` is the most that any tool in the run may do.
fn registry(
    space: &Space,
    definition: &Definition,
    rights: Option<Rights>,
    confinement: Option<Confinement>,
    meter: &Meter,
    workplace: &Workplace,
) -> Registry {
    let options = [
        ("model", definition.model.clone().filter(|_| definition.preset.is_none())),
        ("base_url", definition.base_url.clone()),
        ("key_env", definition.key_env.clone()),
        ("api", definition.api.clone()),
        ("effort", definition.effort.clone()),
        ("price", definition.price.map(String::from)),
        ("tools", Some(rights::name(rights).into())),
        (Confinement::OPTION, confinement.map(|confinement| confinement.name().into())),
    ];
    let options = options.into_iter().filter_map(|(key, value)| Some((key.into(), value?)));
    metered_registry(&options.collect(), space.project(), meter, workplace)
}

/// One that its owner keeps in `folder` comes first. `None` for a bundled topology.
fn topology_file(folder: &Path, root: &Path, typed: &str) -> Option<PathBuf> {
    let kept = ["yaml", "py"].map(|ending| folder.join(format!("topologies/{typed}.{ending}")));
    let in_project = || crate::bundled::find(typed).is_none().then(|| root.join(typed));
    kept.into_iter().find(|file| file.is_file()).or_else(in_project)
}

fn topology(
    space: &Space,
    typed: &str,
    file: Option<PathBuf>,
    definition: &Definition,
) -> Result<Topology, Error> {
    let registry = registry(
        space,
        definition,
        definition.tools,
        None,
        &Meter::default(),
        &Workplace::default(),
    );
    let topology = match (file, crate::bundled::find(typed)) {
        (None, Some(bundled)) => Topology::parse(bundled.yaml, &registry)?,
        (file, _) => Topology::load(&file.unwrap_or_default(), &registry)?,
    };
    let Some(input) = crate::driver::briefing_input(&topology) else {
        let hint = "Have it read `{{ run.input.briefing }}`.";
        return Err(Error::definition("Its topology has no input to take the briefing", hint));
    };
    let mut settings = topology.spec().producers.iter().map(|producer| &producer.settings);
    if definition.model.is_none()
        && settings.any(|it| it.get("model").is_some_and(|it| it == "default"))
    {
        return Err(Error::definition(
            "Its topology needs a model",
            "Add `--model PROVIDER/MODEL`.",
        ));
    }
    topology.check_input(&[(input.into(), "".into())].into_iter().collect())?;
    Ok(topology)
}
