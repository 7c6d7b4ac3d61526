//! A tab's accessibility tree: shown as an outline, and searched by role and name.

use super::devtools::{Connection, parse};
use crate::base::{Result, text};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::HashMap;

/// These only hold other nodes, or repeat them.
const HIDDEN_ROLES: [&str; 7] = [
    "none",
    "generic",
    "InlineTextBox",
    "LineBreak",
    "paragraph",
    "LabelText",
    "ListMarker",
];
const TEXT_ROLES: [&str; 2] = ["StaticText", "InlineTextBox"];
const SHOWN_STATES: [&str; 4] = ["checked", "disabled", "expanded", "selected"];
const TEXT_LIMIT: usize = 200;
const INDENT_LIMIT: usize = 40;

/// The protocol leaves out whatever a node does not have.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Node {
    node_id: String,
    ignored: bool,
    role: Attribute,
    name: Attribute,
    value: Attribute,
    properties: Vec<Property>,
    child_ids: Vec<String>,
    #[serde(rename = "backendDOMNodeId")]
    backend_node_id: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attribute {
    value: Value,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: Attribute,
}

impl Attribute {
    /// Empty if the attribute is absent, or is no text.
    fn text(&self) -> &str {
        self.value.as_str().map_or("", str::trim)
    }

    fn is_true(&self) -> bool {
        self.value == true || self.value == "true"
    }

    fn matches(&self, wanted: Option<&str>) -> bool {
        wanted.is_none_or(|wanted| self.text().to_lowercase() == wanted.trim().to_lowercase())
    }
}

impl Node {
    fn is_shown(&self, parent_name: &str) -> bool {
        let role = self.role.text();
        let repeats_parent = role == "StaticText" && parent_name.contains(self.name.text());
        !self.ignored && !HIDDEN_ROLES.contains(&role) && !repeats_parent
    }

    fn describe(&self) -> String {
        let name = text::headline(self.name.text(), TEXT_LIMIT);
        let mut line = format!("{} {name:?}", self.role.text());
        let value = self.value.text();
        if !value.is_empty() {
            line += &format!(" = {:?}", text::head(value, TEXT_LIMIT));
        }
        if value.len() > TEXT_LIMIT {
            line.push('…');
        }
        for property in &self.properties {
            if SHOWN_STATES.contains(&property.name.as_str()) && property.value.is_true() {
                line += &format!(" {}", property.name);
            }
        }
        line
    }
}

/// The root is first.
async fn nodes(tab: &mut Connection) -> Result<Vec<Node>> {
    let mut tree = tab.call("Accessibility.getFullAXTree", json!({})).await?;
    parse(tree["nodes"].take())
}

/// One line for each node that says something, indented below its parent.
pub async fn outline(tab: &mut Connection) -> Result<String> {
    let nodes = nodes(tab).await?;
    let mut unvisited: HashMap<&String, &Node> =
        nodes.iter().map(|node| (&node.node_id, node)).collect();
    let mut outline = String::new();
    // A stack, since a page may be nested too deeply for recursion.
    let mut pending = Vec::new();
    if let Some(root) = nodes.first() {
        pending.push((root, 0, ""));
    }
    while let Some((node, mut depth, mut parent_name)) = pending.pop() {
        let role = node.role.text();
        if node.is_shown(parent_name) {
            let indent = " ".repeat(depth.min(INDENT_LIMIT));
            outline += &format!("{indent}{}\n", node.describe());
            depth += 1;
            parent_name = match role {
                "RootWebArea" => "",
                _ => node.name.text(),
            };
        }
        // What is inside a field is its value again.
        if role == "textbox" {
            continue;
        }
        for id in node.child_ids.iter().rev() {
            if let Some(child) = unvisited.remove(id) {
                pending.push((child, depth, parent_name));
            }
        }
    }
    Ok(outline)
}

/// The elements with this role and name, each as the protocol's DOM calls name one. Plain text is
/// found only by its role, since it has the same name as the element around it.
pub async fn find(
    tab: &mut Connection,
    role: Option<&str>,
    name: Option<&str>,
) -> Result<Vec<Value>> {
    let nodes = nodes(tab).await?;
    let elements = nodes
        .iter()
        .filter(|node| !node.ignored && node.role.matches(role) && node.name.matches(name))
        .filter(|node| role.is_some() || !TEXT_ROLES.contains(&node.role.text()))
        .map(|node| json!({"backendNodeId": node.backend_node_id}));
    Ok(elements.collect())
}
