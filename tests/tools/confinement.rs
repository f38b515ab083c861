//! What a command can't reach, tried on scratch folders and on listeners of our own.

use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::path::Path;

use serde_json::json;
use substrate_test_support::tool_rig::{Environment, Host};
use substrate_test_support::{Project, eventually, project};

fn host_with(project: &Project, variable: &str, value: &str) -> Host {
    let mut command = project.command(&["host", "--listen=127.0.0.1:0"]);
    command.env(variable, value);
    Host::of(project, command)
}

fn plant(path: &Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

#[track_caller]
fn fails(environment: &Environment, command: &str) {
    let result = environment.bash(command);
    assert!(result["exitCode"].as_i64().is_some_and(|code| code != 0), "{command}: {result}");
    assert!(!result["output"].as_str().unwrap().contains("planted words"), "{command}: {result}");
}

#[test]
#[ignore = "needs bubblewrap"]
fn needs_sandbox_a_command_sees_its_toolchain_and_nothing_else_of_the_home_folder() {
    let project = project!();
    let home = project.home();
    plant(&home.join(".kit/bin/greet"), "#!/bin/sh\ncat \"${0%/*}/../lib/words\"");
    plant(&home.join(".kit/lib/words"), "hello");
    let private = ["notes", ".kit/credentials.toml", ".local/share/keyring"];
    private.iter().for_each(|name| plant(&home.join(name), "planted words"));
    plant(&home.join(".local/bin/other"), "");
    let path = format!("{0}/.kit/bin:{0}/.local/bin:{0}:/usr/bin:/bin", home.display());
    let host = host_with(&project, "PATH", &path);
    let environment = host.route.environment_on(project.path());

    assert_eq!(environment.bash("greet")["output"], "hello");
    let token = format!(".local/state/substrate/host-tokens/{}", host.port);
    for name in private.into_iter().chain([&*token]) {
        fails(&environment, &format!("cat {}", home.join(name).display()));
    }
    fails(&environment, &format!("echo x >> {}/.kit/bin/greet", home.display()));
}

#[test]
#[ignore = "needs bubblewrap"]
fn needs_sandbox_a_command_writes_only_in_its_roots() {
    let project = project!();
    let host = Host::start(&project, &[]);
    [".git/hooks/README", ".substrate/notes"]
        .iter()
        .for_each(|it| drop(project.write(it, "planted words")));
    let environment = host.route.environment_on(project.path());
    let outside = project.home().join("made");
    environment.bash(&format!(
        "mkdir -p {0}; echo x > {0}/made; ln -s {0} link; echo x > link/made",
        project.home().display()
    ));
    assert!(!outside.exists());
    for command in [
        "echo x > ../made",
        "test -w /usr/bin",
        "echo x > .git/hooks/pre-commit",
        "chmod 777 .git/hooks",
        "cat .substrate/notes",
        "echo x > .substrate/notes",
    ] {
        fails(&environment, command);
    }
    assert_eq!(project.path().join(".git/hooks").read_dir().unwrap().count(), 1);
    assert_eq!(project.read(".substrate/notes"), "planted words");
    let by_real_path = format!("echo x > {}/real", project.path().display());
    assert_eq!(
        (environment.bash(&by_real_path)["exitCode"].as_i64(), &*project.read("real")),
        (Some(0), "x\n")
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn needs_sandbox_the_hosts_own_files_are_hidden_in_a_workspace_that_holds_them() {
    let project = project!();
    let host = Host::start(&project, &[]);
    let environment = host.route.environment_on(project.home());
    let token = format!(".local/state/substrate/host-tokens/{}", host.port);
    fails(&environment, &format!("cat {token}"));
    fails(&environment, "perl -e 'exit !rename qw(.local/state moved)'");
    assert_eq!(environment.call("Read", json!({"path": token}))["error"]["code"], "hidden_path");
}

#[test]
#[ignore = "needs bubblewrap"]
fn needs_sandbox_a_command_has_no_variable_process_or_privilege_of_the_host() {
    let project = project!();
    let host = host_with(&project, "PLANTED_KEY", "planted words");
    let environment = host.route.environment(json!({}));
    let seen = environment.bash("env; cat /proc/[0-9]*/{environ,cmdline} /proc/self/status");
    let seen = seen["stdout"].as_str().unwrap();
    assert!(!seen.contains("PLANTED_KEY") && !seen.contains("--listen"), "{seen}");
    for line in ["CapEff:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"] {
        assert!(seen.contains(line), "{seen}");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn needs_sandbox_the_network_is_off_unless_the_policy_says_so_and_host_sockets_never_open() {
    let project = project!();
    let host = Host::start(&project, &[]);
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let name = format!("substrate-test-{}", rand::random::<u64>());
    let _abstract =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let _file = UnixListener::bind(project.path().join("socket")).unwrap();
    let by_tcp = format!("echo > /dev/tcp/127.0.0.1/{}", tcp.local_addr().unwrap().port());

    for enabled in [false, true] {
        let policy = json!({"network": {"enabled": enabled}, "process": {"allowExec": true}});
        let workspace = json!({"kind": "existing", "root": project.path()});
        let environment = host.route.environment(json!({"policy": policy, "workspace": workspace}));
        assert_eq!(environment.bash(&by_tcp)["isError"], !enabled);
        for address in [format!("\\0{name}"), "socket".into()] {
            let connect = format!(
                r#"socket(S, AF_UNIX, SOCK_STREAM, 0) and connect(S, pack_sockaddr_un("{address}"))"#
            );
            let result = environment
                .bash(&format!(r#"perl -MSocket -e 'print(({connect}) ? "open" : "shut")'"#));
            assert_eq!(result["output"], "shut");
        }
    }
}

#[test]
fn without_a_sandbox_a_command_is_refused_with_the_cure() {
    let project = project!();
    let complaint = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1";
    plant(&project.home().join("bin/bwrap"), complaint);
    let host = host_with(&project, "PATH", &project.home().join("bin").display().to_string());
    let error = host.route.environment_on(project.path()).bash("touch ran")["error"].take();
    assert_eq!(error["code"], "no_sandbox");
    assert!(error["hint"].as_str().unwrap().contains("bwrap-userns-restrict"));
    assert!(!project.path().join("ran").exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn needs_sandbox_a_command_ends_with_its_environment_and_with_its_host() {
    let project = project!();
    let mut host = Host::start(&project, &[]);
    for kills_host in [false, true] {
        let (environment, mark) =
            (host.route.environment(json!({})), format!("600.{}", rand::random::<u32>()));
        let is_running = || {
            let mut processes = std::fs::read_dir("/proc").unwrap().flatten();
            processes.any(|it| {
                std::fs::read_to_string(it.path().join("cmdline"))
                    .is_ok_and(|line| line.contains(&mark))
            })
        };
        let request = environment.request("1", "Bash", json!({"command": format!("sleep {mark}")}));
        std::thread::scope(|threads| {
            threads.spawn(|| environment.route.send_once("call", &request));
            eventually("it runs", || is_running().then_some(()));
            if kills_host {
                host.process.kill();
            } else {
                environment.send("destroyEnvironment", json!({})).unwrap();
            }
        });
        eventually("it has ended", || (!is_running()).then_some(()));
    }
}
