//! Both brokers, with two workers, while workers, hosts and the NATS server are killed.
//!
//! `SUBSTRATE_FAULTS=N` sets how many kills each seeded test makes.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use rand::prelude::*;
use serde_json::{Value, json};
use substrate_test_support::{Project, eventually, project};

use crate::rig::{Environment, Host, Nats, Route, Running, worker};

struct Cluster<'a> {
    project: &'a Project,
    route: Route,
    broker: String,
    host: Host,
    workers: [Running; 2],
    /// With the relay through which clients reach it.
    nats: Option<(Nats, Host)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Victim {
    Worker(usize),
    Host,
    Server,
}

impl<'a> Cluster<'a> {
    fn on_directory(project: &'a Project) -> Self {
        let folder = project.home().join("broker");
        Self::start(project, folder.display().to_string(), Route::Directory(folder), None)
    }

    fn on_nats(project: &'a Project) -> Self {
        let nats = Nats::start(project.home().join("nats"));
        let relay = Host::start(project, &["--relay", &nats.url]);
        Self::start(project, nats.url.clone(), relay.route.clone(), Some((nats, relay)))
    }

    fn start(
        project: &'a Project,
        broker: String,
        route: Route,
        nats: Option<(Nats, Host)>,
    ) -> Self {
        let host = Host::start(project, &[]);
        let workers = [(); 2].map(|()| worker(project, &broker, &host));
        Self { project, route, broker, host, workers, nats }
    }

    fn victims(&self) -> Vec<Victim> {
        let server = self.nats.as_ref().map(|_| Victim::Server);
        [Victim::Worker(0), Victim::Worker(1), Victim::Host].into_iter().chain(server).collect()
    }

    fn kill_and_restart(&mut self, victim: Victim) {
        match victim {
            Victim::Worker(index) => {
                self.workers[index].kill();
                self.workers[index] = worker(self.project, &self.broker, &self.host);
            }
            Victim::Host => self.host.restart(self.project),
            Victim::Server => self.nats.as_mut().unwrap().0.restart(),
        }
    }

    /// Each victim dies while a command is certain to be running.
    fn survives_each_kill_in_mid_call(mut self) {
        let (project, environment) = (self.project, self.route.environment_on(self.project.path()));
        for (round, victim) in self.victims().into_iter().enumerate() {
            let command = format!(
                "echo once >> log{round}; until [ -e go{round} ]; do sleep 0.02; done; echo done"
            );
            let call =
                || environment.call_as(&round.to_string(), "Bash", json!({"command": command}));
            let result = std::thread::scope(|threads| {
                // With the other worker away, the victim is sure to be the one that has the call.
                if let Victim::Worker(index) = victim {
                    self.workers[1 - index].kill();
                }
                let waiting = threads.spawn(call);
                let log = project.path().join(format!("log{round}"));
                eventually("it runs", || log.metadata().ok().filter(|it| it.len() > 0));
                if let Victim::Worker(index) = victim {
                    self.kill_and_restart(Victim::Worker(1 - index));
                    self.workers[index].kill();
                } else {
                    self.kill_and_restart(victim);
                }
                project.write(&format!("go{round}"), "");
                waiting.join().unwrap()
            });
            if let Victim::Worker(_) = victim {
                self.kill_and_restart(victim);
            }
            match victim {
                Victim::Host => assert_eq!(result["error"]["code"], "interrupted"),
                _ => assert_eq!(result["output"], "done\n", "{victim:?}"),
            }
            assert_eq!((call(), &*project.read(&format!("log{round}"))), (result, "once\n"));
        }
    }

    fn survives_seeded_kills(mut self, quick_count: usize) {
        let count = std::env::var("SUBSTRATE_FAULTS").map_or(quick_count, |it| it.parse().unwrap());
        self.project.write("edits", "END");
        let environment = self.route.environment_on(self.project.path());
        let (is_over, answered) = (AtomicBool::new(false), AtomicUsize::new(0));
        let client = |client: usize| {
            let ids =
                (0..).map(|n| format!("c{client}n{n}e")).take_while(|_| !is_over.load(SeqCst));
            let results = ids.map(|id| leave_mark(&environment, client, &id));
            results.inspect(|_| _ = answered.fetch_add(1, SeqCst)).collect::<Vec<_>>()
        };
        let results: Vec<_> = std::thread::scope(|threads| {
            let clients: Vec<_> =
                (0..4).map(|index| threads.spawn(move || client(index))).collect();
            let mut random = StdRng::seed_from_u64(6);
            for _ in 0..count {
                let before = answered.load(SeqCst);
                let has_moved =
                    || answered.load(SeqCst) > before || clients.iter().any(|it| it.is_finished());
                eventually("calls are answered again", || has_moved().then_some(()));
                std::thread::sleep(Duration::from_micros(random.random_range(0..20_000)));
                self.kill_and_restart(*self.victims().choose(&mut random).unwrap());
            }
            is_over.store(true, SeqCst);
            clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
        });
        check_marks(self.project, &environment, &results);
    }
}

/// A call whose every run shows in the files.
fn leave_mark(environment: &Environment, client: usize, id: &str) -> Value {
    match client {
        0 => environment.call_as(id, "Bash", json!({"command": format!("echo {id} >> commands")})),
        1 => environment.call_as(
            id,
            "Edit",
            json!({"path": "edits", "oldString": "END", "newString": format!("{id}\nEND")}),
        ),
        _ => environment.call_as(
            id,
            "Write",
            json!({"path": format!("written/{id}"), "content": id}),
        ),
    }
}

fn check_marks(project: &Project, environment: &Environment, results: &[Value]) {
    let mut calls = std::collections::HashMap::<String, (usize, usize)>::new();
    for effect in
        environment.effects().iter().filter(|it| it["tool"] != "Bash" || it["path"].is_null())
    {
        calls.entry(effect["callId"].as_str().unwrap().into()).or_default().0 += 1;
    }
    let written = project.path().join("written").read_dir().unwrap().flatten().map(|it| it.path());
    let files = written.chain(["commands", "edits"].map(|name| project.path().join(name)));
    for text in files.map(|path| std::fs::read_to_string(path).unwrap_or_default()) {
        text.lines().filter(|line| *line != "END").for_each(|id| calls.get_mut(id).unwrap().1 += 1);
    }
    for result in results {
        let (effects, runs) = calls[result["id"].as_str().unwrap()];
        let is_right = match result["error"]["code"].as_str() {
            None => runs == 1,
            Some(code) => {
                code == "interrupted" && runs <= usize::from(result["effects"][0]["tool"] == "Bash")
            }
        };
        assert!(is_right && effects == 1, "{runs} runs and {effects} effects: {result}");
    }
    assert_eq!(calls.len(), results.len());
    let names = project.path().read_dir().unwrap().flatten().map(|it| it.file_name());
    assert_eq!(names.filter(|name| name.to_string_lossy().ends_with(".tmp")).count(), 0);
}

#[test]
#[ignore = "needs bubblewrap"]
fn needs_sandbox_a_directory_survives_each_kill_in_mid_call() {
    Cluster::on_directory(&project!()).survives_each_kill_in_mid_call();
}

#[test]
#[ignore = "needs bubblewrap and nats-server"]
fn needs_sandbox_needs_nats_survives_each_kill_in_mid_call() {
    Cluster::on_nats(&project!()).survives_each_kill_in_mid_call();
}

#[test]
#[ignore = "needs bubblewrap"]
fn needs_sandbox_a_directory_survives_seeded_faults() {
    Cluster::on_directory(&project!()).survives_seeded_kills(40);
}

#[test]
#[ignore = "needs bubblewrap and nats-server"]
fn needs_sandbox_needs_nats_survives_seeded_faults() {
    Cluster::on_nats(&project!()).survives_seeded_kills(12);
}

#[test]
#[ignore = "needs nats-server"]
fn needs_nats_environments_spread_over_hosts_and_stay_when_the_server_forgets() {
    let project = project!();
    let mut nats = Nats::start(project.home().join("nats"));
    let hosts = ["a", "b"].map(|state| Host::start(&project, &["--state", state]));
    let _workers = hosts.each_ref().map(|host| worker(&project, &nats.url, host));
    let relay = Host::start(&project, &["--relay", &nats.url]);
    let mut environments = Vec::new();
    eventually("each host has one", || {
        let environment = relay.route.environment(json!({"policy": {"maxOutputBytes": 8 << 20}}));
        environment.call("Write", json!({"path": "id", "content": environment.id}));
        environments.push(environment);
        let has_one = |host: &Host| {
            host.route.send("listEnvironments", json!({})).unwrap()["environmentIds"][0].is_string()
        };
        hosts.iter().all(has_one).then_some(())
    });

    let large = "é".repeat(1_500_000);
    environments[0].call("Write", json!({"path": "large", "content": large}));
    assert!(environments[0].call("Read", json!({"path": "large"}))["output"] == large);

    nats.process.kill();
    std::fs::remove_dir_all(project.home().join("nats")).unwrap();
    nats.restart();
    for environment in &environments {
        let read = || {
            environment.route.send("call", environment.request("", "Read", json!({"path": "id"})))
        };
        assert_eq!(eventually("its worker is back", || read().ok())["output"], environment.id);
    }
}

#[test]
fn a_worker_answers_damaged_files_and_goes_on() {
    let project = project!();
    let cluster = Cluster::on_directory(&project);
    let calls = project.home().join("broker/calls");
    std::fs::create_dir(calls.join("folder.json")).unwrap();
    std::os::unix::fs::symlink("nowhere", calls.join("link.json")).unwrap();
    let order = r#"{"operation":"listEnvironments","body":{},"waitMs":60000}"#;
    for contents in ["", &order[..30], &"[".repeat(100_000), &order.replace("listE", "../e")] {
        assert!(cluster.route.drop_file(contents)["error"]["hint"].is_string());
    }
    assert_eq!(cluster.route.drop_file(order.replace("60000", "0"))["error"]["code"], "no_answer");
    assert!(cluster.route.drop_file(format!("\u{feff}{order}\r\n"))["result"].is_object());

    let around_the_broker = json!({"workspace": {"kind": "existing", "root": project.home()}});
    assert_eq!(
        cluster.route.send("createEnvironment", around_the_broker).unwrap_err()["code"],
        "bad_workspace"
    );
}
