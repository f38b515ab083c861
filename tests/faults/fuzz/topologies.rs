//! Topology files: the bundled ones, and one that uses every key but touches nothing.

use std::time::Duration;

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::Value;
use substrate_bus::{Record, Registry, Replay, Run, Span, Spec, Stop, Store, Topology};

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
  - {producer: square, each: "{{ range(run.input.width) }}", input: {n: "{{ item }}"}}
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
