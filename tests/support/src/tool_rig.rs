//! Starts hosts, workers and NATS servers on loopback, and talks to them.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::{Project, Running, eventually};

/// A result, or the error in its place.
pub type Reply = Result<Value, Value>;

pub struct Host {
    pub process: Running,
    pub route: Route,
    pub port: u16,
    arguments: Vec<String>,
}

impl Host {
    pub fn start(project: &Project, arguments: &[&str]) -> Self {
        let mut host = Self::of(
            project,
            project.command(&[&["host", "--listen=127.0.0.1:0"], arguments].concat()),
        );
        host.arguments = arguments.iter().map(|word| word.to_string()).collect();
        host
    }

    pub fn of(project: &Project, command: Command) -> Self {
        let (process, url) = Running::ready(command).expect("the host starts");
        let port = url.rsplit(':').next().unwrap().parse().unwrap();
        let token = project.home().join(format!(".local/state/substrate/host-tokens/{port}"));
        Self { process, route: Route::Http { port, token }, port, arguments: Vec::new() }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Kills it, and starts another on the same port.
    pub fn restart(&mut self, project: &Project) {
        self.process.kill();
        self.process = eventually("the port is free", || {
            let mut command =
                project.command(&["host", &format!("--listen=127.0.0.1:{}", self.port)]);
            command.args(&self.arguments);
            Some(Running::ready(command)?.0)
        });
    }
}

pub fn worker(project: &Project, broker: &str, host: &Host) -> Running {
    let command = project.command(&["worker", "--broker", broker, "--host", &host.url()]);
    Running::ready(command).expect("the worker starts").0
}

pub struct Nats {
    pub process: Running,
    pub url: String,
    store: PathBuf,
}

impl Nats {
    pub fn start(store: PathBuf) -> Self {
        Self::start_with(store, &[])
    }

    pub fn start_with(store: PathBuf, flags: &[&str]) -> Self {
        Self::on_port(store, "-1", flags).expect("nats-server starts")
    }

    pub fn restart(&mut self) {
        self.process.kill();
        let port = self.url.rsplit(':').next().unwrap();
        *self = eventually("the port is free", || Self::on_port(self.store.clone(), port, &[]));
    }

    fn on_port(store: PathBuf, port: &str, flags: &[&str]) -> Option<Self> {
        let mut command = Command::new("nats-server");
        command.args(["-js", "-a", "127.0.0.1", "-p", port, "-sd"]).arg(&store);
        command.args(["--user", "tester", "--pass", "p@ss"]).args(flags);
        let mut process = Running(command.stderr(Stdio::piped()).spawn().unwrap());
        let mut log =
            BufReader::new(process.0.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address =
            log.find_map(|line| Some(line.split_once("client connections on ")?.1.to_owned()))?;
        log.find(|line| line.contains("Server is ready"))?;
        std::thread::spawn(move || log.count());
        Some(Self { process, url: format!("nats://tester:p%40ss@{address}"), store })
    }
}

/// One HTTP exchange: the status and the body. `None` when the connection fails.
pub fn http(port: u16, line: &str, headers: &str, body: &str) -> Option<(u16, Value)> {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).ok()?;
    let length = body.len();
    let head = format!("{line} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n{headers}");
    stream.write_all(format!("{head}Content-Length: {length}\r\n\r\n{body}").as_bytes()).ok()?;
    let mut response = String::new();
    stream.read_to_string(&mut response).ok()?;
    let status = response.get(9..12)?.parse().ok()?;
    // hyper refuses a long head by itself, with no body.
    if matches!(status, 414 | 431) {
        return Some((status, Value::Null));
    }
    Some((status, serde_json::from_str(response.split_once("\r\n\r\n")?.1).ok()?))
}

#[derive(Clone)]
pub enum Route {
    Http { port: u16, token: PathBuf },
    Directory(PathBuf),
}

impl Route {
    pub fn authorization(&self) -> String {
        let Self::Http { token, .. } = self else { panic!("a folder has no token") };
        format!("Authorization: Bearer {}\r\n", std::fs::read_to_string(token).unwrap_or_default())
    }

    pub fn send_once(&self, operation: &str, body: &Value) -> Option<Reply> {
        let mut answer = match self {
            Self::Http { port, .. } => {
                let line = format!("POST /v1/{operation}");
                match http(*port, &line, &self.authorization(), &body.to_string())? {
                    (200, result) => json!({"result": result}),
                    (401, _) => return None,
                    (_, refusal) => refusal,
                }
            }
            Self::Directory(_) => self.drop_file(
                json!({"operation": operation, "body": body, "waitMs": 120_000}).to_string(),
            ),
        };
        Some(answer.get_mut("result").map(Value::take).ok_or(answer["error"].take()))
    }

    /// Puts any bytes into a broker's folder, and returns the answer.
    pub fn drop_file(&self, contents: impl AsRef<[u8]>) -> Value {
        let Self::Directory(folder) = self else { panic!("only a folder takes files") };
        let name = format!("{}.json", rand::random::<u64>());
        let draft = folder.join(format!("calls/{name}.tmp"));
        std::fs::write(&draft, contents).unwrap();
        std::fs::rename(draft, folder.join("calls").join(&name)).unwrap();
        let answer = eventually("a worker answers", || {
            std::fs::read(folder.join("results").join(&name)).ok()
        });
        serde_json::from_slice(&answer).unwrap()
    }

    /// Sends again until the host is there to answer, as the SDKs do.
    pub fn send(&self, operation: &str, body: Value) -> Reply {
        eventually("the host answers", || self.send_once(operation, &body))
    }

    /// An environment that may run commands, with one session.
    pub fn environment(&self, mut options: Value) -> Environment {
        if options.get("policy").is_none() {
            options["policy"] = json!({"process": {"allowExec": true}});
        }
        let id = self.send("createEnvironment", options).unwrap()["id"].take();
        let environment = Environment { route: self.clone(), id };
        environment.send("createSession", json!({"sessionId": "s"})).unwrap();
        environment
    }

    pub fn environment_on(&self, root: PathBuf) -> Environment {
        self.environment(json!({"workspace": {"kind": "existing", "root": root}}))
    }
}

pub struct Environment {
    pub route: Route,
    pub id: Value,
}

impl Environment {
    pub fn send(&self, operation: &str, mut body: Value) -> Reply {
        body["environmentId"] = self.id.clone();
        self.route.send(operation, body)
    }

    pub fn request(&self, id: &str, name: &str, input: Value) -> Value {
        json!({"environmentId": self.id, "sessionId": "s", "id": id, "name": name, "input": input})
    }

    #[track_caller]
    pub fn call_as(&self, id: &str, name: &str, input: Value) -> Value {
        self.route.send("call", self.request(id, name, input)).unwrap()
    }

    #[track_caller]
    pub fn call(&self, name: &str, input: Value) -> Value {
        self.call_as(&rand::random::<u64>().to_string(), name, input)
    }

    #[track_caller]
    pub fn bash(&self, command: &str) -> Value {
        self.call("Bash", json!({"command": command}))
    }

    pub fn effects(&self) -> Vec<Value> {
        let (mut effects, mut cursor) = (Vec::new(), json!(0));
        while !cursor.is_null() {
            let mut page = self.send("listEffects", json!({"cursor": cursor})).unwrap();
            effects.append(page["effects"].as_array_mut().unwrap());
            cursor = page["next"].take();
        }
        effects
    }
}

/// Runs a program that must succeed, in the project and with its environment.
#[track_caller]
pub fn succeeds(project: &Project, command: &mut Command) -> String {
    let command = command.current_dir(project.path()).envs(project.environment());
    for variable in ["XDG_STATE_HOME", "SUBSTRATE_HOST_TOKEN", "VIRTUAL_ENV"] {
        command.env_remove(variable);
    }
    let output = command.stdin(Stdio::null()).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{stdout}{stderr}");
    stdout
}
