//! An ACP session's model, thinking level and mode: what it offers, and how to ask for one.

use crate::agent::report::Identity;
use crate::config::models::nearest_level;
use agent_client_protocol::v1::schema as acp;
use serde_json::{Value, json};

pub use acp::SessionConfigOptionCategory as Category;

#[derive(Default)]
pub struct Options {
    pub listed: Vec<acp::SessionConfigOption>,
    /// Gemini has no options. It names its models apart, and switches with a method of its own.
    pub unlisted_model: Option<String>,
    unlisted_models: Vec<String>,
    has_modes: bool,
    pub compacts: bool,
}

/// A request that changes an option.
pub struct Change {
    pub method: &'static str,
    pub parameters: Value,
}

impl Options {
    /// From the answer that opened the session.
    pub fn read(opened: &Value) -> Self {
        let models = opened["models"]["availableModels"]
            .as_array()
            .into_iter()
            .flatten();
        let mut options = Self {
            unlisted_model: opened["models"]["currentModelId"]
                .as_str()
                .map(String::from),
            unlisted_models: models
                .filter_map(|model| model["modelId"].as_str().map(String::from))
                .collect(),
            has_modes: opened["modes"].is_object(),
            ..Self::default()
        };
        options.relist(opened);
        options
    }

    /// An answer's list replaces ours whole: another model may have other levels.
    pub fn relist(&mut self, answer: &Value) {
        if let Some(options) = answer["configOptions"].as_array() {
            self.listed.clear();
            for option in options {
                match serde_json::from_value(option.clone()) {
                    Ok(option) => self.listed.push(option),
                    // A newer agent may have kinds of option that the schema lacks.
                    Err(error) => tracing::debug!(%error, "skipped an option of the agent's"),
                }
            }
        }
    }

    /// Options are found by category, since their ids differ between agents.
    fn find(
        &self,
        category: &Category,
    ) -> Option<(&acp::SessionConfigId, &acp::SessionConfigSelect)> {
        self.listed.iter().find_map(|option| match &option.kind {
            acp::SessionConfigKind::Select(select)
                if option.category.as_ref() == Some(category) =>
            {
                Some((&option.id, select))
            }
            _ => None,
        })
    }

    fn choices(&self, category: &Category) -> Vec<&acp::SessionConfigSelectOption> {
        match self.find(category).map(|(_, select)| &select.options) {
            Some(acp::SessionConfigSelectOptions::Ungrouped(options)) => options.iter().collect(),
            Some(acp::SessionConfigSelectOptions::Grouped(groups)) => {
                groups.iter().flat_map(|group| &group.options).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn values(&self, category: &Category) -> Vec<String> {
        self.choices(category)
            .iter()
            .map(|choice| choice.value.to_string())
            .collect()
    }

    /// `None` if the agent has no such setting.
    pub fn change(&self, category: &Category, value: &str) -> Option<Change> {
        let bare = value.split_once('/').map_or(value, |(_, model)| model);
        let (method, parameters) = match (self.find(category), category) {
            (Some((id, _)), _) => (
                "session/set_config_option",
                json!({"configId": id, "value": self.spelling(category, value, bare)}),
            ),
            (None, Category::Mode) if self.has_modes => {
                ("session/set_mode", json!({"modeId": value}))
            }
            (None, Category::Model) if self.unlisted_model.is_some() => {
                ("session/set_model", json!({"modelId": bare}))
            }
            (None, _) => return None,
        };
        Some(Change { method, parameters })
    }

    /// Some agents name a model with its provider, some without, and some by a code. Few have all
    /// levels.
    fn spelling(&self, category: &Category, wanted: &str, bare: &str) -> String {
        let choices = self.choices(category);
        for name in [wanted, bare] {
            let by_value = choices
                .iter()
                .find(|choice| choice.value.to_string() == name);
            let by_name = choices.iter().find(|choice| choice.name == name);
            if let Some(choice) = by_value.or(by_name) {
                return choice.value.to_string();
            }
        }
        let values = self.values(category);
        let nearest = nearest_level(wanted, values.iter().map(String::as_str));
        nearest.unwrap_or(wanted).to_owned()
    }

    pub fn identity(&self) -> Identity {
        let current = |category| {
            self.find(&category)
                .map(|(_, select)| select.current_value.to_string())
                .filter(|value| !value.is_empty())
        };
        let model = current(Category::Model).or(self.unlisted_model.clone());
        let (provider, model) = match model.as_deref().and_then(|model| model.split_once('/')) {
            Some((provider, model)) => (Some(provider.to_owned()), Some(model.to_owned())),
            None => (None, model),
        };
        let thinking = current(Category::ThoughtLevel).filter(|level| level != "default");
        let models = [self.values(&Category::Model), self.unlisted_models.clone()].concat();
        Identity {
            provider,
            model,
            thinking,
            compacts: self.compacts,
            models,
        }
    }
}
