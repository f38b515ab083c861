//! What a Python worker says: its topology, and the lines of a producer, with a message among them.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;

use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::{Value, json};
use substrate_bus::{AttachedPython, Record, Registry, Replay, Run, Store};

use super::{fuzz, mutate};

fn lines(random: &mut StdRng) -> Vec<String> {
    let topology = json!({
        "producers": {"p": {"python": "p", "effect": "pure", "follows": ["news"], "output": {"type": "integer"}}},
        "views": {"all": {"collect": "n"}},
        "start": [{"producer": "p", "key": "first"}],
    });
    let source = json!({"file": "plan.py", "function": "topology"});
    let chat = json!({"role": "user", "content": [{"type": "text", "text": "hi"}]});
    let message =
        json!({"target": {"actor": "p/first"}, "payload": {"chat": chat}, "metadata": {"a": 1}});
    // The run's functions have the id 0, and its only instance has 1.
    let mut values = [
        json!({"loaded": {"topology": topology, "producers": ["p"], "reads": {}, "lines": {"start[0]": 3}, "source": source}}),
        json!({"emit": [1, "n", 7]}),
        json!({"emit": [1, "usage", {"input": 3, "cost_usd": 0.5}]}),
        json!({"emit": [1, "message", message]}),
        json!({"request": [1, 0, "receive"]}),
        json!({"end": [1, null]}),
    ];
    let (at, as_text) = (random.random_range(0..values.len()), random.random_ratio(1, 4));
    if !as_text {
        mutate::value(random, &mut values[at]);
    }
    let mut lines = values.each_ref().map(Value::to_string);
    if as_text {
        lines[at] = mutate::text(random, &lines[at]);
    }
    lines.map(|line| line + "\n").into()
}

#[test]
fn whatever_a_worker_says_its_run_ends_with_a_record_that_reads() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    fuzz("a Python worker's lines", (200, 20.0), lines, |lines| {
        let ((from, mut output), (input, to)) =
            (std::io::pipe().unwrap(), std::io::pipe().unwrap());
        let lines = lines.clone();
        // It stops at the first error, as the other end may have given up.
        std::thread::spawn(move || -> std::io::Result<()> {
            output.write_all(lines[0].as_bytes())?;
            BufReader::new(input).read_line(&mut String::new())?;
            output.write_all(lines[1..].concat().as_bytes())
        });
        let [from, to] = [OwnedFd::from(from), OwnedFd::from(to)].map(File::from);
        let folder = tempfile::tempdir().unwrap();
        let python = AttachedPython::new(from, to, || ());
        let Ok(topology) = python.and_then(|it| it.topology(&Registry::new())) else {
            return false;
        };
        let store = Store::new(folder.path());
        let ended = runtime.block_on(async { Run::new(&store, topology).start()?.wait().await });
        for run in store.list().unwrap() {
            Replay::of(&Record::at(run.record)).fold().unwrap();
        }
        ended.is_ok_and(|outcome| outcome.result == 7)
    });
}
