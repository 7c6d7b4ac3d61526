//! The `/` commands.

use super::app::Page;
use crate::guard::{Autonomy, Phase};
use crate::messages::{Command, Git, Manage, Offer, Subject};
use crate::t;

#[derive(Debug, Clone)]
pub enum Does {
    Wizard(String),
    Continue,
    Review(Subject),
    Diff,
    Phase(Phase),
    Send(Command),
    /// From its argument.
    Git(fn(String) -> Git),
    StopChildren,
    Rewind,
    Back,
    Worktree,
    Manage(Manage),
    Show(Page),
    /// The chat gets it as it was typed.
    Say(String),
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

/// The app's own commands keep their names, whatever the files are called.
pub fn all(offers: Vec<Offer>) -> Vec<Slash> {
    let fixed = [
        ("dev-workflow-continue", "command.continue", Does::Continue),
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
        ("back", "command.back", Does::Back),
        ("worktree", "command.worktree", Does::Worktree),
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
            Does::Manage(Manage::Autonomy(Autonomy::Auto)),
        ),
        (
            "auto_all",
            "command.auto_all",
            Does::Manage(Manage::Autonomy(Autonomy::AutoAll)),
        ),
        (
            "auto_stop",
            "command.auto_stop",
            Does::Send(Command::StopAuto),
        ),
        (
            "auto_model",
            "command.auto_model",
            Does::Manage(Manage::AutoModel),
        ),
        (
            "auto_add_prmt",
            "command.auto_instructions",
            Does::Manage(Manage::AutoInstructions),
        ),
        (
            "permissions",
            "command.permissions",
            Does::Manage(Manage::Permissions),
        ),
        (
            "capabilities",
            "command.capabilities",
            Does::Send(Command::ListCapabilities),
        ),
        ("subagent-stop", "command.subagent_stop", Does::StopChildren),
        ("mcp", "command.mcp", Does::Manage(Manage::Mcp)),
        ("note", "command.note", Does::Manage(Manage::Note)),
        ("model", "command.model", Does::Manage(Manage::Model)),
        (
            "thinklev",
            "command.thinking",
            Does::Manage(Manage::Thinking),
        ),
        ("tier", "command.tier", Does::Manage(Manage::Tier)),
        (
            "tier-add",
            "command.tier_add",
            Does::Manage(Manage::TierAdd),
        ),
        (
            "tier-remove",
            "command.tier_remove",
            Does::Manage(Manage::TierRemove),
        ),
        (
            "tier-set-thinking",
            "command.tier_thinking",
            Does::Manage(Manage::TierSetThinking),
        ),
        (
            "provider",
            "command.provider",
            Does::Manage(Manage::Provider),
        ),
        ("setup", "command.setup", Does::Manage(Manage::Setup)),
        ("context", "command.context", Does::Show(Page::Context)),
        ("compact", "command.compact", Does::Say("compact".into())),
        ("new", "command.new", Does::NewChat),
        ("resume", "command.resume", Does::Manage(Manage::ResumeChat)),
        ("copy", "command.copy", Does::Copy),
        ("theme", "command.theme", Does::Manage(Manage::Theme)),
        ("mouse", "command.mouse", Does::Manage(Manage::Mouse)),
        ("reload", "command.reload", Does::Manage(Manage::Reload)),
        ("help", "command.help", Does::Show(Page::Help)),
        ("quit", "command.quit", Does::Quit),
    ];
    let fixed = fixed.map(|(name, description, does)| Slash {
        name: name.to_owned(),
        description: t!(description),
        does,
    });
    let offered = |offer: Offer| Slash {
        does: offer
            .wizard
            .map_or_else(|| Does::Say(offer.name.clone()), Does::Wizard),
        name: offer.name,
        description: offer.description,
    };
    let free = offers
        .into_iter()
        .filter(|offer| fixed.iter().all(|own| own.name != offer.name));
    let (wizards, others): (Vec<_>, Vec<_>) = free
        .map(offered)
        .partition(|slash| matches!(slash.does, Does::Wizard(_)));
    [wizards, fixed.into(), others].concat()
}
