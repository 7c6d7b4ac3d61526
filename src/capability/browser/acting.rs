//! Finding an element of a tab, and acting on it with real input events.

use crate::base::{text};
use crate::capability::operations::{Act, Action};
use serde_json::{Value, json};
use std::collections::{HashMap};
use std::time::{Duration, Instant};
use super::address::{web_url};
use super::tab::{Tab};

const APPEAR_LIMIT: Duration = Duration::from_secs(10);
const PLAIN_WAIT: Duration = Duration::from_secs(2);
/// These only hold others, or repeat them.
const UNNAMED_ROLES: [&str; 7] = [
    "none",
    "generic",
    "InlineTextBox",
    "LineBreak",
    "paragraph",
    "LabelText",
    "ListMarker",
];

fn value<'a>(node: &'a Value, key: &str) -> &'a str {
    node[key]["value"].as_str().unwrap_or_default().trim()
}

impl Tab {
    async fn nodes(&mut self) -> Result<Vec<Value>, String> {
        serde_json::from_value(
            self.call("Accessibility.getFullAXTree", json!({})).await?["nodes"].take(),
        )
        .map_err(|error| error.to_string())
    }

    pub async fn tree(&mut self) -> Result<String, String> {
        let nodes = self.nodes().await?;
        let mut by_id: HashMap<&Value, &Value> =
            nodes.iter().map(|node| (&node["nodeId"], node)).collect();
        let (mut lines, mut pending) = (
            String::new(),
            Vec::from_iter(nodes.first().map(|root| (root, 0, ""))),
        );
        while let Some((node, depth, above)) = pending.pop() {
            let (role, name) = (value(node, "role"), value(node, "name"));
            let is_shown = node["ignored"] != true
                && !UNNAMED_ROLES.contains(&role)
                && !(role == "StaticText" && above.contains(name));
            if is_shown {
                let is_on = |own: &&Value| {
                    ["checked", "disabled", "expanded", "selected"]
                        .iter()
                        .any(|state| own["name"] == *state)
                        && (own["value"]["value"] == true || own["value"]["value"] == "true")
                };
                let states = node["properties"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter(is_on);
                let states: String = states
                    .map(|own| format!(" {}", own["name"].as_str().unwrap_or_default()))
                    .collect();
                let held = Some(value(node, "value"))
                    .filter(|held| !held.is_empty())
                    .map(|held| {
                        format!(
                            " = {:?}{}",
                            text::head(held, 200),
                            if held.len() > 200 { "…" } else { "" }
                        )
                    });
                lines += &format!(
                    "{}{role} {:?}{}{states}\n",
                    " ".repeat(depth.min(40)),
                    text::headline(name, 200),
                    held.unwrap_or_default()
                );
            }
            // What is inside a field is its value again.
            let children = node["childIds"]
                .as_array()
                .into_iter()
                .flatten()
                .rev()
                .filter(|_| role != "textbox");
            let (depth, above) = if is_shown {
                (depth + 1, if role == "RootWebArea" { "" } else { name })
            } else {
                (depth, above)
            };
            pending.extend(children.filter_map(|id| Some((by_id.remove(id)?, depth, above))));
        }
        Ok(lines)
    }

    /// Each as the protocol's DOM calls name an element.
    async fn matches(&mut self, act: &Act) -> Result<Vec<Value>, String> {
        if let Some(selector) = &act.selector {
            let root =
                self.call("DOM.getDocument", json!({"depth": 0})).await?["root"]["nodeId"].take();
            let found = self
                .call(
                    "DOM.querySelectorAll",
                    json!({"nodeId": root, "selector": selector}),
                )
                .await;
            let found = found.map_err(|why| format!("`selector` must be CSS: {why}"))?;
            return Ok(found["nodeIds"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|id| json!({"nodeId": id}))
                .collect());
        }
        let is = |node: &Value, key, wanted: &Option<String>| {
            wanted.as_ref().is_none_or(|wanted| {
                value(node, key).to_lowercase() == wanted.trim().to_lowercase()
            })
        };
        let is_text = |node: &Value| {
            act.role.is_none() && ["StaticText", "InlineTextBox"].contains(&value(node, "role"))
        };
        let fits = |node: &&Value| {
            node["ignored"] != true
                && !is_text(node)
                && is(node, "role", &act.role)
                && is(node, "name", &act.name)
        };
        Ok(self
            .nodes()
            .await?
            .iter()
            .filter(fits)
            .map(|node| json!({"backendNodeId": node["backendDOMNodeId"]}))
            .collect())
    }

    async fn element(&mut self, act: &Act) -> Result<Value, String> {
        let began = Instant::now();
        loop {
            match (self.matches(act).await?, act.index) {
                (found, None) if found.len() > 1 && act.action != Action::Wait => {
                    return Err(format!(
                        "{} elements match. Narrow it, or give `index`.",
                        found.len()
                    ));
                }
                (mut found, index) if found.len() > index.unwrap_or(0) => {
                    return Ok(found.swap_remove(index.unwrap_or(0)));
                }
                _ if began.elapsed() > APPEAR_LIMIT => {
                    return Err(
                        "No such element came in 10 s. chrome_tree shows what is there.".into(),
                    );
                }
                _ => tokio::time::sleep(Duration::from_millis(200)).await,
            }
        }
    }

    /// True if it was a list's option, which is then chosen.
    async fn prepare(&mut self, element: &Value, typed: Option<&str>) -> Result<bool, String> {
        let object =
            self.call("DOM.resolveNode", element.clone()).await?["object"]["objectId"].take();
        let function = include_str!("../../../assets/capabilities/aim.js");
        let call = json!({"objectId": object, "functionDeclaration": function.trim_end().trim_end_matches(';'), "arguments": [{"value": typed}], "returnByValue": true});
        let outcome = self.call("Runtime.callFunctionOn", call).await?["result"]["value"].take();
        outcome
            .as_str()
            .map_or(Ok(outcome == true), |why| Err(why.to_owned()))
    }

    async fn click(&mut self, element: Value) -> Result<(), String> {
        let quad = self.call("DOM.getContentQuads", element).await?["quads"][0].take();
        let middle = |axis: usize| Some((quad[axis].as_f64()? + quad[axis + 4].as_f64()?) / 2.0);
        let (x, y) = middle(0)
            .zip(middle(1))
            .ok_or("The element is not visible.")?;
        for kind in ["mouseMoved", "mousePressed", "mouseReleased"] {
            self.call(
                "Input.dispatchMouseEvent",
                json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}),
            )
            .await?;
        }
        Ok(())
    }

    async fn press(&mut self, name: &str) -> Result<(), String> {
        let key = chromiumoxide::keys::get_key_definition(name)
            .ok_or("Give `key` as Enter, Tab, Escape, Backspace, ArrowDown or one character.")?;
        let text = key
            .text
            .or(Some(key.key).filter(|key| key.len() == 1))
            .unwrap_or_default();
        for kind in ["keyDown", "keyUp"] {
            let event = json!({"type": kind, "key": key.key, "code": key.code, "windowsVirtualKeyCode": key.key_code, "text": text});
            self.call("Input.dispatchKeyEvent", event).await?;
        }
        Ok(())
    }

    pub async fn act(&mut self, act: Act) -> Result<String, String> {
        self.call("Page.enable", json!({})).await?;
        self.call("Page.bringToFront", json!({})).await?;
        let is_aimed = act.selector.is_some() || act.role.is_some() || act.name.is_some();
        let element = if is_aimed {
            Some(self.element(&act).await?)
        } else {
            None
        };
        match (act.action, element) {
            (Action::Navigate, _) => {
                self.navigate(web_url(&act.url.ok_or("`navigate` needs `url`.")?)?.as_str())
                    .await?
            }
            (Action::Click | Action::Type, None) => {
                return Err("Aim it with `selector`, or with `role` and `name`.".into());
            }
            (Action::Click | Action::Type, Some(element))
                if self.prepare(&element, act.text.as_deref()).await? => {}
            (Action::Click, Some(element)) => self.click(element).await?,
            (Action::Type, Some(element)) => {
                let text = act.text.ok_or("`type` needs `text`.")?;
                self.call("DOM.focus", element).await?;
                self.evaluate("document.execCommand('selectAll')").await?;
                self.call("Input.insertText", json!({"text": text})).await?;
            }
            (Action::PressKey, element) => {
                if let Some(element) = element {
                    self.call("DOM.focus", element).await?;
                }
                self.press(&act.key.unwrap_or_default()).await?;
            }
            (Action::Scroll, Some(element)) => {
                _ = self.call("DOM.scrollIntoViewIfNeeded", element).await?
            }
            (Action::Scroll, None) => {
                _ = self
                    .evaluate(&format!("scrollBy(0, {})", act.scroll_delta.unwrap_or(500)))
                    .await?
            }
            (Action::Wait, Some(_)) => {}
            (Action::Wait, None) => tokio::time::sleep(PLAIN_WAIT).await,
        }
        Ok(self.dialog.take().map_or("Done.".into(), |asked| {
            format!("Done. The page asked {asked:?} in a dialog, which was declined.")
        }))
    }
}
