//! Headless Firefox, driven through its Marionette protocol.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use substrate_test_support::{Project, Running, eventually};

use super::browser::Browser;

/// It picks its own port, and can look up no name.
const SETTINGS: &str = r#"user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
"#;

pub struct Firefox {
    process: Running,
    connection: BufReader<TcpStream>,
}

impl Firefox {
    pub fn start(project: &Project) -> Self {
        let profile = project.path().join("firefox");
        fs::create_dir(&profile).unwrap();
        fs::write(profile.join("user.js"), SETTINGS).unwrap();
        let mut command = Command::new("firefox-esr");
        command.args(["--headless", "--marionette", "--remote-allow-system-access", "--profile"]);
        command.arg(&profile).env_clear().envs(project.environment()).stderr(Stdio::null());
        let process = Running::start(&mut command);
        let port: u16 = eventually("Firefox listens", || {
            fs::read_to_string(profile.join("MarionetteActivePort")).ok()?.trim().parse().ok()
        });
        let connection = BufReader::new(TcpStream::connect(("127.0.0.1", port)).unwrap());
        let mut firefox = Self { process, connection };
        firefox.receive();
        firefox.send("WebDriver:NewSession", json!({"acceptInsecureCerts": true}));
        firefox
    }

    fn receive(&mut self) -> Value {
        let mut length = Vec::new();
        self.connection.read_until(b':', &mut length).unwrap();
        let length = String::from_utf8(length).unwrap().trim_end_matches(':').parse().unwrap();
        serde_json::from_reader(self.connection.by_ref().take(length)).unwrap()
    }

    fn post(&mut self, command: &str, parameters: Value) -> std::io::Result<()> {
        let message = json!([0, 1, command, parameters]).to_string();
        write!(self.connection.get_mut(), "{}:{message}", message.len())
    }

    fn send(&mut self, command: &str, parameters: Value) -> Value {
        self.post(command, parameters).unwrap();
        self.receive()[3].take()
    }

    /// Unloads the tab, as a phone does when memory is short, and goes back to it after `meanwhile`.
    pub fn discard_tab(&mut self, meanwhile: impl FnOnce()) {
        let handle = self.send("WebDriver:GetWindowHandle", json!({}))["value"].take();
        let other = self.send("WebDriver:NewWindow", json!({"type": "tab"}));
        self.send("WebDriver:SwitchToWindow", other);
        self.send("Marionette:SetContext", json!({"value": "chrome"}));
        let discard = "gBrowser.prepareDiscardBrowser(gBrowser.tabs[0])\
                       .then(() => gBrowser.discardBrowser(gBrowser.tabs[0], true))";
        assert_eq!(self.evaluate(discard), true);
        meanwhile();
        self.evaluate("void (gBrowser.selectedTab = gBrowser.tabs[0])");
        self.send("Marionette:SetContext", json!({"value": "content"}));
        self.send("WebDriver:SwitchToWindow", json!({"handle": handle}));
    }
}

impl Browser for Firefox {
    fn evaluate(&mut self, expression: &str) -> Value {
        let script = json!({"script": format!("return ({expression})"), "args": []});
        self.send("WebDriver:ExecuteScript", script)["value"].take()
    }

    fn visit(&mut self, url: &str) {
        self.send("WebDriver:Navigate", json!({"url": url}));
    }
}

impl Drop for Firefox {
    /// Killing it would leave its helpers behind.
    fn drop(&mut self) {
        if self.post("Marionette:Quit", json!({"flags": ["eForceQuit"]})).is_ok() {
            let _ = self.process.0.wait();
        }
    }
}
