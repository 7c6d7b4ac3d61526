//! A wizard file: its fields, and the template that turns their values into a prompt.

use crate::config::Commands;
use crate::config::assets::{Assets, Kind};
use crate::config::document::{Document, Schema};
use crate::config::role::Role;
use crate::config::strings::data;
use crate::config::template::Template;
use crate::form::{Answer, Field, Form, TextInput};
use crate::problem::{Problem, Result};
use serde::Deserialize;
use std::collections::BTreeMap;
use toml::Spanned;

/// What was typed, by field name.
pub type Values = BTreeMap<String, String>;

const SCHEMA: Schema = &[
    ("", &["wizard", "fields"]),
    (
        "wizard",
        &[
            "title",
            "description",
            "command",
            "opens_with",
            "workflow",
            "grill",
            "prd",
            "template",
        ],
    ),
    (
        "fields.*",
        &["name", "label", "placeholder", "command", "detect", "path"],
    ),
];

#[derive(Deserialize)]
struct RawFile {
    wizard: RawWizard,
    fields: Vec<RawField>,
}

#[derive(Deserialize)]
struct RawWizard {
    title: String,
    #[serde(default)]
    description: String,
    command: Option<String>,
    opens_with: Option<Opening>,
    #[serde(default)]
    prd: bool,
    workflow: Option<Spanned<String>>,
    grill: Option<Spanned<String>>,
    template: Spanned<String>,
}

#[derive(Debug, Clone, Deserialize)]
struct RawField {
    name: Spanned<String>,
    label: String,
    #[serde(default)]
    placeholder: String,
    /// The entry of `[commands]` that this field shows, and replaces for the run.
    command: Option<String>,
    detect: Option<Detected>,
    /// What is typed is completed as a path.
    #[serde(default)]
    path: bool,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Detected {
    Stack,
}

/// What follows the form at once, in place of the preview.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Opening {
    Grill,
    Prd,
}

#[derive(Debug, Clone)]
pub struct Wizard {
    /// Without its slash.
    pub command: String,
    pub opens_with: Option<Opening>,
    /// A PRD is offered before the run.
    pub prd: bool,
    pub name: String,
    pub title: String,
    pub description: String,
    /// Without one, the prompt goes to the main agent.
    pub workflow: Option<String>,
    /// The role that asks the questions.
    pub grill: Option<String>,
    fields: Vec<RawField>,
    template: Template,
}

fn command_of(given: Option<String>, name: &str) -> String {
    given
        .unwrap_or_else(|| format!("dev-{name}"))
        .trim_start_matches('/')
        .replace(char::is_whitespace, "-")
}

impl Wizard {
    /// The one required field, which the command's argument fills.
    pub const TASK: &str = "task";

    pub fn load(assets: &Assets, name: &str, warnings: &mut Vec<Problem>) -> Result<Self> {
        let asset = assets.load(Kind::Wizard, name)?;
        let (mut document, RawFile { wizard, fields }) = Document::parse(&asset, SCHEMA, warnings)?;
        let names: Vec<&str> = fields
            .iter()
            .map(|field| field.name.get_ref().as_str())
            .collect();
        if let Some(twin) = fields
            .iter()
            .enumerate()
            .find(|(at, field)| names[..*at].contains(&field.name.get_ref().as_str()))
        {
            document.fail(
                document
                    .problem(twin.1.name.span(), "two fields have this name")
                    .hint("rename one of them"),
            );
        }
        if !names.contains(&Self::TASK) {
            document.fail(
                asset
                    .problem(0, "the wizard has no `task` field")
                    .hint("add a [[fields]] table with name = \"task\""),
            );
        }
        let workflow = wizard.workflow.and_then(|workflow| {
            document.convert(&workflow, |name| {
                assets.load(Kind::Workflow, name).map(|_| name.clone())
            })
        });
        let grill = wizard.grill.and_then(|role| {
            document.convert(&role, |name| Role::load(assets, name).map(|_| name.clone()))
        });
        document.finish(())?;
        let source = wizard
            .template
            .get_ref()
            .split('\n')
            .map(data)
            .collect::<Vec<_>>()
            .join("\n");
        let template = Template::parse(&asset, wizard.template.span().start, &source, &names)?;
        Ok(Self {
            name: name.to_owned(),
            command: command_of(wizard.command, name),
            opens_with: wizard.opens_with,
            prd: wizard.prd,
            title: data(&wizard.title),
            description: data(&wizard.description),
            workflow,
            grill,
            fields,
            template,
        })
    }

    /// Its command and description. Its template and its role are not read.
    pub fn heading(assets: &Assets, name: &str) -> Result<(String, String)> {
        let asset = assets.load(Kind::Wizard, name)?;
        let (_, RawFile { wizard, .. }) = Document::parse(&asset, SCHEMA, &mut Vec::new())?;
        Ok((command_of(wizard.command, name), data(&wizard.description)))
    }

    /// Every field, with what the project's own files say about it.
    pub fn detected(&self, root: &std::path::Path, commands: &Commands) -> Values {
        let value = |field: &RawField| match (&field.command, field.detect) {
            (Some(name), _) => commands.get(name).cloned().unwrap_or_default(),
            (_, Some(Detected::Stack)) => crate::config::detect::stack(root),
            _ => String::new(),
        };
        self.fields
            .iter()
            .map(|field| (field.name.get_ref().clone(), value(field)))
            .collect()
    }

    pub fn form(&self, values: &Values) -> Form {
        let field = |field: &RawField| {
            let known = values.get(field.name.get_ref());
            let required = field.name.get_ref() == Self::TASK;
            Field {
                label: data(&field.label),
                input: TextInput {
                    placeholder: data(&field.placeholder),
                    required,
                    is_path: field.path,
                    ..TextInput::default()
                },
                answer: Answer {
                    choice: None,
                    text: known.cloned().unwrap_or_default(),
                },
                ..Field::default()
            }
        };
        Form {
            title: self.title.clone(),
            fields: self.fields.iter().map(field).collect(),
            ..Form::default()
        }
    }

    pub fn values(&self, answers: &[Answer]) -> Values {
        self.fields
            .iter()
            .zip(answers)
            .map(|(field, answer)| (field.name.get_ref().clone(), answer.text.clone()))
            .collect()
    }

    /// Each field with its value, which is empty if it is blank or says "none" in Chinese.
    fn filled<'a>(&'a self, values: &'a Values) -> impl Iterator<Item = (&'a RawField, &'a str)> {
        let value = |field: &RawField| {
            values
                .get(field.name.get_ref())
                .map(|value| value.trim())
                .filter(|value| *value != "无")
        };
        self.fields
            .iter()
            .map(move |field| (field, value(field).unwrap_or_default()))
    }

    pub fn assemble(&self, values: &Values) -> Result<String> {
        if self
            .filled(values)
            .any(|(field, value)| field.name.get_ref() == Self::TASK && value.is_empty())
        {
            return Err(
                Problem::new(format!("the wizard `{}` needs a task", self.name))
                    .hint("give it with --set task=TEXT"),
            );
        }
        self.template.render(
            self.filled(values)
                .map(|(field, value)| (field.name.get_ref(), value))
                .collect::<BTreeMap<_, _>>(),
        )
    }

    /// The commands that the form changed, as variables of the run.
    pub fn command_variables(
        &self,
        values: &Values,
        configured: &Commands,
    ) -> BTreeMap<String, String> {
        let typed = self
            .filled(values)
            .filter_map(|(field, value)| Some((field.command.as_ref()?, value)));
        let changed = typed.filter(|(name, value)| {
            !value.is_empty()
                && configured
                    .get(*name)
                    .is_none_or(|known| known.trim() != *value)
        });
        changed
            .map(|(name, value)| (format!("{name}_command"), value.to_owned()))
            .collect()
    }
}
