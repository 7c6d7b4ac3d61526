//! Allow, ask or deny one tool call.

mod analysis;
pub mod audit;
pub mod contract;
mod rules;
pub mod secrets;

pub use analysis::Risk;
pub use rules::Rules;

use crate::agent::{Confinement, Nature, ToolCall, ToolKind};
use crate::config::assets::Asset;
use crate::config::{Places, Settings};
use crate::problem::Result;
use crate::{t, text};
use analysis::{Analysis, Effect, Knowledge, Use};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::sync::{Arc, LazyLock};

static BUILT_IN: LazyLock<Arc<Knowledge>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../assets/commands.toml"))
        .map(Arc::new)
        .expect("the commands are tested")
});

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    Chat,
    Plan,
    #[default]
    Work,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Autonomy {
    #[default]
    Guarded,
    Auto,
    #[value(alias = "auto_all")]
    AutoAll,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    Chat,
    Plan,
    /// The chat, while a run has the work tree.
    SharedTree,
    /// A role that only reads and reports. It may still run the project's checks.
    Inspect,
    Work,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Ruling {
    Allow(Confinement),
    Ask(Concern),
    Deny(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Concern {
    pub reason: String,
    /// What would allow exactly this call from now on.
    pub rules: Vec<String>,
    /// No model may decide it.
    pub needs_person: bool,
}

#[derive(Debug, Clone)]
pub struct Guard {
    places: analysis::Places,
    knowledge: Arc<Knowledge>,
    pub commands: Vec<String>,
    pub rules: Rules,
    /// What the user has asked for.
    pub goal: Arc<str>,
    allows_commits: bool,
}

impl From<Phase> for Access {
    fn from(phase: Phase) -> Self {
        match phase {
            Phase::Chat => Access::Chat,
            Phase::Plan => Access::Plan,
            Phase::Work => Access::Work,
        }
    }
}

fn describe(effect: &Effect) -> String {
    let key = match effect.risk {
        Risk::Read | Risk::Configured | Risk::Run => "risk.runs",
        Risk::Commit | Risk::Write => "risk.writes",
        Risk::OutsideRead | Risk::Outside => "risk.outside",
        Risk::Secret | Risk::SecretWrite => "risk.secret",
        Risk::Spend => "risk.spends",
        Risk::Unknown => "risk.unknown",
        Risk::Publish => "risk.publishes",
        Risk::Destroy => "risk.destroys",
        Risk::MayBeProtected => "risk.may_be_protected",
        Risk::Protected => "risk.protected",
    };
    t!(
        key,
        subject = text::headline(&text::one_line(&effect.subject), 120)
    )
}

impl Guard {
    /// `root` is where the agent works, and `state` where devdeck keeps its files.
    pub fn new(places: &Places, settings: &Settings, root: &Path, state: &Path) -> Result<Self> {
        let mut knowledge = BUILT_IN.clone();
        let own = places
            .user
            .iter()
            .map(|folder| folder.join("commands.toml"))
            .filter(|file| file.exists());
        for file in own {
            let asset = Asset::read(&file)?;
            let more = toml::from_str(&asset.text).map_err(|error| {
                asset
                    .problem(error.span().map_or(0, |span| span.start), error.message())
                    .hint("docs/guard.md lists the keys of this file")
            });
            Arc::make_mut(&mut knowledge).extend(more?);
        }
        let protected = places
            .user
            .iter()
            .map(|folder| folder.canonicalize().unwrap_or(folder.clone()))
            .collect();
        Ok(Self {
            places: analysis::Places {
                root: root.to_owned(),
                home: std::env::home_dir(),
                state: state.to_owned(),
                protected,
            },
            knowledge,
            commands: settings.commands.values().cloned().collect(),
            rules: Rules::of(places),
            goal: "".into(),
            allows_commits: settings.guard.raw_commits == Some(true),
        })
    }

    pub fn knowing_aliases(mut self, of_commit: Vec<String>) -> Self {
        if !of_commit.is_empty() {
            Arc::make_mut(&mut self.knowledge).commit_aliases = of_commit;
        }
        self
    }

    pub fn root(&self) -> &Path {
        &self.places.root
    }

    fn effects(&self, call: &ToolCall) -> Vec<Effect> {
        let plain = |risk, subject: &str, rule| Effect {
            risk,
            subject: subject.to_owned(),
            rule,
        };
        let on = |path: &String, how| {
            // Agents expand these themselves.
            let own = path.trim_start_matches('@').trim_start_matches("file://");
            let home = own
                .strip_prefix("~/")
                .zip(self.places.home.as_ref())
                .map(|(rest, home)| home.join(rest).display().to_string());
            let is_unknown = home.is_none() && own.starts_with(['~', '$']);
            let risks = [home.as_deref().unwrap_or(own), path]
                .map(|path| self.places.risk(self.root(), path, how));
            let verb = if how == Use::Read { "read" } else { "edit" };
            plain(
                risks[0].max(risks[1]).max(if is_unknown {
                    Risk::Outside
                } else {
                    Risk::Read
                }),
                path,
                format!("[{verb}] {}", self.root().join(path).display()),
            )
        };
        let mut effects: Vec<Effect> = call
            .paths
            .iter()
            .map(|path| {
                on(
                    path,
                    if call.kind == ToolKind::Edit {
                        Use::Write
                    } else {
                        Use::Read
                    },
                )
            })
            .collect();
        let command = call.command.as_deref().unwrap_or(&call.title);
        let name = if call.tool.is_empty() {
            &call.title
        } else {
            &call.tool
        };
        let is_other_shell = ["powershell", "pwsh", "cmd"].contains(&name.to_lowercase().as_str());
        match call.kind {
            _ if let Some(nature) = call.nature => {
                let risk = match nature {
                    Nature::Looks => Risk::Read,
                    Nature::Private => Risk::Secret,
                    Nature::Spends => Risk::Spend,
                    Nature::Changes => Risk::Write,
                    Nature::Acts => Risk::Unknown,
                };
                effects.push(plain(risk, &call.summary(), format!("[tool] {name}")));
            }
            ToolKind::Read => {}
            ToolKind::Edit if !call.paths.is_empty() => effects.extend(call.deletes.then(|| {
                plain(
                    Risk::Destroy,
                    &call.summary(),
                    format!("[delete] {}", call.paths.join(" ")),
                )
            })),
            ToolKind::Execute
                if is_other_shell && !self.commands.iter().any(|known| known == command) =>
            {
                effects.push(plain(Risk::Unknown, command, command.to_owned()))
            }
            ToolKind::Execute => {
                let folder = call
                    .folder
                    .as_ref()
                    .map_or(self.root().to_owned(), |folder| {
                        self.root().join(folder).components().collect()
                    });
                effects.extend(Analysis::of(
                    command,
                    folder,
                    &self.places,
                    &self.knowledge,
                    &self.commands,
                ));
            }
            ToolKind::Edit | ToolKind::Other => effects.push(plain(
                Risk::Unknown,
                &call.summary(),
                format!("[tool] {name}"),
            )),
        }
        effects.sort_by_key(|effect| std::cmp::Reverse(effect.risk));
        effects
    }

    /// In `auto`, it is for the caller to put what is asked to the model.
    pub fn judge(&self, call: &ToolCall, access: Access, autonomy: Autonomy) -> Ruling {
        let effects = self.effects(call);
        let only_looks = |effect: &&Effect| {
            matches!(
                effect.risk,
                Risk::Read | Risk::OutsideRead | Risk::Spend | Risk::Secret
            ) || (effect.risk == Risk::Configured && access == Access::Inspect)
        };
        let acting = effects
            .iter()
            .find(|effect| !only_looks(effect))
            .map(describe);
        let key = match access {
            Access::Chat => return Ruling::Deny(t!("guard.chat")),
            Access::Plan => "guard.plan",
            Access::SharedTree => "guard.shared_tree",
            Access::Inspect => "guard.read_only_role",
            Access::Work => "guard.protected",
        };
        if let Some(why) =
            acting.filter(|_| access != Access::Work || effects[0].risk == Risk::Protected)
        {
            return Ruling::Deny(format!("{why} {}", t!(key)));
        }
        if !self.allows_commits && effects.iter().any(|effect| effect.risk == Risk::Commit) {
            let intent = (!self.goal.is_empty())
                .then(|| t!("guard.intent", intent = text::tail(&self.goal, 2000)));
            return Ruling::Deny(
                format!("{} {}", t!("guard.commit"), intent.unwrap_or_default())
                    .trim()
                    .to_owned(),
            );
        }
        let (saved, risky) = (
            self.rules.load().unwrap_or_default(),
            effects.iter().filter(|effect| effect.risk > Risk::Write),
        );
        let is_allowed = |effect: &&Effect| {
            saved.contains(&effect.rule)
                || (autonomy == Autonomy::AutoAll && effect.risk < Risk::MayBeProtected)
        };
        let open: Vec<&Effect> = risky.clone().filter(|effect| !is_allowed(effect)).collect();
        let leaves_sandbox = call.wants_no_sandbox && access == Access::Work;
        let confinement = match access {
            Access::Work if risky.count() > 0 || leaves_sandbox => Confinement::None,
            Access::Work => Confinement::Project,
            _ if effects.iter().any(|effect| effect.risk == Risk::Configured) => {
                Confinement::BuildOutput
            }
            _ => Confinement::ReadOnly,
        };
        let mut told = open.clone();
        told.dedup_by(|later, earlier| {
            later.risk == earlier.risk && earlier.subject.contains(&later.subject)
        });
        let mut reasons: Vec<String> = told.into_iter().map(describe).collect();
        reasons.extend(
            (leaves_sandbox && autonomy != Autonomy::AutoAll).then(|| t!("risk.no_sandbox")),
        );
        if reasons.is_empty() {
            return Ruling::Allow(confinement);
        }
        let rules: std::collections::BTreeSet<&String> = open
            .iter()
            .map(|effect| &effect.rule)
            .filter(|_| !leaves_sandbox)
            .collect();
        let needs_person = leaves_sandbox
            || open
                .iter()
                .any(|effect| effect.risk == Risk::MayBeProtected);
        Ruling::Ask(Concern {
            reason: reasons[..reasons.len().min(3)].join(" "),
            rules: rules.into_iter().cloned().collect(),
            needs_person,
        })
    }
}

#[cfg(test)]
mod tests;
