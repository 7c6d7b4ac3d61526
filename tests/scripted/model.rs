//! A model server on loopback. It prints its port, and logs each request with the usage that it reported.
//!
//! The user's last message picks a rule, and the number of replies since then picks one of its `replies`.
//! A reply's `faults` are played first, one for each time that the same request arrives.

use crate::Script;
use crate::dialects::{Dialect, Reply};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

type Arrivals = Arc<Mutex<HashMap<Vec<u8>, usize>>>;

pub fn serve(script: Script) {
    let port = std::env::var("SCRIPTED_PORT").map_or(0, |port| port.parse().unwrap());
    let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
    let arrivals = Arrivals::default();
    println!("{}", listener.local_addr().unwrap().port());
    for stream in listener.incoming().flatten() {
        let script = script.clone();
        let arrivals = arrivals.clone();
        std::thread::spawn(move || answer(&script, &arrivals, stream));
    }
}

fn respond(
    stream: &mut TcpStream,
    status: &Value,
    header: &str,
    body: &Value,
) -> std::io::Result<()> {
    write!(
        stream,
        "HTTP/1.1 {status} Scripted\r\n{header}content-type: application/json\r\nconnection: close\r\n\r\n{body}"
    )
}

fn answer(script: &Script, arrivals: &Arrivals, mut stream: TcpStream) -> std::io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    let head: Vec<String> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let length = head.iter().find_map(|line| {
        line.to_lowercase()
            .strip_prefix("content-length:")?
            .trim()
            .parse()
            .ok()
    });
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let request: Value = serde_json::from_slice(&body).unwrap_or_default();
    let mut record = json!({"head": head, "request": request});

    if let Some(key) = script.rule("login", "")["key"]
        .as_str()
        .filter(|key| !head.concat().contains(key))
    {
        script.log(&record);
        let message = format!(
            "Incorrect API key of {} characters in {}",
            key.len(),
            head.concat()
        );
        return respond(
            &mut stream,
            &json!(401),
            "",
            &json!({"error": {"message": message}}),
        );
    }
    let Some(dialect) = Dialect::of(&head[0]) else {
        script.log(&record);
        return respond(
            &mut stream,
            &json!(200),
            "",
            &script.rule("list", "")["models"],
        );
    };
    // A rule of the role `refuse` turns down every request that holds its `when`.
    let refusal = script.rule("refuse", &request.to_string());
    let error = match crate::strictness::fault(dialect, &request) {
        Some(message) => json!({"message": message}),
        None => refusal["error"].clone(),
    };
    if !error.is_null() {
        script.log(&record);
        return respond(&mut stream, &json!(400), "", &json!({"error": error}));
    }
    let (prompt, replied, length) = dialect.position(&request);
    // A request with no tools is an agent's own business, such as a title for the session.
    let role = if request["tools"].is_array() {
        "agent"
    } else {
        "aside"
    };
    let mut scripted = Some(script.rule(role, &prompt)["replies"][replied].clone())
        .filter(Value::is_object)
        .unwrap_or(json!({"say": "Done."}));
    let arrival = *arrivals
        .lock()
        .unwrap()
        .entry(body)
        .and_modify(|count| *count += 1)
        .or_default();
    if let Some(fault) = scripted["faults"].get(arrival).cloned() {
        scripted = fault;
    }
    if scripted["status"].is_u64() {
        script.log(&record);
        let header = scripted["header"]
            .as_str()
            .map(|header| format!("{header}\r\n"))
            .unwrap_or_default();
        return respond(
            &mut stream,
            &scripted["status"],
            &header,
            &json!({"error": {"message": scripted["say"]}}),
        );
    }
    let reply = Reply::new(&scripted, replied, length);
    record["usage"] = json!({"input": reply.input - reply.cached, "cache_read": reply.cached, "output": reply.output});
    script.log(&record);

    play(stream, dialect, &reply, &scripted)
}

fn play(
    mut stream: TcpStream,
    dialect: Dialect,
    reply: &Reply,
    scripted: &Value,
) -> std::io::Result<()> {
    stream.write_all(
        b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n",
    )?;
    let (content, ending) = dialect.frames(reply);
    stream.write_all(content.concat().as_bytes())?;
    if let Some(path) = scripted["wait_for"].as_str() {
        crate::wait_for(path.as_ref());
    }
    for _ in 0..scripted["keep_alives"].as_u64().unwrap_or(0) {
        std::thread::sleep(std::time::Duration::from_millis(100));
        stream.write_all(b": keep-alive\n\n")?;
    }
    match &scripted["ending"] {
        Value::Array(frames) => {
            for frame in frames {
                write!(
                    stream,
                    "data: {}\n\n",
                    frame.as_str().map_or(frame.to_string(), String::from)
                )?;
            }
            Ok(())
        }
        _ => stream.write_all(ending.concat().as_bytes()),
    }
}
