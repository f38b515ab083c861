//! A model's streamed answer, in each provider's format, as it comes over a real connection.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::Mutex;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};
use substrate_agents::models::{Call, Connections, Endpoint, Request, Step};
use substrate_kernel::{ChatMessage, Role};
use substrate_test_support::mock_model::{Reply, Server};

use super::{fuzz, mutate};

const ROUTES: [(&str, &str); 5] = [
    ("openai", "/responses"),
    ("openai", "/chat/completions"),
    ("anthropic", "/messages"),
    ("gemini", "/models"),
    ("ollama", "/api/chat"),
];

#[derive(Debug)]
enum Change {
    /// Another spelling of the same events.
    Respelt,
    Cut(usize),
    Mutated,
}

/// What the mock server says to a request on this route.
fn sound_stream(route: &str, reply: fn() -> Reply) -> String {
    let mut stream =
        TcpStream::connect(&Server::start(move |_| reply()).url["http://".len()..]).unwrap();
    write!(stream, "POST {route} HTTP/1.1\r\ncontent-length: 2\r\n\r\n{{}}").unwrap();
    std::io::read_to_string(stream).unwrap().split_once("\r\n\r\n").unwrap().1.replace('\r', "")
}

fn respelt(random: &mut StdRng, stream: &str) -> String {
    let mut text = stream.to_owned();
    let is_sse = text.contains("data: ");
    let spellings = [
        ("data: ", "data:"),
        ("\n\n", "\n\n: keep-alive\n\n"),
        ("\n\n", "\nid: 7\nretry: 100\n\n"),
        ("}\n", "} \n\n\n"),
        ("é", "\\u00e9"),
        ("\n", "\r\n"),
    ];
    for (from, to) in spellings.into_iter().filter(|_| random.random_ratio(1, 3)) {
        if is_sse || from != "\n\n" {
            text = text.replace(from, to);
        }
    }
    if is_sse && random.random_ratio(1, 8) { format!("\u{feff}{text}") } else { text }
}

fn with_a_changed_event(random: &mut StdRng, stream: &str) -> String {
    let events: Vec<_> = stream.lines().filter_map(|line| Some(&line[line.find('{')?..])).collect();
    let event = events.choose(random).unwrap();
    let mut changed: Value = serde_json::from_str(event).unwrap();
    mutate::value(random, &mut changed);
    stream.replacen(event, &changed.to_string(), 1)
}

/// Answers each request with the chunks of the moment. Returns its URL.
fn replay(chunks: Arc<Mutex<Vec<Vec<u8>>>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let answer = move |mut stream: TcpStream| {
        let mut request = BufReader::new(&stream);
        let head = (&mut request).lines().map_while(Result::ok).take_while(|it| !it.is_empty());
        let length = head.filter_map(|it| it.strip_prefix("content-length: ")?.parse().ok()).last();
        request.read_exact(&mut vec![0; length?]).ok()?;
        let mut out =
            b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\nconnection: close\r\n\r\n".to_vec();
        for chunk in chunks.lock().iter().chain([&Vec::new()]) {
            out.extend([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
        }
        stream.write_all(&out).ok()
    };
    std::thread::spawn(move || listener.incoming().flatten().for_each(|it| _ = answer(it)));
    url
}

#[test]
fn an_answer_is_whole_or_an_error() {
    let (chunks, connections) = (Arc::new(Mutex::new(Vec::new())), Connections::default());
    let url = replay(chunks.clone());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let ask = |(provider, route): (&str, &str), stream: &[u8], chunk: usize| {
        *chunks.lock() = stream.chunks(chunk).map(Vec::from).collect();
        let name = format!("{provider}/mock").parse().unwrap();
        let endpoint = Endpoint::new(name, Some(&url), None).unwrap();
        let endpoint = endpoint.with((route == "/responses").then_some("responses"), None).unwrap();
        let messages = vec![ChatMessage::new(Role::User, "Which?")];
        let request = Request { messages, ..Request::default() };
        let (mut call, mut streamed) =
            (Call::new(&connections, &endpoint, request).unwrap(), String::new());
        loop {
            match runtime.block_on(call.next()).ok()? {
                Step::Text(piece) => streamed += &piece,
                Step::Revised(text) => streamed = text,
                Step::Reasoning(_) => {}
                Step::Retry { .. } => return None,
                Step::Done(answer) => {
                    let bare = |text: &str| text.replace('\n', "");
                    assert_eq!(bare(&answer.message.text()), bare(&streamed));
                    let calls: Vec<_> =
                        answer.message.tool_calls().map(|it| json!([it.name, it.input])).collect();
                    return Some((streamed, calls, answer.usage));
                }
            }
        }
    };
    let replies: [fn() -> Reply; 2] = [
        || Reply::Text("Café 日本語 👩‍💻\nin pieces".into()),
        || Reply::Call("Read", json!({"path": "é/b", "limit": 3})),
    ];
    let sound = ROUTES.iter().flat_map(|route| {
        let stream = |reply| sound_stream(route.1, reply);
        replies.map(stream).map(|it| (*route, ask(*route, it.as_bytes(), 1 << 16).unwrap(), it))
    });
    let sound: Vec<_> = sound.collect();
    let make = |random: &mut StdRng| {
        let which = random.random_range(0..sound.len());
        let stream = &sound[which].2;
        let (change, stream) = match random.random_range(0..5) {
            0 => (Change::Respelt, respelt(random, stream)),
            1 => (Change::Cut(random.random_range(0..stream.len())), stream.clone()),
            2 => (Change::Mutated, mutate::text(random, stream)),
            _ => (Change::Mutated, with_a_changed_event(random, stream)),
        };
        (which, change, stream, (1 << random.random_range(0..12)) + random.random_range(0..3))
    };
    fuzz("model streams", (500, 60.0), make, |(which, change, stream, chunk)| {
        let (route, whole, _) = &sound[*which];
        let end = if let Change::Cut(end) = change { *end } else { stream.len() };
        let answer = ask(*route, &stream.as_bytes()[..end], *chunk);
        match change {
            Change::Respelt => assert_eq!(answer.as_ref(), Some(whole)),
            // A cut after the reason for stopping loses nothing but the counts.
            Change::Cut(_) => assert!(answer.as_ref().is_none_or(|(text, calls, usage)| {
                (text, calls) == (&whole.0, &whole.1) && (usage.is_none() || *usage == whole.2)
            })),
            Change::Mutated => {}
        }
        answer.is_some()
    });
}
