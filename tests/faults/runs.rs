//! A run is stopped by a fault, resumed into the next, and so on to its end. Nothing that was on
//! record may be lost, and no side effect may happen twice.

use std::path::PathBuf;

use serde_json::{Value, json};
use substrate_test_support::mock_model::Server;
use substrate_test_support::{Project, Ran, Running, eventually, mock_model, project, text};

use crate::behind;
use crate::injector::{Fault, Injector};
use crate::trial::{Probe, exactly_once};

const STEPS: usize = 36;
/// Three lanes of side effects and pure steps, with a large payload and a composed run among them.
const LANES: &str = r#"
producers:
  effect: {command: [sh, -c, 'echo $SUBSTRATE_ACTOR >> ledger; echo done']}
  step:
    emit:
      - {kind: stepped, data: "{{ input + 1 }}"}
      - {kind: large, when: input == 5, data: "{{ 'x' * 70000 }}"}
  inner:
    topology:
      producers: {p: {emit: {kind: n, data: 1}}}
      views: {total: {sum: n}}
      start: {producer: p, each: range(20)}
      stop: {result: "{{ views.total }}"}
views: {steps: {count: stepped}, large: {count: large}, inner: {sum: result}}
start: {producer: effect, each: [0, 0, 0]}
triggers:
  - {after: [finished, interrupted], from: effect, start: step, input: "{{ event.input }}"}
  - {after: stepped, when: event.data < 12, start: effect}
  - {after: stepped, when: event.data == 3, start: inner, input: {}}
stop: {result: "{{ views }}"}"#;

/// The same in Python, where the views' values are written with the events.
const LANES_IN_PYTHON: &str = r#"
from substrate.api import Event

def inner(t):
    t.start(t.producer(lambda: 1, name="p", effect="pure"), each=range(20))
    t.view("total", sum="result")
    t.stop(result=lambda views: views.total)

def topology(t):
    @t.producer
    def effect(job):
        with open("ledger", "a") as ledger:
            ledger.write(f"{job.actor}\n")

    @t.producer(effect="pure")
    async def step(n: int):
        yield Event("stepped", n + 1)
        if n == 5:
            yield Event("large", "x" * 70000)

    t.topology("inner", inner)
    t.view("steps", fold="stepped", initial=0, value=lambda view: view + 1)
    t.view("large", count="large")
    t.view("inner", sum="result")
    t.start(effect, each=[0, 0, 0])
    t.trigger(after=["finished", "interrupted"], from_=effect, start=step, input=lambda e: e.input)
    t.trigger(after="stepped", when=lambda event: event.data < 12, start=effect)
    t.trigger(after="stepped", when=lambda event: event.data == 3, start="inner", input={})
    t.stop(result=lambda views: vars(views))
"#;

/// The record of a project's only run, once it has started.
fn only_record(project: &Project) -> Option<PathBuf> {
    let runs = project.path().join(".substrate/runs").read_dir().ok()?.flatten();
    let mut started = runs.filter(|run| !run.file_name().to_string_lossy().starts_with('.'));
    let record = started.next()?.path().join("record.jsonl");
    assert!(started.next().is_none(), "a second run has started");
    Some(record)
}

/// The record as far as its lines are whole.
fn whole_lines(project: &Project) -> String {
    let read = |record| std::fs::read_to_string(record).unwrap();
    let mut lines = only_record(project).map(read).unwrap_or_default();
    lines.truncate(lines.rfind('\n').map_or(0, |end| end + 1));
    lines
}

fn events(project: &Project) -> Vec<Value> {
    let event = |line| serde_json::from_str::<Value>(line).unwrap()["event"].take();
    whole_lines(project).lines().map(event).collect()
}

/// The arguments that start the project's run, or go on with it.
fn going_on(project: &Project) -> Vec<String> {
    let resume =
        |record: PathBuf| vec!["run".into(), "--resume".into(), record.display().to_string()];
    only_record(project).map_or(vec!["run".into(), "t".into()], resume)
}

fn with_topology(topology: &str) -> Project {
    let project = project!();
    project.write("t.yaml", topology);
    project.run(&["init"]).ok();
    project
}

fn survive(fault: Fault, quick: usize, share: f64) {
    survive_in(|| with_topology(LANES), fault, quick, share);
}

fn survive_in(new_project: impl Fn() -> Project, fault: Fault, quick: usize, share: f64) {
    let mut trial = Probe::scaled("runs", fault.name(), quick, share);
    let mut injector = Injector::new(fault);
    while trial.goes_on() {
        let (project, mut before) = (new_project(), String::new());
        while trial.goes_on() && !before.contains(r#""kind":"run_ended""#) {
            let mut command = project.command(&[]);
            command.args(going_on(&project));
            injector.arm_in_first(if fault == Fault::ClockSetBack { 1 } else { 8 }, &mut trial);
            let ran = injector.run(command);
            let (strike, after) = (injector.heal(&mut trial), whole_lines(&project));
            let is_sound = match (ran.status, fault) {
                (Some(0), _) => after.contains(r#""kind":"run_ended""#),
                (None, Fault::Kill) => strike.is_some(),
                (Some(_), Fault::IoError) => strike.is_some() && ran.stderr.contains("error: "),
                (Some(1), _) => strike.is_some() && ran.stderr.starts_with("error: Could not"),
                _ => false,
            };
            assert!(is_sound, "{ran:?} at {strike:?}");
            assert!(after.starts_with(&before), "an event was lost at {strike:?}");
            before = after;
        }
        check_lanes(&project);
    }
}

fn check_lanes(project: &Project) {
    let arguments = going_on(project);
    let ended = project.json(&arguments.iter().map(String::as_str).collect::<Vec<_>>());
    let result = json!({"inner": 60, "large": 3, "steps": STEPS});
    assert_eq!(ended["result"], result, "{}", whole_lines(project));
    assert_eq!(check_effects(project, &ended), STEPS);
}

/// Holds the ledger against the record, which must replay. Returns how many effects were started.
fn check_effects(project: &Project, ended: &Value) -> usize {
    let replayed = project.json(&["replay", text(&ended["run"]), "--level", "3b", "--yes"]);
    assert_eq!(replayed["identical"], true);
    let recorded = events(project);
    assert!(recorded.is_sorted_by_key(|event| text(&event["at"]).to_owned()));
    let effects = |kind: &'static str, field: &'static str| {
        let ends = recorded.iter().filter(move |event| event["kind"] == kind);
        let instances = ends.map(move |event| text(event.pointer(field).unwrap()));
        instances.filter(|instance| instance.starts_with("effect/"))
    };
    let (finished, interrupted) =
        (effects("finished", "/sender"), effects("interrupted", "/data/instance"));
    let ledger = project.read("ledger");
    exactly_once(ledger.lines(), finished.clone(), interrupted.clone());
    let started = effects("started", "/data/instance");
    exactly_once(finished.chain(interrupted), started.clone(), []);
    started.count()
}

#[test]
fn kill() {
    survive(Fault::Kill, 200, 2.0);
}

#[test]
fn full_disk() {
    survive(Fault::FullDisk, 40, 1.0);
}

#[test]
fn read_only_folder() {
    survive(Fault::ReadOnly, 20, 1.0);
}

#[test]
fn failing_sync() {
    survive(Fault::FailingSync, 25, 1.0);
}

#[test]
fn io_error() {
    survive(Fault::IoError, 25, 1.0);
}

#[test]
#[ignore = "needs Python"]
fn a_topology_in_python_needs_python() {
    let new_project = || {
        let project = project!();
        project.write("t.py", LANES_IN_PYTHON);
        project.run(&["init"]).ok();
        project
    };
    for fault in [Fault::Kill, Fault::FullDisk, Fault::FailingSync] {
        survive_in(new_project, fault, 6, 0.1);
    }
}

#[test]
fn a_message_that_send_confirmed_is_on_record_once() {
    for fault in [Fault::Kill, Fault::FullDisk, Fault::IoError] {
        let mut trial = Probe::scaled("runs", format!("send, {}", fault.name()), 6, 0.1);
        let mut injector = Injector::new(fault);
        let project =
            with_topology("{producers: {desk: {command: [wc], follows: []}}, start: desk}");
        let _live = Running::quiet(project.command(&["run", "t.yaml"]));
        let record = eventually("the run starts", || only_record(&project));
        let (mut confirmed, mut untold) = (Vec::new(), Vec::new());
        while trial.goes_on() {
            let mark = format!("m{}", confirmed.len() + untold.len());
            injector.arm(&mut trial);
            let words = ["send", record.to_str().unwrap(), "--to", "desk", &mark];
            let ran = injector.run(project.command(&words));
            let strike = injector.heal(&mut trial);
            assert!(ran.status == Some(0) || strike.is_some(), "{ran:?}");
            if ran.status == Some(0) { &mut confirmed } else { &mut untold }.push(mark);
        }
        let recorded = events(&project);
        let said = recorded.iter().filter_map(|it| it.pointer("/data/payload/chat/content/0/text"));
        exactly_once(
            said.map(text),
            confirmed.iter().map(String::as_str),
            untold.iter().map(String::as_str),
        );
    }
}

#[test]
#[ignore = "needs faketime"]
fn clock_set_back_needs_faketime() {
    survive(Fault::ClockSetBack, 2, 0.1);
}

#[test]
#[ignore = "needs faketime"]
fn a_run_resumed_in_the_past_puts_no_event_before_the_last_needs_faketime() {
    let project = with_topology("{producers: {owner: {human: Now?}}, start: owner}");
    let waiting = project.json(&["run", "t.yaml"]);
    let resume = ["run", "--resume", text(&waiting["run"]), "--answer", "yes"];
    let past = ["faketime", "--exclude-monotonic", "2001-01-01"];
    Ran::from(behind(&project, &past, &resume).output().unwrap()).ok();
    let recorded = events(&project);
    assert!(recorded.is_sorted_by_key(|event| text(&event["at"]).to_owned()));
    assert_eq!(recorded.last().unwrap()["data"]["status"], "completed");
}

/// The only connections of a run are those to its models.
#[test]
fn dropped_connection() {
    const ASKS: &str = "
producers:
  ask: {model: default, prompt: Which?}
  effect: {command: [sh, -c, 'echo $SUBSTRATE_ACTOR >> ledger']}
views: {answers: {collect: answer}}
start: {producer: ask, each: range(3)}
triggers: [{after: answer, start: effect}]
stop: {result: \"{{ views.answers | map(attribute='text') | list }}\"}";
    const WHOLE: &str = "An answer that comes in many small pieces.";
    let mut trial = Probe::scaled("runs", Fault::DroppedConnection.name(), 4, 0.25);
    let (server, mut injector) =
        (Server::start(|_| mock_model::text(WHOLE)), Injector::new(Fault::DroppedConnection));
    while trial.goes_on() {
        let project = with_topology(ASKS);
        let provider = ["openai", "anthropic", "gemini", "ollama"][trial.done() % 4];
        let model = format!("--model={provider}/mock");
        injector.arm(&mut trial);
        let ran = injector.run(project.command(&[
            "run",
            "t.yaml",
            "--json",
            &model,
            "--base-url",
            &server.url,
        ]));
        let strike = injector.heal(&mut trial);
        let ended: Value = serde_json::from_str(ran.ok().lines().last().unwrap()).unwrap();
        assert_eq!(ended["result"], json!([WHOLE, WHOLE, WHOLE]), "{strike:?}");
        assert_eq!(check_effects(&project, &ended), 3);
    }
}

#[test]
fn a_limit_on_file_size_stops_a_run_where_it_can_be_resumed() {
    let project = with_topology(LANES);
    // In blocks of 512 bytes. The last is too little for the large payload.
    for blocks in [1, 8, 16, 100] {
        let limit = format!("ulimit -f {blocks}; exec \"$@\"");
        let mut limited = behind(&project, &["sh", "-c", &limit, "sh"], &[]);
        let ran = Ran::from(limited.args(going_on(&project)).output().unwrap());
        assert!(ran.status == Some(1) && ran.stderr.starts_with("error: Could not"), "{ran:?}");
    }
    check_lanes(&project);
}

#[test]
fn a_store_that_cannot_be_written_refuses_the_run_before_any_effect() {
    let project = with_topology(LANES);
    project.write(".substrate/runs", "a file is in the way");
    assert_eq!(project.error(&["run", "t.yaml"], 1)["code"], "io");
    assert!(!project.path().join("ledger").exists());
}
