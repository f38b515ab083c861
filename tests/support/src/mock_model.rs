//! A model server on loopback that answers as a test tells it to, in any provider's format.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Request {
    /// Counted from 0.
    pub number: usize,
    pub path: String,
    /// In lower case.
    pub headers: String,
    pub body: Value,
}

impl Request {
    pub fn text(&self) -> String {
        self.body.to_string()
    }

    /// Keeps it for `tests/checks/model_requests.py`, if Substrate sent it. A coding agent says who
    /// it is, and a test that only wants a stream sends an empty body.
    fn log(&self) {
        let Some(path) = std::env::var_os("SUBSTRATE_TEST_REQUESTS") else { return };
        if !self.headers.contains("user-agent:") && self.body != json!({}) {
            let line = format!("{}\n", json!({"path": self.path, "body": self.body}));
            let mut log = File::options().create(true).append(true).open(path).unwrap();
            log.write_all(line.as_bytes()).unwrap();
        }
    }

    /// How many tool results it carries, in whichever API.
    pub fn tool_results(&self) -> usize {
        let marks = [
            "\"tool_use_id\"",
            "\"function_call_output\"",
            "\"functionResponse\"",
            "\"role\":\"tool\"",
        ];
        marks.iter().map(|mark| self.text().matches(mark).count()).sum()
    }
}

/// Every whole answer reports 15 input tokens, 5 of them cached, and 7 output tokens, 2 of them
/// for reasoning, as far as its API can say so.
pub enum Reply {
    Text(String),
    Call(&'static str, Value),
    /// Text, and then a call.
    Step(&'static str, &'static str, Value),
    /// Text, and then the reason that the model ran out of tokens.
    OutOfRoom(&'static str),
    /// Text, and then the connection closes.
    Cut(&'static str),
    /// Text, and then an error event.
    Broken(&'static str),
    /// Text, and then silence until the client hangs up.
    Stall(&'static str),
    Status(u16, String),
    /// Status 429, with a `Retry-After` of this many seconds.
    Wait(u64),
    /// These very events, and then the connection closes.
    Events(Vec<Value>),
}

pub fn text(text: impl Into<String>) -> Reply {
    Reply::Text(text.into())
}

#[derive(Clone)]
pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    hang_ups: Arc<AtomicUsize>,
}

impl Server {
    pub fn start(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { url, requests: Arc::default(), hang_ups: Arc::default() };
        let (shared, script) = (server.clone(), Arc::new(script));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (server, script) = (shared.clone(), script.clone());
                std::thread::spawn(move || server.serve(stream, &*script));
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// How many clients have left a stalled answer.
    pub fn hang_ups(&self) -> usize {
        self.hang_ups.load(Ordering::SeqCst)
    }

    fn serve(&self, mut stream: TcpStream, script: &dyn Fn(&Request) -> Reply) -> Option<()> {
        let mut reader = BufReader::new(stream.try_clone().ok()?);
        let head: Vec<_> = (&mut reader)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let path = head.first()?.strip_prefix("POST ")?.split(' ').next()?.to_owned();
        let headers = head.join("\n").to_lowercase();
        let length = headers.split("content-length: ").nth(1)?.lines().next()?.parse().ok()?;
        let mut body = vec![0; length];
        reader.read_exact(&mut body).ok()?;
        let body = serde_json::from_slice(&body).ok()?;
        let mut requests = self.requests.lock().unwrap();
        let request = Request { number: requests.len(), path, headers, body };
        requests.push(request.clone());
        drop(requests);
        request.log();

        let reply = script(&request);
        if let Reply::Wait(seconds) = reply {
            let headers = format!("retry-after: {seconds}\r\nconnection: close");
            let body =
                json!({"type": "error", "error": {"type": "rate_limit_error", "message": "Later"}});
            return write!(stream, "HTTP/1.1 429 No\r\n{headers}\r\n\r\n{body}").ok();
        }
        if let Reply::Status(status, body) = &reply {
            let headers = "retry-after-ms: 1\r\nconnection: close";
            return write!(stream, "HTTP/1.1 {status} No\r\n{headers}\r\n\r\n{body}").ok();
        }
        let headers = "content-type: text/event-stream\r\nconnection: close";
        write!(stream, "HTTP/1.1 200 OK\r\n{headers}\r\n\r\n").ok()?;
        for event in events(&request, &reply) {
            let line = match (&event, event["type"].as_str()) {
                _ if request.path.ends_with("/api/chat") => format!("{event}\n"),
                (Value::String(marker), _) => format!("data: {marker}\n\n"),
                (_, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
                _ => format!("data: {event}\r\n\r\n"),
            };
            stream.write_all(line.as_bytes()).ok()?;
        }
        if matches!(reply, Reply::Stall(_)) {
            let _ = reader.read(&mut [0]);
            self.hang_ups.fetch_add(1, Ordering::SeqCst);
        }
        Some(())
    }
}

struct Content<'a> {
    words: Vec<&'a str>,
    call: Option<(String, &'a str, &'a Value)>,
    is_out_of_room: bool,
}

fn events(request: &Request, reply: &Reply) -> Vec<Value> {
    let (text, call) = match reply {
        Reply::Text(text) => (text.as_str(), None),
        Reply::Call(name, input) => ("", Some((format!("call_{}", request.number), *name, input))),
        Reply::Step(text, name, input) => {
            (*text, Some((format!("call_{}", request.number), *name, input)))
        }
        Reply::OutOfRoom(text) | Reply::Cut(text) | Reply::Broken(text) | Reply::Stall(text) => {
            (*text, None)
        }
        Reply::Events(events) => return events.clone(),
        Reply::Status(..) | Reply::Wait(_) => unreachable!("a status has no events"),
    };
    let is_out_of_room = matches!(reply, Reply::OutOfRoom(_));
    let content = Content { words: text.split_inclusive(' ').collect(), call, is_out_of_room };
    let (mut events, end) = match request.path.as_str() {
        path if path.contains("/chat/completions") => openai(&content),
        path if path.contains("/messages") => anthropic(&content),
        path if path.contains("/responses") => responses(&content),
        path if path.contains("/api/chat") => ollama(&content),
        _ => gemini(&content),
    };
    match reply {
        Reply::Cut(_) | Reply::Stall(_) => {}
        Reply::Broken(_) => {
            events.push(json!({"type": "error", "error": {"message": "overloaded"}}))
        }
        _ => events.extend(end),
    }
    events
}

/// A call's input, in two pieces.
fn halves(input: &Value) -> [String; 2] {
    let mut first = input.to_string();
    let second = first.split_off(1);
    [first, second]
}

fn openai(content: &Content) -> (Vec<Value>, Vec<Value>) {
    let delta = |delta| json!({"choices": [{"delta": delta}]});
    let mut events: Vec<_> =
        content.words.iter().map(|word| delta(json!({"content": word}))).collect();
    if let Some((id, name, input)) = &content.call {
        events.push(delta(
            json!({"tool_calls": [{"index": 0, "id": id, "function": {"name": name}}]}),
        ));
        events.extend(halves(input).map(|piece| {
            delta(json!({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}))
        }));
    }
    let reason = if content.is_out_of_room { "length" } else { "stop" };
    let usage = json!({
        "prompt_tokens": 15,
        "prompt_tokens_details": {"cached_tokens": 5},
        "completion_tokens": 7,
        "completion_tokens_details": {"reasoning_tokens": 2},
    });
    let finish = json!({"choices": [{"delta": {}, "finish_reason": reason}]});
    (events, vec![finish, json!({"choices": [], "usage": usage}), json!("[DONE]")])
}

fn anthropic(content: &Content) -> (Vec<Value>, Vec<Value>) {
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta =
        |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let stop = |index| json!({"type": "content_block_stop", "index": index});
    let usage = json!({"input_tokens": 7, "cache_creation_input_tokens": 3, "cache_read_input_tokens": 5, "output_tokens": 1});
    let id = format!("message_{}", content.call.as_ref().map_or("", |call| &call.0));
    let message =
        json!({"id": id, "role": "assistant", "model": "mock", "content": [], "usage": usage});
    let mut events = vec![
        json!({"type": "message_start", "message": message}),
        start(0, json!({"type": "thinking", "thinking": "", "signature": ""})),
        delta(0, json!({"type": "thinking_delta", "thinking": "Hmm."})),
        delta(0, json!({"type": "signature_delta", "signature": "signed"})),
        stop(0),
    ];
    let mut reason = if content.is_out_of_room { "max_tokens" } else { "end_turn" };
    let mut index = 0;
    if content.call.is_none() || !content.words.is_empty() {
        index += 1;
        events.push(start(1, json!({"type": "text", "text": ""})));
        events.extend(
            content.words.iter().map(|word| delta(1, json!({"type": "text_delta", "text": word}))),
        );
    }
    if let Some((id, name, input)) = &content.call {
        events.extend((index > 0).then(|| stop(index)));
        (reason, index) = ("tool_use", index + 1);
        events.push(start(index, json!({"type": "tool_use", "id": id, "name": name, "input": {}})));
        events.extend(
            halves(input).map(|piece| {
                delta(index, json!({"type": "input_json_delta", "partial_json": piece}))
            }),
        );
    }
    let last = json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 7}});
    (events, vec![stop(index), last, json!({"type": "message_stop"})])
}

fn gemini(content: &Content) -> (Vec<Value>, Vec<Value>) {
    let chunk = |part| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]});
    let mut events: Vec<_> =
        content.words.iter().map(|word| chunk(json!({"text": word}))).collect();
    events.extend(content.call.iter().map(|(_, name, input)| {
        chunk(json!({"functionCall": {"name": name, "args": input}, "thoughtSignature": "signed"}))
    }));
    let mut last = chunk(json!({"text": ""}));
    last["candidates"][0]["finishReason"] =
        json!(if content.is_out_of_room { "MAX_TOKENS" } else { "STOP" });
    last["usageMetadata"] = json!({
        "promptTokenCount": 15,
        "cachedContentTokenCount": 5,
        "candidatesTokenCount": 5,
        "thoughtsTokenCount": 2,
        "totalTokenCount": 22,
    });
    (events, vec![last])
}

fn ollama(content: &Content) -> (Vec<Value>, Vec<Value>) {
    let line = |message| json!({"message": message, "done": false});
    let mut events: Vec<_> =
        content.words.iter().map(|word| line(json!({"content": word}))).collect();
    events.extend(content.call.iter().map(|(_, name, input)| {
        line(json!({"tool_calls": [{"function": {"name": name, "arguments": input}}]}))
    }));
    let reason = if content.is_out_of_room { "length" } else { "stop" };
    (
        events,
        vec![
            json!({"done": true, "done_reason": reason, "prompt_eval_count": 15, "eval_count": 7}),
        ],
    )
}

fn responses(content: &Content) -> (Vec<Value>, Vec<Value>) {
    let text = json!({"type": "output_text", "text": content.words.concat(), "annotations": []});
    let message = json!({"type": "message", "role": "assistant", "id": "m", "status": "completed", "content": [text]});
    let mut items =
        Vec::from_iter((content.call.is_none() || !content.words.is_empty()).then_some(message));
    if let Some((id, name, input)) = &content.call {
        let mut call = json!({"type": "function_call", "call_id": id, "name": name, "arguments": input.to_string()});
        // Codex keeps the tools of each MCP server in a namespace.
        if let Some((namespace, name)) = name.split_once('.') {
            (call["namespace"], call["name"]) = (namespace.into(), name.into());
        }
        items.push(call);
    }
    let usage = json!({
        "input_tokens": 15,
        "input_tokens_details": {"cached_tokens": 5},
        "output_tokens": 7,
        "output_tokens_details": {"reasoning_tokens": 2},
        "total_tokens": 22,
    });
    let created = json!({"type": "response.created", "response": {"id": "r"}});
    let completed = json!({"type": "response.completed", "response": {"id": "r", "usage": usage}});
    let done = items.iter().map(|item| json!({"type": "response.output_item.done", "item": item}));
    ([created].into_iter().chain(done).collect(), vec![completed])
}
