//! Windows, limits, levels and prices from a public catalogue in the format of models.dev.

use super::failure::Failure;
use super::http;
use crate::base::msg;
use crate::config::models::Target;
use crate::config::providers::{Model, Models, Provider};
use crate::sys::files::MIB;
use serde_json::Value;
use std::time::Duration;

const SIZE_LIMIT: usize = 64 * MIB;
const TIME_LIMIT: Duration = Duration::from_secs(15);
const DAY: Duration = Duration::from_secs(24 * 3600);

/// A copy lasts a week, or a day if it lacks this model's price.
pub fn is_due(target: &Target) -> bool {
    let lasts = if target.model.cost.is_some() {
        7 * DAY
    } else {
        DAY
    };
    target.provider.catalogue.is_some()
        && target
            .provider
            .catalogue_age()
            .is_none_or(|age| age > lasts)
}

/// Does nothing for a provider that is in no catalogue. The request carries no key.
pub async fn refresh(provider: &Provider) -> Result<(), Failure> {
    let Some(name) = &provider.catalogue else {
        return Ok(());
    };
    match fetch(&provider.catalogue_url, name).await {
        Ok(models) => Ok(provider.store_catalogued(models)?),
        Err(failure) => {
            // The old copy gets today's date, so that not every request waits for a dead address.
            provider.store_catalogued(provider.catalogued_models())?;
            Err(failure)
        }
    }
}

async fn fetch(url: &str, name: &str) -> Result<Models, Failure> {
    let source = Provider::given("catalogue", url, None)?;
    let request = http::client(&source)?.get(url).timeout(TIME_LIMIT);
    let body = http::download(&source, request, SIZE_LIMIT).await?;
    let all: Value = serde_json::from_str(&body).unwrap_or_default();
    let lacks_it = || Failure::Other(msg!("catalogue.lacks", url = url, name = name));
    let models = all[name]["models"].as_object().ok_or_else(lacks_it)?;
    let usable = models
        .iter()
        .filter(|(_, entry)| entry["tool_call"] != false);
    Ok(usable
        .map(|(id, entry)| (id.clone(), model(entry)))
        .collect())
}

fn model(entry: &Value) -> Model {
    let limit = |name: &str| entry["limit"][name].as_u64().filter(|count| *count > 0);
    let inputs = entry["modalities"]["input"].as_array();
    Model {
        // Some models take less input than their window holds.
        context_window: limit("input").or(limit("context")),
        max_output: None,
        output_limit: limit("output").and_then(|count| count.try_into().ok()),
        cost: serde_json::from_value(entry["cost"].clone()).ok(),
        images: inputs.map(|kinds| kinds.iter().any(|kind| kind == "image")),
        thinking_levels: levels(entry),
    }
}

/// `None` if the entry names none, which leaves the usual ones of the API.
fn levels(entry: &Value) -> Option<Vec<String>> {
    if entry["reasoning"] == false {
        return Some(Vec::new());
    }
    let options = entry["reasoning_options"].as_array()?;
    let efforts = options.iter().find(|option| option["type"] == "effort")?;
    let mut levels: Vec<&str> = efforts["values"]
        .as_array()?
        .iter()
        .filter_map(Value::as_str)
        .collect();
    // The other options are a switch and a budget, either of which can turn thinking off.
    if levels.contains(&"none") || options.len() > 1 {
        levels.push("off");
    }
    Some(levels.into_iter().map(String::from).collect())
}
