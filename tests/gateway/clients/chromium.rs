//! Headless Chromium at the size of a phone, driven through its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use substrate_test_support::{Project, Running};

use super::browser::Browser;

/// It takes commands on descriptor 3 and answers on 4, and can look up no name.
const START: &str = "exec chromium --headless --no-sandbox --remote-debugging-pipe --no-first-run \
    --disable-background-networking --disable-component-update --no-proxy-server --ignore-certificate-errors \
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' 3<&0 4>&1 </dev/null >/dev/null 2>&1";

pub struct Chromium {
    process: Running,
    answers: BufReader<ChildStdout>,
    session: Value,
    sent: u64,
}

impl Chromium {
    pub fn start(project: &Project) -> Self {
        let mut command = Command::new("sh");
        command.args(["-c", START]).env_clear().envs(project.environment()).stdin(Stdio::piped());
        let mut process = Running::start(&mut command);
        let answers = BufReader::new(process.0.stdout.take().unwrap());
        let mut browser = Self { process, answers, session: Value::Null, sent: 0 };
        let mut target = browser.send("Target.createTarget", json!({"url": "about:blank"}));
        target["flatten"] = true.into();
        browser.session = browser.send("Target.attachToTarget", target)["sessionId"].take();
        let phone = json!({"width": 390, "height": 844, "deviceScaleFactor": 1, "mobile": true});
        browser.send("Emulation.setDeviceMetricsOverride", phone);
        browser
    }

    /// Null when the page was replaced meanwhile.
    fn send(&mut self, method: &str, params: Value) -> Value {
        self.sent += 1;
        let mut message = json!({"id": self.sent, "method": method, "params": params});
        if !self.session.is_null() {
            message["sessionId"] = self.session.clone();
        }
        self.process
            .0
            .stdin
            .as_ref()
            .unwrap()
            .write_all(format!("{message}\0").as_bytes())
            .unwrap();
        let mut answers = (&mut self.answers)
            .split(0)
            .map(|bytes| serde_json::from_slice::<Value>(&bytes.unwrap()).unwrap());
        answers.find(|answer| answer["id"] == self.sent).expect("Chromium is there")["result"]
            .take()
    }

    pub fn turn_scripts_off(&mut self) {
        self.send("Emulation.setScriptExecutionDisabled", json!({"value": true}));
    }
}

impl Browser for Chromium {
    fn evaluate(&mut self, expression: &str) -> Value {
        let call = json!({"expression": expression, "returnByValue": true});
        self.send("Runtime.evaluate", call)["result"]["value"].take()
    }

    fn visit(&mut self, url: &str) {
        self.send("Page.navigate", json!({"url": url}));
    }
}

impl Drop for Chromium {
    /// Closing the pipe makes it end its own helpers, which killing it would leave behind.
    fn drop(&mut self) {
        let _ = self.process.0.wait();
    }
}
