//! The ruling on a tool call, from its effects.

use super::analysis::{self, Context, Effect, Findings, Knowledge, Risk};
use super::effects::{self, describe};
use super::holdings::Holdings;
use super::policy::{Access, Autonomy, Concern, Ruling};
use super::prefix;
use super::rules::Rules;
use crate::agent::{Confinement, ToolCall};
use crate::base::{Message, Result, msg, t, text};
use crate::config::assets::Asset;
use crate::config::{Places, Settings};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, LazyLock};

/// The most reasons that one question gives.
const REASONS_LIMIT: usize = 3;

static BUILT_IN: LazyLock<Arc<Knowledge>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../assets/commands.toml"))
        .map(Arc::new)
        .expect("the commands are tested")
});

#[derive(Debug, Clone)]
pub struct Guard {
    places: analysis::Places,
    knowledge: Arc<Knowledge>,
    pub commands: Vec<String>,
    pub rules: Rules,
    /// What the user has asked for.
    pub goal: Arc<str>,
    allows_commits: bool,
    /// It judges for an agent in a worktree, which has the same stash as every other.
    shares_stash: bool,
    holdings: Holdings,
}

/// The built-in knowledge of commands, with what the user's `commands.toml` adds.
fn load_knowledge(places: &Places) -> Result<Arc<Knowledge>> {
    let mut knowledge = BUILT_IN.clone();
    if let Some(folder) = &places.user
        && let file = folder.join("commands.toml")
        && file.exists()
    {
        let asset = Asset::read(&file)?;
        let more = toml::from_str(&asset.text).map_err(|error| {
            asset
                .problem(
                    error.span().map_or(0, |span| span.start),
                    Message::literal(error.message()),
                )
                .hint(msg!("hint.guard_keys"))
        })?;
        Arc::make_mut(&mut knowledge).extend(more);
    }
    Ok(knowledge)
}

/// Why no approval can allow a call with these effects, the worst first, under this access.
fn denial(effects: &[Effect], access: Access) -> Option<String> {
    let key = match access {
        Access::Chat => return Some(t!("guard.chat")),
        Access::Plan => "guard.plan",
        Access::SharedTree => "guard.shared_tree",
        Access::Inspect => "guard.read_only_role",
        Access::Work => "guard.protected",
    };
    let is_forbidden = |effect: &&Effect| match effect.risk {
        risk if access == Access::Work => risk == Risk::Protected,
        Risk::Read | Risk::OutsideRead | Risk::Spend | Risk::Secret => false,
        Risk::Configured => access != Access::Inspect,
        _ => true,
    };
    let worst = effects.iter().find(is_forbidden)?;
    Some(format!("{} {}", describe(worst), t!(key)))
}

/// Also from a script, and with git's own flags before the subcommand.
fn changes_stash(effect: &Effect) -> bool {
    let mut words = effect.subject.split_whitespace();
    let is_git = |word: &str| word.rsplit('/').next() == Some("git");
    if effect.risk < Risk::Write || !words.any(is_git) {
        return false;
    }
    while let Some(word) = words.next() {
        match word {
            "-C" | "-c" | "--git-dir" | "--work-tree" => _ = words.next(),
            flag if flag.starts_with('-') => {}
            subcommand => return subcommand == "stash",
        }
    }
    false
}

/// More than ordinary work in the project.
fn is_risky(effect: &Effect) -> bool {
    effect.risk > Risk::Write
}

fn confinement(call: &ToolCall, effects: &[Effect], access: Access) -> Confinement {
    match access {
        Access::Work if call.wants_no_sandbox || effects.iter().any(is_risky) => Confinement::None,
        Access::Work => Confinement::Project,
        _ if effects.iter().any(|effect| effect.risk == Risk::Configured) => {
            Confinement::BuildOutput
        }
        _ => Confinement::ReadOnly,
    }
}

/// A sentence for each effect, but not for one that the effect before it has named.
fn reasons(effects: &[Effect]) -> Vec<String> {
    let mut distinct = effects.to_vec();
    distinct.dedup_by(|later, earlier| {
        later.risk == earlier.risk && earlier.subject.contains(&later.subject)
    });
    let mut sentences: Vec<String> = distinct.iter().map(describe).collect();
    // Long commands are cut short, and may then read the same.
    sentences.dedup();
    sentences
}

impl Guard {
    /// `root` is where the agent works, and `state` where devdeck keeps its files.
    pub fn new(places: &Places, settings: &Settings, root: &Path, state: &Path) -> Result<Self> {
        let mut protected = Vec::new();
        if let Some(folder) = &places.user {
            // A folder that does not exist yet is protected by its name.
            protected.push(folder.canonicalize().unwrap_or_else(|_| folder.clone()));
        }
        Ok(Self {
            places: analysis::Places {
                root: root.to_owned(),
                home: std::env::home_dir(),
                state: state.to_owned(),
                protected,
            },
            knowledge: load_knowledge(places)?,
            commands: settings.commands.values().cloned().collect(),
            rules: Rules::of(places),
            goal: "".into(),
            holdings: Holdings::default(),
            shares_stash: root != places.root,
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

    /// In `auto`, it is for the caller to put what is asked to the model.
    pub fn judge(&self, call: &ToolCall, access: Access, autonomy: Autonomy) -> Ruling {
        let context = Context {
            places: &self.places,
            knowledge: &self.knowledge,
            configured: &self.commands,
            holdings: &|path| self.holdings.of(path),
        };
        let Findings { effects, written } = effects::of_call(call, context);
        if let Some(why) = denial(&effects, access) {
            return Ruling::Deny(why);
        }
        if !self.allows_commits && effects.iter().any(|effect| effect.risk == Risk::Commit) {
            return Ruling::Deny(self.commit_denial());
        }
        if self.shares_stash && effects.iter().any(changes_stash) {
            return Ruling::Deny(t!("guard.shared_stash"));
        }
        let unapproved = self.unapproved(&effects, autonomy);
        let leaves_sandbox = call.wants_no_sandbox && access == Access::Work;
        let mut reasons = reasons(&unapproved);
        if leaves_sandbox && autonomy != Autonomy::AutoAll {
            reasons.push(t!("risk.no_sandbox"));
        }
        if reasons.is_empty() {
            for path in written {
                self.holdings.note_allowed_write(path);
            }
            return Ruling::Allow(confinement(call, &effects, access));
        }
        reasons.truncate(REASONS_LIMIT);
        // No saved rule lifts the sandbox.
        let rules: BTreeSet<String> = if leaves_sandbox {
            BTreeSet::new()
        } else {
            unapproved
                .iter()
                .map(|effect| effect.rule.clone())
                .collect()
        };
        let prefixes: Option<BTreeSet<String>> = unapproved.iter().map(prefix::rule).collect();
        let needs_person = leaves_sandbox
            || unapproved
                .iter()
                .any(|effect| effect.risk == Risk::MayBeProtected);
        Ruling::Ask(Concern {
            reason: reasons.join(" "),
            rules: rules.into_iter().collect(),
            prefixes: prefixes
                .filter(|_| !leaves_sandbox)
                .into_iter()
                .flatten()
                .collect(),
            needs_person,
        })
    }

    fn commit_denial(&self) -> String {
        let denial = t!("guard.commit");
        if self.goal.is_empty() {
            return denial;
        }
        let intent = t!("guard.intent", intent = text::tail(&self.goal, 2000));
        format!("{denial} {}", intent.trim_end())
    }

    /// The risky effects that neither a saved rule nor the autonomy allows.
    fn unapproved(&self, effects: &[Effect], autonomy: Autonomy) -> Vec<Effect> {
        // Without its rules the guard only asks more, and saving an answer then reports the damage.
        let saved = self.rules.load().unwrap_or_else(|problem| {
            tracing::warn!(place = problem.place, "cannot read the saved permissions");
            BTreeSet::new()
        });
        let is_allowed = |effect: &Effect| {
            saved.contains(&effect.rule)
                || prefix::rule(effect).is_some_and(|rule| saved.contains(&rule))
                || (autonomy == Autonomy::AutoAll && effect.risk < Risk::MayBeProtected)
        };
        effects
            .iter()
            .filter(|effect| is_risky(effect) && !is_allowed(effect))
            .cloned()
            .collect()
    }
}
