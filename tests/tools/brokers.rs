//! How the brokers place environments, and what they make of bad files. tests/faults kills them.

use serde_json::json;
use substrate_test_support::tool_rig::{Host, Nats, Route, worker};
use substrate_test_support::{Running, eventually, project};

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
    let (host, folder) = (Host::start(&project, &[]), project.home().join("broker"));
    let _workers = [(); 2].map(|()| worker(&project, folder.to_str().unwrap(), &host));
    let (calls, route) = (folder.join("calls"), Route::Directory(folder));
    std::fs::create_dir(calls.join("folder.json")).unwrap();
    std::os::unix::fs::symlink("nowhere", calls.join("link.json")).unwrap();
    let order = r#"{"operation":"listEnvironments","body":{},"waitMs":60000}"#;
    for contents in ["", &order[..30], &"[".repeat(100_000), &order.replace("listE", "../e")] {
        assert!(route.drop_file(contents)["error"]["hint"].is_string());
    }
    assert_eq!(route.drop_file(order.replace("60000", "0"))["error"]["code"], "no_answer");
    assert!(route.drop_file(format!("\u{feff}{order}\r\n"))["result"].is_object());

    let around_the_broker = json!({"workspace": {"kind": "existing", "root": project.home()}});
    assert_eq!(
        route.send("createEnvironment", around_the_broker).unwrap_err()["code"],
        "bad_workspace"
    );
}

#[test]
#[ignore = "needs nats-server"]
fn needs_nats_tls_is_used_when_asked_for_and_its_certificate_is_checked() {
    let project = project!();
    let make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=q \
                -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    assert!(project.shell(make).output().unwrap().status.success());
    let [cert, key] = ["cert.pem", "key.pem"].map(|name| project.path().join(name));
    let flags = ["--tls", "--tlscert", cert.to_str().unwrap(), "--tlskey", key.to_str().unwrap()];
    let secure = Nats::start_with(project.home().join("secure"), &flags);
    let plain = Nats::start(project.home().join("plain"));
    let [secure_url, plain_url] = [&secure, &plain].map(|nats| nats.url.replace("nats:", "tls:"));

    for url in [&secure_url, &plain_url] {
        let refused = project.command(&["host", "--listen=127.0.0.1:0", "--relay", url]).output();
        let said = String::from_utf8(refused.unwrap().stderr).unwrap();
        assert!(said.starts_with("error:") && !said.contains("p%40ss"), "{said}");
    }

    let trusting = |arguments: &[&str]| {
        let mut command = project.command(arguments);
        command.env("SSL_CERT_FILE", &cert);
        command
    };
    let host = Host::start(&project, &[]);
    let _worker =
        Running::ready(trusting(&["worker", "--broker", &secure_url, "--host", &host.url()]));
    let relay =
        Host::of(&project, trusting(&["host", "--listen=127.0.0.1:0", "--relay", &secure_url]));
    let environment = relay.route.environment(json!({}));
    environment.call("Write", json!({"path": "f", "content": "sealed"}));
    assert_eq!(environment.call("Read", json!({"path": "f"}))["output"], "sealed");
}

/// As when a tunnel to another machine takes the port of a host that was killed.
#[test]
fn a_stale_token_file_does_not_hide_the_given_token() {
    let project = project!();
    let given = |arguments: &[&str]| {
        let mut command = project.command(arguments);
        command.env("SUBSTRATE_HOST_TOKEN", "a-token-of-some-length");
        command
    };
    let host = Host::of(&project, given(&["host", "--listen=127.0.0.1:0"]));
    let Route::Http { token, .. } = &host.route else { unreachable!() };
    std::fs::write(token, "stale").unwrap();
    let folder = project.home().join("broker");
    let worker = given(&["worker", "--broker", folder.to_str().unwrap(), "--host", &host.url()]);
    let _worker = Running::ready(worker).unwrap();
    Route::Directory(folder).send("listEnvironments", json!({})).unwrap();
}
