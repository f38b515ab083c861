//! Both brokers, with two workers, while faults strike workers, hosts, relays and the NATS server.

use rand::RngExt;
use serde_json::json;
use substrate_test_support::tool_rig::{Nats, Route};
use substrate_test_support::{Project, eventually, project, tool_rig};

use crate::injector::{Fault, Injector};
use crate::service::{Service, storm};
use crate::tools::{check_marks, mark, workspace};
use crate::trial::Probe;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Broker {
    Directory,
    Nats,
}

struct Cluster<'a> {
    project: &'a Project,
    route: Route,
    host: Service<'a>,
    workers: [Service<'a>; 2],
    /// With the relay through which clients reach it.
    nats: Option<(Nats, Service<'a>)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Victim {
    Worker(usize),
    Host,
    Server,
}

impl<'a> Cluster<'a> {
    fn start(project: &'a Project, injector: &Injector, broker: Broker) -> Self {
        let start = |arguments: &[&str]| Service::start(project, injector, arguments);
        let folder = project.home().join("broker");
        let nats = (broker == Broker::Nats).then(|| {
            let nats = Nats::start(folder.clone());
            let relay = start(&["host", "--relay", &nats.url]);
            (nats, relay)
        });
        let (address, route) = match &nats {
            Some((nats, relay)) => (nats.url.clone(), relay.route()),
            None => (folder.display().to_string(), Route::Directory(folder)),
        };
        let host = start(&["host"]);
        let workers =
            [(); 2].map(|()| start(&["worker", "--broker", &address, "--host", &host.url()]));
        Self { project, route, host, workers, nats }
    }

    fn victims(&self) -> Vec<Victim> {
        let server = self.nats.as_ref().map(|_| Victim::Server);
        [Victim::Worker(0), Victim::Worker(1), Victim::Host].into_iter().chain(server).collect()
    }

    fn kill_and_restart(&mut self, injector: &Injector, victim: Victim) {
        match victim {
            Victim::Worker(index) => self.workers[index].restart(injector),
            Victim::Host => self.host.restart(injector),
            Victim::Server => self.nats.as_mut().unwrap().0.restart(),
        }
    }

    /// Each victim dies while a command is certain to be running.
    fn survives_each_kill_in_mid_call(mut self, injector: &Injector) {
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
                    self.workers[1 - index].process.kill();
                }
                let waiting = threads.spawn(call);
                let log = project.path().join(format!("log{round}"));
                eventually("it runs", || log.metadata().ok().filter(|it| it.len() > 0));
                if let Victim::Worker(index) = victim {
                    self.kill_and_restart(injector, Victim::Worker(1 - index));
                    self.workers[index].process.kill();
                } else {
                    self.kill_and_restart(injector, victim);
                }
                project.write(&format!("go{round}"), "");
                waiting.join().unwrap()
            });
            if let Victim::Worker(_) = victim {
                self.kill_and_restart(injector, victim);
            }
            match victim {
                Victim::Host => assert_eq!(result["error"]["code"], "interrupted"),
                _ => assert_eq!(result["output"], "done\n", "{victim:?}"),
            }
            assert_eq!((call(), &*project.read(&format!("log{round}"))), (result, "once\n"));
        }
    }
}

fn survive(broker: Broker, fault: Fault, quick: usize) {
    let share = if broker == Broker::Nats { 0.1 } else { 0.5 };
    let what = format!("{}, {broker:?} broker", fault.name());
    let (mut trial, mut injector) =
        (Probe::scaled("tool calls", what, quick, share), Injector::new(fault));
    let project = project!();
    let mut cluster = Cluster::start(&project, &injector, broker);
    let environment = workspace(&project, &cluster.route);
    let request = |client, nth| mark(&environment, client, &format!("c{client}n{nth}e"));
    let call = |client, nth| {
        let request = request(client, nth);
        // Only a host whose disk fails may refuse the request itself.
        let first = environment.route.send("call", request.clone());
        assert!(first.is_ok() || fault == Fault::FullDisk, "{first:?}");
        (request, first.ok())
    };
    let calls = storm(&mut trial, &mut injector, 4, call, |trial, injector, strike| {
        let relay = cluster.nats.iter_mut().map(|(_, relay)| relay);
        for service in cluster.workers.iter_mut().chain([&mut cluster.host]).chain(relay) {
            service.restart_if_killed(injector, &strike);
        }
        if (broker, fault) == (Broker::Nats, Fault::Kill) && trial.random.random_ratio(1, 3) {
            cluster.kill_and_restart(injector, Victim::Server);
            trial.count();
        }
    });
    // The broker has done its part, and would only make asking again slow.
    let direct = tool_rig::Environment { route: cluster.host.route(), id: environment.id.clone() };
    check_marks(&project, &direct, fault, &calls);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_directory_survives_each_kill_in_mid_call_needs_sandbox() {
    let injector = Injector::new(Fault::Kill);
    Cluster::start(&project!(), &injector, Broker::Directory)
        .survives_each_kill_in_mid_call(&injector);
}

#[test]
#[ignore = "needs bubblewrap and nats-server"]
fn nats_survives_each_kill_in_mid_call_needs_sandbox_needs_nats() {
    let injector = Injector::new(Fault::Kill);
    Cluster::start(&project!(), &injector, Broker::Nats).survives_each_kill_in_mid_call(&injector);
}

#[test]
#[ignore = "needs bubblewrap"]
fn directory_kill_needs_sandbox() {
    survive(Broker::Directory, Fault::Kill, 40);
}

#[test]
#[ignore = "needs bubblewrap"]
fn directory_full_disk_needs_sandbox() {
    survive(Broker::Directory, Fault::FullDisk, 10);
}

#[test]
#[ignore = "needs bubblewrap"]
fn directory_dropped_connection_needs_sandbox() {
    survive(Broker::Directory, Fault::DroppedConnection, 10);
}

#[test]
#[ignore = "needs bubblewrap and nats-server"]
fn nats_kill_needs_sandbox_needs_nats() {
    survive(Broker::Nats, Fault::Kill, 12);
}

#[test]
#[ignore = "needs bubblewrap and nats-server"]
fn nats_dropped_connection_needs_sandbox_needs_nats() {
    survive(Broker::Nats, Fault::DroppedConnection, 6);
}
