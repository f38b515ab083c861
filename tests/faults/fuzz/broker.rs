//! The files of the directory broker, through a real worker to a real host.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};
use substrate_test_support::project;
use substrate_test_support::tool_rig::{Host, worker};

use super::{fuzz, mutate};

/// None names a folder or a command, so all that they can touch is the host's own.
fn orders(id: u64) -> Vec<Value> {
    let call = |name, input| {
        let id = id.to_string();
        (
            "call",
            json!({"environmentId": "e", "sessionId": "s", "id": id, "name": name, "input": input}),
        )
    };
    let policy = json!({"maxOutputBytes": 9, "readRoots": ["a/b"], "writeRoots": ["a"]});
    let bodies = [
        ("createEnvironment", json!({"environmentId": "e"})),
        ("createSession", json!({"environmentId": "e", "sessionId": "s"})),
        call("Write", json!({"path": "a/b", "content": "é日本\n語 and more"})),
        call("Edit", json!({"path": "a/b", "oldString": "é", "newString": "éa"})),
        call("Read", json!({"path": "a/b", "offset": 1, "limit": 2})),
        call("List", json!({"path": "a"})),
        call("Glob", json!({"pattern": "a/**/{b,[c-d]}*"})),
        call("Grep", json!({"pattern": "(a|é)+\\b"})),
        ("getSession", json!({"environmentId": "e", "sessionId": "s"})),
        ("listEffects", json!({"environmentId": "e", "sessionId": "other", "cursor": 0})),
        ("createEnvironment", json!({"ttlMs": 99, "policy": policy})),
    ];
    let order = |(operation, body)| json!({"operation": operation, "body": body, "waitMs": 60_000});
    bodies.into_iter().map(order).collect()
}

#[test]
fn every_file_gets_a_result_or_an_error_with_a_cure() {
    let project = project!();
    let (mut host, folder) = (Host::start(&project, &[]), project.home().join("broker"));
    let mut worker = worker(&project, folder.to_str().unwrap(), &host);
    let mut exchange = |order: &String| {
        let [draft, call, result] =
            ["calls/it.tmp", "calls/it.json", "results/it.json"].map(|name| folder.join(name));
        let name = format!("{}.json", rand::random::<u64>());
        std::fs::write(&draft, order).unwrap();
        std::fs::rename(draft, call.with_file_name(&name)).unwrap();
        let result = result.with_file_name(name);
        while !result.exists() {
            assert!(worker.0.try_wait().unwrap().is_none(), "the worker has died");
            std::thread::sleep(std::time::Duration::from_micros(500));
        }
        let answer: Value = serde_json::from_slice(&std::fs::read(&result).unwrap()).unwrap();
        std::fs::remove_file(result).unwrap();
        let error = answer.get("error").or(answer["result"].get("error"));
        let is_sound = |error: &Value| error["hint"] != "" && error["code"] != "internal";
        assert!(error.is_none_or(is_sound), "{answer}");
        answer["result"].is_object()
    };
    assert!(orders(0)[..3].iter().all(|order| exchange(&order.to_string())));
    let make = |random: &mut StdRng| {
        let mut order = orders(random.random()).choose(random).unwrap().clone();
        match random.random_range(0..6) {
            0 => return mutate::text(random, &format!("{order:#}")),
            1 => mutate::value(random, &mut order),
            _ => mutate::value(random, &mut order["body"]),
        }
        order.to_string()
    };
    fuzz("broker files", (400, 30.0), make, exchange);

    host.restart(&project);
    host.route.send("listEffects", json!({"environmentId": "e"})).unwrap();
}
