//! An MCP server whose `say.it` repeats its text after the value of `GREETING`. With `MISBEHAVES` set it gives
//! its tools a page at a time, two of which die and hang, and its list of prompts never ends.
//! What it does not answer, it writes to a file.

use serde_json::{Value, json};

pub fn serve() {
    let misbehaves = std::env::var_os("MISBEHAVES").is_some();
    eprintln!("started as {}", std::process::id());
    for line in std::io::stdin().lines() {
        let message: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let parameters = &message["params"];
        let result = match (
            message["method"].as_str().unwrap(),
            parameters["name"].as_str(),
        ) {
            ("initialize", _) => {
                json!({"protocolVersion": parameters["protocolVersion"], "capabilities": {"tools": {}, "prompts": {}, "resources": {}}, "serverInfo": {"name": "echo", "version": "1"}})
            }
            ("tools/list", _) => {
                let name = parameters["cursor"].as_str().unwrap_or("say.it");
                let next = if misbehaves {
                    ["say.it", "die", "hang"]
                        .into_iter()
                        .skip_while(|own| *own != name)
                        .nth(1)
                } else {
                    None
                };
                json!({"tools": [{"name": name, "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}}}], "nextCursor": next})
            }
            ("resources/list", _) => json!({"resources": []}),
            ("resources/templates/list", _) => {
                json!({"resourceTemplates": [{"name": "row", "uriTemplate": "db://rows/{id}"}]})
            }
            ("prompts/list", _) => json!({"prompts": [], "nextCursor": "again"}),
            ("tools/call", Some("die")) => panic!("out of cheese"),
            ("tools/call", Some("say.it")) => {
                let text = format!(
                    "{} {}",
                    std::env::var("GREETING").unwrap(),
                    parameters["arguments"]["text"].as_str().unwrap()
                );
                json!({"content": [{"type": "text", "text": text}]})
            }
            (method, _) => {
                std::fs::write(
                    format!("../heard-{}", method.replace('/', "-")),
                    message.to_string(),
                )
                .unwrap();
                continue;
            }
        };
        println!(
            "{}",
            json!({"jsonrpc": "2.0", "id": message["id"], "result": result})
        );
    }
}
