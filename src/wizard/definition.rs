//! A wizard file: its fields, and the template that turns their values into a prompt.

use crate::base::form::{Answer, Field, TextInput};
use crate::base::strings::data;
use crate::base::{Problem, Result, msg};
use crate::config::assets::{Assets, Kind};
use crate::config::document::{Document, Schema};
use crate::config::role::Role;
use crate::config::template::Template;
use crate::config::{Commands, detect};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::Path;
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
        &[
            "name",
            "label",
            "caption",
            "placeholder",
            "command",
            "detect",
            "path",
        ],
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
    /// The label in a word or two.
    caption: Option<String>,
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

/// What follows at once if the command brings its task.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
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

impl RawField {
    fn name(&self) -> &str {
        self.name.get_ref()
    }

    fn is_task(&self) -> bool {
        self.name() == Wizard::TASK
    }

    /// Empty if it is blank or says "none" in Chinese.
    fn value<'a>(&self, values: &'a Values) -> &'a str {
        match values.get(self.name()).map(|value| value.trim()) {
            None | Some("无") => "",
            Some(value) => value,
        }
    }

    fn in_form(&self, values: &Values, detected: &Values) -> Field {
        let of = |values: &Values| values.get(self.name()).cloned().unwrap_or_default();
        Field {
            label: data(&self.label),
            caption: data(self.caption.as_ref().unwrap_or(&self.label)),
            input: TextInput {
                placeholder: data(&self.placeholder),
                initial: of(detected),
                required: self.is_task(),
                is_path: self.path,
                ..TextInput::default()
            },
            answer: Answer::typed(of(values)),
            ..Field::default()
        }
    }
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
        let names: Vec<&str> = fields.iter().map(RawField::name).collect();
        if let Some(at) = (0..names.len()).find(|at| names[..*at].contains(&names[*at])) {
            let problem = document.problem(fields[at].name.span(), msg!("error.duplicate_field"));
            document.fail(problem.hint(msg!("hint.rename_one")));
        }
        if !names.contains(&Self::TASK) {
            let problem = asset.problem(0, msg!("error.no_task_field"));
            document.fail(problem.hint(msg!("hint.add_task_field")));
        }
        // They are loaded here only to show that they can be.
        document.optional(wizard.workflow.as_ref(), |name| {
            assets.load(Kind::Workflow, name)
        });
        document.optional(wizard.grill.as_ref(), |name| Role::load(assets, name));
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
            workflow: wizard.workflow.map(Spanned::into_inner),
            grill: wizard.grill.map(Spanned::into_inner),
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
    pub fn detected(&self, root: &Path, commands: &Commands) -> Values {
        let value = |field: &RawField| match (&field.command, field.detect) {
            (Some(name), _) => commands.get(name).cloned().unwrap_or_default(),
            (_, Some(Detected::Stack)) => detect::stack(root),
            _ => String::new(),
        };
        self.fields
            .iter()
            .map(|field| (field.name().to_owned(), value(field)))
            .collect()
    }

    pub fn fields(&self, values: &Values, detected: &Values) -> Vec<Field> {
        let fields = self.fields.iter();
        fields
            .map(|field| field.in_form(values, detected))
            .collect()
    }

    pub fn values(&self, answers: &[Answer]) -> Values {
        self.fields
            .iter()
            .zip(answers)
            .map(|(field, answer)| (field.name().to_owned(), answer.text.clone()))
            .collect()
    }

    /// The prompt as far as it is filled in.
    pub fn preview(&self, values: &Values) -> Result<String> {
        let filled: BTreeMap<&str, &str> = self
            .fields
            .iter()
            .map(|field| (field.name(), field.value(values)))
            .collect();
        self.template.render(filled)
    }

    pub fn assemble(&self, values: &Values) -> Result<String> {
        let lacks_task = |field: &RawField| field.is_task() && field.value(values).is_empty();
        if self.fields.iter().any(lacks_task) {
            return Err(Problem::new(msg!("error.needs_task", name = self.name))
                .hint(msg!("hint.set_task")));
        }
        self.preview(values)
    }

    /// The commands that the form changed, as variables of the run.
    pub fn command_variables(
        &self,
        values: &Values,
        configured: &Commands,
    ) -> BTreeMap<String, String> {
        let mut variables = BTreeMap::new();
        for field in &self.fields {
            let Some(name) = &field.command else { continue };
            let typed = field.value(values);
            let is_configured = configured
                .get(name)
                .is_some_and(|known| known.trim() == typed);
            if !typed.is_empty() && !is_configured {
                variables.insert(format!("{name}_command"), typed.to_owned());
            }
        }
        variables
    }
}
