//! Processes that go on running under an injector, and are started again when it kills them.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{ChildStdout, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use rand::RngExt;
use serde_json::{Value, json};
use substrate_test_support::tool_rig::Route;
use substrate_test_support::{Project, Running, eventually};

use crate::injector::{Injector, Strike};
use crate::trial::Probe;

pub struct Service<'a> {
    project: &'a Project,
    /// Such as strace; often empty.
    wrapper: Vec<String>,
    arguments: Vec<String>,
    pub process: Running,
    output: BufReader<ChildStdout>,
    /// Zero if it listens on none.
    pub port: u16,
}

impl<'a> Service<'a> {
    /// Returns once it is ready. `serve` and `host` get a port, which they keep when restarted.
    pub fn start(project: &'a Project, injector: &Injector, arguments: &[&str]) -> Self {
        Self::behind(project, injector, &[], arguments)
    }

    pub fn behind(
        project: &'a Project,
        injector: &Injector,
        wrapper: &[&str],
        arguments: &[&str],
    ) -> Self {
        Self::on_port(project, injector, wrapper, arguments, 0).expect("it starts")
    }

    fn on_port(
        project: &'a Project,
        injector: &Injector,
        wrapper: &[&str],
        arguments: &[&str],
        port: u16,
    ) -> Option<Self> {
        let mut command = match wrapper {
            [] => project.command(arguments),
            _ => crate::behind(project, wrapper, arguments),
        };
        let listens = ["serve", "host"].contains(&arguments[0]);
        if listens {
            command.arg(format!("--listen=127.0.0.1:{port}"));
        }
        let log = File::options().create(true).append(true).open(log(project)).unwrap();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log);
        let mut process = Running(injector.spawn(command));
        let output = BufReader::new(process.0.stdout.take().unwrap());
        let [wrapper, arguments] =
            [wrapper, arguments].map(|words| words.iter().map(|it| it.to_string()).collect());
        let mut service = Self { project, wrapper, arguments, process, output, port };
        if service.arguments[0] == "mcp" {
            let about = json!({"name": "test", "version": "1"});
            let hello =
                json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about});
            service.ask("initialize", hello)?;
            service.tell(json!({"method": "notifications/initialized"}))?;
        } else if let first = service.line()?
            && listens
        {
            service.port = first.rsplit(':').next()?.parse().unwrap();
        }
        Some(service)
    }

    pub fn restart(&mut self, injector: &Injector) {
        self.process.kill();
        let [wrapper, arguments] = [&self.wrapper, &self.arguments]
            .map(|words| words.iter().map(String::as_str).collect::<Vec<_>>());
        let start = || Self::on_port(self.project, injector, &wrapper, &arguments, self.port);
        *self = eventually("the port is free", start);
    }

    pub fn restart_if_killed(&mut self, injector: &Injector, strike: &Option<Strike>) {
        if strike.as_ref().is_some_and(|strike| strike.killed == Some(self.process.0.id())) {
            self.restart(injector);
        }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// The way to a host or relay.
    pub fn route(&self) -> Route {
        let tokens = self.project.home().join(".local/state/substrate/host-tokens");
        Route::Http { port: self.port, token: tokens.join(self.port.to_string()) }
    }

    /// The result of an MCP request. `None` if the server dies first.
    pub fn ask(&mut self, method: &str, params: Value) -> Option<Value> {
        self.tell(json!({"id": rand::random::<u32>(), "method": method, "params": params}))?;
        Some(serde_json::from_str::<Value>(&self.line()?).unwrap()["result"].take())
    }

    fn tell(&mut self, mut message: Value) -> Option<()> {
        message["jsonrpc"] = "2.0".into();
        self.process.0.stdin.as_ref()?.write_all(format!("{message}\n").as_bytes()).ok()
    }

    fn line(&mut self) -> Option<String> {
        let mut line = String::new();
        self.output.read_line(&mut line).ok()?;
        line.strip_suffix('\n').map(Into::into)
    }
}

impl Drop for Service<'_> {
    fn drop(&mut self) {
        let said = std::fs::read_to_string(log(self.project)).unwrap_or_default();
        assert!(std::thread::panicking() || !said.contains("panicked"), "{said}");
    }
}

fn log(project: &Project) -> PathBuf {
    project.home().join("errors")
}

/// Strikes again and again while `clients` threads each repeat `work`, and returns all that it gave.
/// `work` is told its client and how often that has done it, and `mend` follows each strike.
pub fn storm<T: Send>(
    trial: &mut Probe,
    injector: &mut Injector,
    clients: usize,
    work: impl Fn(usize, usize) -> T + Sync,
    mut mend: impl FnMut(&mut Probe, &Injector, Option<Strike>),
) -> Vec<T> {
    struct Ends<'a>(&'a AtomicBool);
    impl Drop for Ends<'_> {
        fn drop(&mut self) {
            self.0.store(true, SeqCst);
        }
    }
    let (is_over, answered) = (AtomicBool::new(false), AtomicUsize::new(0));
    let client = |client| {
        let _even_at_a_panic = Ends(&is_over);
        let results = (0..).take_while(|_| !is_over.load(SeqCst)).map(|nth| work(client, nth));
        results.inspect(|_| _ = answered.fetch_add(1, SeqCst)).collect::<Vec<_>>()
    };
    std::thread::scope(|threads| {
        let clients: Vec<_> = (0..clients).map(|it| threads.spawn(move || client(it))).collect();
        let ends = Ends(&is_over);
        let until = |what, holds: &dyn Fn() -> bool| {
            eventually(what, || (holds() || is_over.load(SeqCst)).then_some(()));
        };
        while trial.goes_on() && !is_over.load(SeqCst) {
            let (before, nth) = (answered.load(SeqCst), trial.random.random_range(0..40));
            until("work goes on", &|| answered.load(SeqCst) > before);
            injector.arm_when(trial, move |passed| passed >= nth);
            until("it strikes", &|| injector.strike().is_some());
            std::thread::sleep(Duration::from_micros(trial.random.random_range(0..2000)));
            let strike = injector.heal(trial);
            mend(trial, injector, strike);
        }
        drop(ends);
        clients.into_iter().flat_map(|client| client.join().unwrap()).collect()
    })
}
