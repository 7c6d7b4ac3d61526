//! Finding an element of a tab, and acting on it with real input events.

use super::address::web_url;
use super::devtools::{Connection, parse};
use super::keys::Key;
use super::{accessibility, page};
use crate::base::{Problem, Result};
use crate::capability::operations::{Act, Action};
use serde_json::{Value, json};
use std::time::{Duration, Instant};

const AIM_SCRIPT: &str = include_str!("../../../assets/capabilities/aim.js");
const APPEAR_LIMIT: Duration = Duration::from_secs(10);
const SEARCH_INTERVAL: Duration = Duration::from_millis(200);
const PLAIN_WAIT: Duration = Duration::from_secs(2);
const DEFAULT_SCROLL: i32 = 500;

/// The parameters by which the protocol's DOM calls name an element.
type Element = Value;

#[derive(PartialEq)]
enum Prepared {
    /// The element is in view, and takes input.
    Ready,
    /// The element is a list or one of its options, and choosing was all there was to do.
    OptionChosen,
}

/// Does one thing, and says how it went.
pub async fn perform(tab: &mut Connection, act: &Act) -> Result<String> {
    tab.call("Page.enable", json!({})).await?;
    tab.call("Page.bringToFront", json!({})).await?;
    let element = if act.selector.is_some() || act.role.is_some() || act.name.is_some() {
        Some(wait_for_element(tab, act).await?)
    } else {
        None
    };
    let text = act.text.as_deref();
    match (act.action, element) {
        (Action::Navigate, _) => {
            let Some(url) = &act.url else {
                return Err(Problem::literal("`navigate` needs `url`."));
            };
            page::navigate(tab, web_url(url)?.as_str()).await?;
        }
        (Action::Click | Action::Type, None) => {
            return Err(Problem::literal(
                "Aim it with `selector`, or with `role` and `name`.",
            ));
        }
        (Action::Click, Some(element)) => {
            if prepare(tab, &element, text).await? == Prepared::Ready {
                click(tab, element).await?;
            }
        }
        (Action::Type, Some(element)) => {
            if prepare(tab, &element, text).await? == Prepared::Ready {
                let text = text.ok_or_else(|| Problem::literal("`type` needs `text`."))?;
                replace_text(tab, element, text).await?;
            }
        }
        (Action::PressKey, element) => {
            if let Some(element) = element {
                tab.call("DOM.focus", element).await?;
            }
            press(tab, act.key.as_deref()).await?;
        }
        (Action::Scroll, Some(element)) => {
            tab.call("DOM.scrollIntoViewIfNeeded", element).await?;
        }
        (Action::Scroll, None) => {
            let pixels = act.scroll_delta.unwrap_or(DEFAULT_SCROLL);
            page::evaluate(tab, &format!("scrollBy(0, {pixels})")).await?;
        }
        (Action::Wait, Some(_)) => {}
        (Action::Wait, None) => tokio::time::sleep(PLAIN_WAIT).await,
    }
    Ok(match tab.take_declined_dialog() {
        Some(asked) => format!("Done. The page asked {asked:?} in a dialog, which was declined."),
        None => "Done.".to_owned(),
    })
}

async fn wait_for_element(tab: &mut Connection, act: &Act) -> Result<Element> {
    let began = Instant::now();
    loop {
        let found = match &act.selector {
            Some(selector) => select(tab, selector).await?,
            None => accessibility::find(tab, act.role.as_deref(), act.name.as_deref()).await?,
        };
        if found.len() > 1 && act.index.is_none() && act.action != Action::Wait {
            return Err(Problem::literal(format!(
                "{} elements match. Narrow it, or give `index`.",
                found.len()
            )));
        }
        if let Some(element) = found.into_iter().nth(act.index.unwrap_or(0)) {
            return Ok(element);
        }
        if began.elapsed() > APPEAR_LIMIT {
            return Err(Problem::literal(
                "No such element came in 10 s. chrome_tree shows what is there.",
            ));
        }
        tokio::time::sleep(SEARCH_INTERVAL).await;
    }
}

async fn select(tab: &mut Connection, selector: &str) -> Result<Vec<Element>> {
    let document = tab.call("DOM.getDocument", json!({"depth": 0})).await?;
    let query = json!({"nodeId": document["root"]["nodeId"], "selector": selector});
    let mut found = tab
        .call("DOM.querySelectorAll", query)
        .await
        .map_err(|why| Problem::literal(format!("`selector` must be CSS: {why}")))?;
    let ids: Vec<u64> = parse(found["nodeIds"].take())?;
    Ok(ids.iter().map(|id| json!({"nodeId": id})).collect())
}

/// Fails if a person could not use the element either.
async fn prepare(tab: &mut Connection, element: &Element, text: Option<&str>) -> Result<Prepared> {
    let resolved = tab.call("DOM.resolveNode", element.clone()).await?;
    let call = json!({
        "objectId": resolved["object"]["objectId"],
        "functionDeclaration": AIM_SCRIPT.trim_end().trim_end_matches(';'),
        "arguments": [{"value": text}],
        "returnByValue": true,
    });
    let answer = tab.call("Runtime.callFunctionOn", call).await?;
    match &answer["result"]["value"] {
        Value::String(why) => Err(Problem::literal(why)),
        Value::Bool(true) => Ok(Prepared::OptionChosen),
        _ => Ok(Prepared::Ready),
    }
}

async fn click(tab: &mut Connection, element: Element) -> Result<()> {
    let mut answer = tab.call("DOM.getContentQuads", element).await?;
    // Each box is its four corners, clockwise from the top left.
    let boxes: Vec<[f64; 8]> = parse(answer["quads"].take())?;
    let Some(&[left, top, _, _, right, bottom, _, _]) = boxes.first() else {
        return Err(Problem::literal("The element is not visible."));
    };
    let x = left.midpoint(right);
    let y = top.midpoint(bottom);
    for kind in ["mouseMoved", "mousePressed", "mouseReleased"] {
        let event = json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1});
        tab.call("Input.dispatchMouseEvent", event).await?;
    }
    Ok(())
}

async fn replace_text(tab: &mut Connection, element: Element, text: &str) -> Result<()> {
    tab.call("DOM.focus", element).await?;
    page::evaluate(tab, "document.execCommand('selectAll')").await?;
    tab.call("Input.insertText", json!({"text": text})).await?;
    Ok(())
}

async fn press(tab: &mut Connection, name: Option<&str>) -> Result<()> {
    let Some(key) = name.and_then(Key::named) else {
        return Err(Problem::literal(
            "Give `key` as Enter, Tab, Escape, Backspace, ArrowDown or one character.",
        ));
    };
    for kind in ["keyDown", "keyUp"] {
        let event = json!({
            "type": kind,
            "key": name,
            "code": key.code,
            "windowsVirtualKeyCode": key.key_code,
            "text": key.text,
        });
        tab.call("Input.dispatchKeyEvent", event).await?;
    }
    Ok(())
}
