//! An MCP client: either a bare one, or the official Python client behind the same pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use substrate_test_support::{Project, Running, python, text};

const BRIDGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/gateway/clients/official_mcp.py");

pub struct Client {
    process: Running,
    answers: BufReader<ChildStdout>,
    sent: u64,
    /// What the server said of itself.
    pub greeting: Value,
}

#[derive(Debug)]
pub struct Answer {
    pub text: String,
    pub data: Value,
    pub is_error: bool,
}

impl Client {
    pub fn bare(project: &Project, name: &str) -> Self {
        Self::start(&mut project.command(&["mcp", "--as", name]))
    }

    /// `server` is a name to take on standard input and output, or an invite URL. `mode` is the
    /// client's: a protocol version, `auto` or `legacy`.
    pub fn official(project: &Project, server: &str, mode: &str) -> Self {
        let mut command = Command::new(python());
        command
            .current_dir(project.path())
            .env_clear()
            .envs(project.environment())
            .args([BRIDGE, mode]);
        match server.starts_with("http") {
            true => command.arg(format!("{server}/mcp")),
            false => command.arg(&project.binary).args(["mcp", "--as", server]),
        };
        Self::start(&mut command)
    }

    pub fn start(command: &mut Command) -> Self {
        let mut process = Running::start(command.stdin(Stdio::piped()));
        let answers = BufReader::new(process.0.stdout.take().unwrap());
        let mut client = Self { process, answers, sent: 0, greeting: Value::Null };
        let about = json!({"name": "test", "version": "1"});
        let opening =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about});
        client.greeting = client.ask("initialize", opening)["result"].take();
        client.write(json!({"method": "notifications/initialized"}));
        client
    }

    pub fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.process
            .0
            .stdin
            .as_ref()
            .unwrap()
            .write_all(format!("{message}\n").as_bytes())
            .unwrap();
    }

    fn send(&mut self, method: &str, params: Value) -> u64 {
        self.sent += 1;
        self.write(json!({"id": self.sent, "method": method, "params": params}));
        self.sent
    }

    fn receive(&mut self) -> Value {
        let line = (&mut self.answers).lines().next().expect("the server is there").unwrap();
        let answer: Value = serde_json::from_str(&line).unwrap();
        assert_eq!(answer["id"], self.sent, "{answer}");
        answer
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        self.receive()
    }

    /// Starts a call, which is about the room `api` unless it says otherwise.
    pub fn begin(&mut self, tool: &str, mut arguments: Value) -> u64 {
        arguments.as_object_mut().unwrap().entry("room").or_insert("api".into());
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    pub fn finish(&mut self) -> Answer {
        let mut result = self.receive()["result"].take();
        let text = text(&result["content"][0]["text"]).into();
        Answer {
            text,
            data: result["structuredContent"].take(),
            is_error: result["isError"] == true,
        }
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Answer {
        self.begin(tool, arguments);
        let answer = self.finish();
        assert!(!answer.is_error, "{answer:?}");
        answer
    }

    /// Checks that the call is refused with this code, and returns the text.
    #[track_caller]
    pub fn refused(&mut self, tool: &str, arguments: Value, code: &str) -> String {
        self.begin(tool, arguments);
        let answer = self.finish();
        assert!(answer.is_error && answer.data["error"]["code"] == code, "{answer:?}");
        answer.text
    }

    /// Closes the server's input, and returns its exit status.
    pub fn hang_up(mut self) -> Option<i32> {
        self.process.0.wait().unwrap().code()
    }
}
