//! The `/` commands.

use crate::base::t;
use crate::guard::{Autonomy, Phase};
use crate::protocol::{Command, Git, Offer, SettingsCommand, Subject};

#[derive(Debug, Clone)]
pub enum Does {
    Wizard(String),
    Continue,
    Cancel,
    Review(Subject),
    Diff,
    Phase(Phase),
    Send(Command),
    /// From its argument.
    Git(fn(String) -> Git),
    /// From its argument. Its answer is a dialog, a page or a run.
    Launch(fn(String) -> Command),
    StopChildren,
    Rewind,
    Undo,
    Back,
    Worktree,
    Instructions,
    Export,
    Settings(SettingsCommand),
    Context,
    Help,
    /// The chat gets it as it was typed.
    Say,
    /// The same, for a command of the agent's own.
    Agent,
    Copy,
    NewChat,
    Quit,
}

#[derive(Debug, Clone)]
pub struct Slash {
    pub name: String,
    pub description: String,
    pub does: Does,
}

/// Each with its name, and the catalogue's key of its description.
const BUILT_IN: &[(&str, &str, Does)] = &[
    ("dev-workflow-continue", "command.continue", Does::Continue),
    ("tasks", "command.tasks", Does::Launch(Command::StartTasks)),
    ("race", "command.race", Does::Launch(Command::StartRace)),
    (
        "pr",
        "command.pr",
        Does::Launch(|run| Command::PullRequest {
            run: Some(run).filter(|run| !run.is_empty()),
        }),
    ),
    ("stats", "command.stats", Does::Launch(|_| Command::Stats)),
    ("cancel", "command.cancel", Does::Cancel),
    ("review", "command.review", Does::Review(Subject::Latest)),
    (
        "review-diff",
        "command.review_diff",
        Does::Review(Subject::Uncommitted),
    ),
    (
        "review-commit",
        "command.review_commit",
        Does::Review(Subject::Commits),
    ),
    (
        "skill:review-html",
        "command.review_html",
        Does::Review(Subject::Latest),
    ),
    ("diff", "command.diff", Does::Diff),
    ("rewind", "command.rewind", Does::Rewind),
    ("undo", "command.undo", Does::Undo),
    ("back", "command.back", Does::Back),
    ("worktree", "command.worktree", Does::Worktree),
    ("instructions", "command.instructions", Does::Instructions),
    ("export", "command.export", Does::Export),
    (
        "git-commit",
        "command.git_commit",
        Does::Git(|message| Git::Commit {
            message,
            intent: String::new(),
            pushes: false,
        }),
    ),
    (
        "git-commit-push",
        "command.git_commit_push",
        Does::Git(|message| Git::Commit {
            message,
            intent: String::new(),
            pushes: true,
        }),
    ),
    ("git-push", "command.git_push", Does::Git(|_| Git::Push)),
    ("git-agent", "command.git_agent", Does::Git(Git::Menu)),
    ("related", "command.related", Does::Git(Git::Related)),
    ("chat", "command.chat", Does::Phase(Phase::Chat)),
    ("plan", "command.plan", Does::Phase(Phase::Plan)),
    ("work", "command.work", Does::Phase(Phase::Work)),
    (
        "plan-cancel",
        "command.plan_cancel",
        Does::Send(Command::CancelPlan),
    ),
    (
        "security-review",
        "command.security_review",
        Does::Send(Command::SecurityReview),
    ),
    (
        "auto",
        "command.auto",
        Does::Settings(SettingsCommand::Autonomy(Autonomy::Auto)),
    ),
    (
        "auto_all",
        "command.auto_all",
        Does::Settings(SettingsCommand::Autonomy(Autonomy::AutoAll)),
    ),
    (
        "auto_stop",
        "command.auto_stop",
        Does::Send(Command::StopAuto),
    ),
    (
        "auto_model",
        "command.auto_model",
        Does::Settings(SettingsCommand::AutoModel),
    ),
    (
        "auto_add_prmt",
        "command.auto_instructions",
        Does::Settings(SettingsCommand::AutoInstructions),
    ),
    (
        "permissions",
        "command.permissions",
        Does::Settings(SettingsCommand::Permissions),
    ),
    (
        "capabilities",
        "command.capabilities",
        Does::Send(Command::ListCapabilities),
    ),
    ("subagent-stop", "command.subagent_stop", Does::StopChildren),
    ("mcp", "command.mcp", Does::Settings(SettingsCommand::Mcp)),
    (
        "note",
        "command.note",
        Does::Settings(SettingsCommand::Note),
    ),
    (
        "model",
        "command.model",
        Does::Settings(SettingsCommand::Model),
    ),
    (
        "thinklev",
        "command.thinking",
        Does::Settings(SettingsCommand::Thinking),
    ),
    (
        "tier",
        "command.tier",
        Does::Settings(SettingsCommand::Tier),
    ),
    (
        "tier-add",
        "command.tier_add",
        Does::Settings(SettingsCommand::TierAdd),
    ),
    (
        "tier-remove",
        "command.tier_remove",
        Does::Settings(SettingsCommand::TierRemove),
    ),
    (
        "tier-set-thinking",
        "command.tier_thinking",
        Does::Settings(SettingsCommand::TierSetThinking),
    ),
    (
        "provider",
        "command.provider",
        Does::Settings(SettingsCommand::Provider),
    ),
    (
        "setup",
        "command.setup",
        Does::Settings(SettingsCommand::Setup),
    ),
    ("context", "command.context", Does::Context),
    ("compact", "command.compact", Does::Say),
    ("new", "command.new", Does::NewChat),
    (
        "resume",
        "command.resume",
        Does::Settings(SettingsCommand::ResumeChat),
    ),
    ("copy", "command.copy", Does::Copy),
    (
        "theme",
        "command.theme",
        Does::Settings(SettingsCommand::Theme),
    ),
    (
        "mouse",
        "command.mouse",
        Does::Settings(SettingsCommand::Mouse),
    ),
    (
        "reload",
        "command.reload",
        Does::Settings(SettingsCommand::Reload),
    ),
    ("help", "command.help", Does::Help),
    ("quit", "command.quit", Does::Quit),
];

/// Wizards come first. The app's own commands keep their names, whatever the files are called.
pub fn all(offers: Vec<Offer>) -> Vec<Slash> {
    let mut wizards = Vec::new();
    let mut others = Vec::new();
    for mut offer in offers {
        if BUILT_IN.iter().any(|(name, ..)| *name == offer.name) {
            if offer.wizard.is_some() || offer.name.contains(':') {
                continue;
            }
            offer.name.insert_str(0, Offer::OF_FILE);
        }
        let (group, does) = match offer.wizard {
            Some(wizard) => (&mut wizards, Does::Wizard(wizard)),
            None => (&mut others, Does::Say),
        };
        group.push(Slash {
            name: offer.name,
            description: offer.description,
            does,
        });
    }
    let built_in = BUILT_IN.iter().map(|(name, description, does)| Slash {
        name: (*name).to_owned(),
        description: t!(description),
        does: does.clone(),
    });
    wizards.into_iter().chain(built_in).chain(others).collect()
}

/// Replaces the agent's commands among `slashes`.
pub fn set_agents(slashes: &mut Vec<Slash>, offers: &[Offer]) {
    slashes.retain(|slash| !matches!(slash.does, Does::Agent));
    for offer in offers {
        let is_taken = slashes
            .iter()
            .any(|slash| slash.name.eq_ignore_ascii_case(&offer.name));
        let prefix = if is_taken { Offer::OF_AGENT } else { "" };
        slashes.push(Slash {
            name: format!("{prefix}{}", offer.name),
            description: offer.description.clone(),
            does: Does::Agent,
        });
    }
}
