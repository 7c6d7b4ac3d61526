//! Describing a tool to the model.

use crate::provider::ToolSpec;
use serde_json::{Value, json};

pub fn tool_spec(name: &str, description: &str, required: &[&str], properties: Value) -> ToolSpec {
    ToolSpec {
        name: name.into(),
        description: description.into(),
        schema: json!({"type": "object", "properties": properties, "required": required}),
    }
}
