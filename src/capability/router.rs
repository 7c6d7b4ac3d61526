//! The two tools, and what a call of either asks for. Nothing here varies, so a model's prompt
//! cache holds.

use super::operations::{Agents, Browser, CoChange, Goal, Mcp, Model, Notes, Session};
use crate::base::text;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub const LOAD: &str = "load_capability";
pub const CALL: &str = "call_capability";

pub enum Request {
    Agents(Agents),
    Mcp(Mcp),
    Browser(Browser),
    CoChange(CoChange),
    Notes(Notes),
    Goal(Goal),
    Model(Model),
    Session(Session),
}

pub enum Routed {
    Loaded(String),
    /// With the operation's name.
    Call(String, Request),
}

pub struct Capability {
    pub id: &'static str,
    /// Its first line is the summary.
    guide: &'static str,
    operations: fn() -> Vec<(String, Value)>,
    parse: fn(Value) -> serde_json::Result<Request>,
}

macro_rules! capability {
    ($id:literal, $kind:ident) => {
        Capability {
            id: $id,
            guide: include_str!(concat!("../../assets/capabilities/", $id, ".md")),
            operations: operations::<$kind>,
            parse: |call| serde_json::from_value(call).map(Request::$kind),
        }
    };
}

pub const CAPABILITIES: &[Capability] = &[
    capability!("parallel_agent", Agents),
    capability!("mcp", Mcp),
    capability!("browser", Browser),
    capability!("related", CoChange),
    capability!("notes", Notes),
    capability!("work_goal", Goal),
    capability!("switch_model", Model),
    capability!("session_context", Session),
];

/// Each variant's name, and the schema of its arguments.
fn operations<T: JsonSchema + DeserializeOwned>() -> Vec<(String, Value)> {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let schema = settings
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value();
    let operation = |variant: &Value| {
        let (name, arguments) = variant["properties"].as_object()?.iter().next()?;
        let mut arguments = arguments.clone();
        arguments["description"] = variant["description"].clone();
        Some((name.clone(), arguments))
    };
    schema["oneOf"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(operation)
        .collect()
}

impl Capability {
    pub fn summary(&self) -> &'static str {
        self.guide.lines().next().unwrap_or_default()
    }

    pub fn names(&self) -> Vec<String> {
        (self.operations)()
            .into_iter()
            .map(|(name, _)| name)
            .collect()
    }

    fn loaded(&self) -> String {
        let listed: String = (self.operations)()
            .iter()
            .map(|(name, schema)| format!("\n## {name}\n{schema}\n"))
            .collect();
        format!(
            "{}\nCall these through {CALL}, with capability \"{}\":\n{listed}",
            self.guide, self.id
        )
    }

    fn request(&self, operation: &str, arguments: Value) -> Result<Request, String> {
        let why = match (self.parse)(json!({operation: arguments})) {
            Ok(request) => return Ok(request),
            Err(error) => text::headline(&error.to_string(), 500),
        };
        let operations = (self.operations)();
        if let Some((_, schema)) = operations.iter().find(|(name, _)| name == operation) {
            return Err(format!(
                "The arguments do not fit {operation}: {why}. Its schema is {schema}"
            ));
        }
        Err(format!(
            "{} has no operation `{}`. It has: {}.",
            self.id,
            text::head(operation, 100),
            self.names().join(", ")
        ))
    }
}

pub fn tools() -> Value {
    let ids = CAPABILITIES
        .iter()
        .map(|capability| capability.id)
        .collect::<Vec<_>>()
        .join(", ");
    let load = json!({
        "capability": {"type": "string"},
        "action": {"type": "string", "enum": ["list", "load"]},
    });
    let call = json!({
        "capability": {"type": "string"},
        "operation": {"type": "string"},
        "arguments": {"type": "object"},
    });
    // Without this, Claude Code shows a tool only to a model that searches for it.
    let meta = json!({"anthropic/alwaysLoad": true});
    json!([
        {
            "name": LOAD, "_meta": meta,
            "description": format!("Get the guide and the operations of one of devdeck's capabilities: {ids}. With action `list`, get what each is for."),
            "inputSchema": {"type": "object", "properties": load},
        },
        {
            "name": CALL, "_meta": meta,
            "description": format!("Perform an operation that {LOAD} has described."),
            "inputSchema": {"type": "object", "properties": call, "required": ["capability", "operation"]},
        },
    ])
}

fn catalogue() -> String {
    let mut list = String::new();
    for capability in CAPABILITIES {
        let names = capability.names().join(", ");
        list += &format!("- {}: {} ({names})\n", capability.id, capability.summary());
    }
    list
}

pub fn route(tool: &str, mut given: Value) -> Result<Routed, String> {
    let keys: &[&str] = match tool {
        LOAD => &["capability", "action"],
        CALL => &["capability", "operation", "arguments"],
        _ => return Err(format!("There are two tools: {LOAD} and {CALL}.")),
    };
    if let Some(given) = given.as_object()
        && let Some(key) = given.keys().find(|key| !keys.contains(&key.as_str()))
    {
        return Err(format!(
            "{tool} has no argument `{}`. It takes: {}.",
            text::head(key, 100),
            keys.join(", ")
        ));
    }
    if tool == LOAD && (given["action"] == "list" || given["capability"].is_null()) {
        return Ok(Routed::Loaded(catalogue()));
    }
    let id = given["capability"].as_str().unwrap_or_default();
    let Some(capability) = CAPABILITIES.iter().find(|known| known.id == id) else {
        return Err(format!(
            "There is no capability `{}`. These are there:\n{}",
            text::head(id, 100),
            catalogue()
        ));
    };
    if tool == LOAD {
        return Ok(Routed::Loaded(capability.loaded()));
    }
    let arguments = match given["arguments"].take() {
        Value::Null => json!({}),
        // Models often quote an object that has no schema of its own. Other text fails to fit
        // below.
        Value::String(text) => serde_json::from_str(&text).unwrap_or(Value::String(text)),
        arguments => arguments,
    };
    let operation = given["operation"].as_str().unwrap_or_default();
    Ok(Routed::Call(
        operation.to_owned(),
        capability.request(operation, arguments)?,
    ))
}
