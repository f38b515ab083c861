//! Topology files: the bundled ones, one that uses every key but touches nothing, and templates
//! that feed on their own values.

use std::time::Duration;

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};
use substrate_bus::{Record, Registry, Replay, Run, Span, Spec, Status, Stop, Store, Topology};

use super::{fuzz, mutate, read, samples};

const PURE: &str = r#"
name: tally
input: {width: 3, label: sum}
producers:
  square:
    at_once: 2
    emit:
      - {kind: squared, data: {value: "{{ input.n * input.n }}"}}
      - {kind: odd, when: input.n % 2 == 1, data: "{{ input.n }}"}
      - {kind: message, data: {target: {actor: user/ada}, payload: {data: 1}, correlation: c}}
  report: {emit: {kind: "{{ input.kind }}", data: "{{ input.data }}"}, timeout: 30s}
  owner: {human: "Is {{ input }} right?"}
  inner:
    topology:
      producers: {p: {emit: {kind: n, data: 1}}}
      views: {total: {sum: n}}
      start: {producer: p, each: range(2)}
      stop: {result: "{{ views.total }}"}
views:
  squares: {collect: squared}
  odds: {count: odd}
  latest: {last: odd}
  inner: {sum: result}
start:
  - {producer: square, each: "{{ range(run.input.width) }}", input: {n: "{{ item }}"}, key: "k{{ item % 2 }}"}
  - {producer: inner, input: {}}
triggers:
  - {after: odd, once: true, start: owner, input: "{{ event.data }}"}
  - after: [squared, failed]
    when: views.squares | length == run.input.width
    start: report
    input:
      kind: total
      data: {sum: "{{ run.input.label }} {{ views.squares | map(attribute='value') | sum }}"}
stop: {after: answer, result: "{{ views }}", max_events: 400}
"#;

fn changed(random: &mut StdRng, text: &str) -> String {
    if random.random() {
        return mutate::text(random, text);
    }
    let mut tree: Value = substrate_text::yaml::parse(text).unwrap();
    mutate::value(random, &mut tree);
    tree.to_string()
}

#[test]
fn a_file_is_refused_with_a_cure_or_gives_a_topology_that_can_be_recorded() {
    let folder = tempfile::tempdir().unwrap();
    let registry = substrate_agents::registry(&Default::default(), folder.path());
    let mut files = samples("engine/agents/topologies", ".yaml");
    files.retain(|path| !path.to_str().unwrap().ends_with(".script.yaml"));
    let texts: Vec<_> = files.iter().map(read).chain([PURE.into()]).collect();
    let make = |random: &mut StdRng| {
        let text = texts.choose(random).unwrap();
        changed(random, text)
    };
    fuzz("topologies, read", (500, 60.0), make, |text| match Topology::parse(text, &registry) {
        Ok(topology) => {
            let spec: Spec = serde_json::from_value(serde_json::json!(topology.spec())).unwrap();
            assert!(Topology::recorded(&spec, &registry).unwrap().spec() == topology.spec());
            true
        }
        Err(mistake) => {
            let problem = substrate_kernel::Problem::from(substrate_bus::Error::Topology(mistake));
            assert!(!problem.message.is_empty() && !problem.hint.is_empty(), "{problem:?}");
            false
        }
    });
}

#[test]
fn whatever_is_accepted_runs_and_replays() {
    let (runtime, registry) = (tokio::runtime::Runtime::new().unwrap(), Registry::new());
    Topology::parse(PURE, &registry).unwrap();
    fuzz(
        "topologies, run",
        (500, 30.0),
        |random| changed(random, PURE),
        |text| {
            let Ok(topology) = Topology::parse(text, &registry) else { return false };
            assert!(topology.touches().is_empty());
            let max_time = Span(Duration::from_secs(2));
            let stop = Stop { max_events: 500, max_time, ..topology.spec().stop.clone() };
            let topology = Topology::recorded(&Spec { stop, ..topology.spec().clone() }, &registry);
            let folder = tempfile::tempdir().unwrap();
            let run = Run::new(&Store::new(folder.path()), topology.unwrap()).answer("yes");
            runtime.block_on(async {
                let Ok(started) = run.start() else { return false };
                let record = Record::at(started.wait().await.unwrap().record);
                Replay::of(&record).run_again(None).unwrap();
                true
            })
        },
    );
}

/// Ways to make a value of `@`, and ways to use one.
#[rustfmt::skip]
const STEPS: [&str; 28] = [
    "[@]", "[@, @]", "(@,)", "{'k': @}", "{@: 1}", "dict(a=@, b=@)", "namespace(x=@)", "[@, ns]", "[@, view]",
    "[@, loop]", "[@] + [@]", "[@] * 999", "@[:]", "@[::-1]", "@ + @", "@ * 2", "@ | list", "@ | reverse",
    "@ | chain(@)", "@ | zip(@)", "@ | batch(3, @)", "@ | slice(2)", "@ | groupby(attribute='0')",
    "@ | map('batch', 1)", "{'k': @} | items", "[@] | last", "([@] | map('zip', @) | first)[9:]", "@ | default(ns)",
];
#[rustfmt::skip]
const USES: [&str; 12] = [
    "1", "@", "@ == [@]", "@ < [@]", "@ in [[@]]", "@ ~ ''", "@ | tojson", "@ | pprint", "[@, [@]] | sort",
    "[@, [@]] | unique | length", "{@: 1, [@]: 2} | length", "'%s' | format(@)",
];

fn feeding_on_itself(random: &mut StdRng) -> Value {
    let times = *[1, 3, 40, 150, 3000].choose(random).unwrap();
    let (inner, outer) = (STEPS.choose(random).unwrap(), STEPS.choose(random).unwrap());
    let step = |of| outer.replace('@', &format!("({})", inner.replace('@', of)));
    let used = USES.choose(random).unwrap();
    let end = |of| format!("{{{{ {} }}}}", used.replace('@', of));
    let (body, rounds) = match random.random_range(0..4) {
        0 => (format!("{{% set ns.x = {} %}}", step("ns.x")), times),
        1 => (format!("{{% set a = {} %}}", step("a")).repeat(times.min(150)) + &end("a"), 1),
        2 => {
            let with = format!("{{% with a = {} %}}", step("a")).repeat(times.min(100));
            (with + &end("a") + &"{% endwith %}".repeat(times.min(100)), 1)
        }
        _ => {
            let step = step("view").replace("ns", "1").replace("loop", "2");
            return format!("{{{{ {step} }}}}").into();
        }
    };
    let start = "{% set a = [event.data] %}{% set ns = namespace(x=a) %}";
    format!("{start}{{% for i in range({rounds}) %}}{body}{{% endfor %}}{}", end("ns.x")).into()
}

#[test]
fn a_template_that_feeds_on_itself_gives_a_value_or_passes_a_limit() {
    let (runtime, registry) = (tokio::runtime::Runtime::new().unwrap(), Registry::new());
    let make = |random: &mut StdRng| {
        let value = feeding_on_itself(random);
        // One expression can feed on itself only from event to event.
        let events = if value.as_str().unwrap().starts_with("{{") { 120 } else { 2 };
        let fold = *["collect", "fold"].choose(random).unwrap();
        json!({
            "producers": {"p": {"emit": {"kind": "k", "data": ["{{ 'x' * 50000 }}"]}}},
            "views": {"v": {fold: "k", "initial": [1], "value": value}},
            "start": {"producer": "p", "each": format!("range({events})")},
        })
        .to_string()
    };
    fuzz("templates", (12, 0.5), make, |text| {
        let Ok(topology) = Topology::parse(text, &registry) else { return false };
        let folder = tempfile::tempdir().unwrap();
        let run = Run::new(&Store::new(folder.path()), topology);
        let outcome = runtime.block_on(async { run.start().unwrap().wait().await.unwrap() });
        assert!(!outcome.reason.contains("can't compute"), "{}", outcome.reason);
        // This thread's stack is an eighth of the scheduler's.
        Replay::of(&Record::at(outcome.record)).run_again(None).unwrap();
        outcome.status == Status::Completed
    });
}
