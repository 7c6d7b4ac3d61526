//! What a tool call would do.

use super::analysis::{self, Analysis, Context, Effect, Findings, Places, Risk, Use};
use crate::agent::{Nature, ToolCall, ToolKind};
use crate::base::{t, text};
use std::cmp::Reverse;

/// Shells whose syntax the analysis does not read.
const OTHER_SHELLS: [&str; 3] = ["powershell", "pwsh", "cmd"];

/// The worst comes first.
pub fn of_call(call: &ToolCall, context: Context) -> Findings {
    let places = context.places;
    let mut written = Vec::new();
    let how = if call.kind == ToolKind::Edit {
        Use::Write
    } else {
        Use::Read
    };
    let mut effects: Vec<Effect> = call
        .paths
        .iter()
        .map(|path| of_path(path, how, places))
        .collect();
    let of_tool = |risk| Effect {
        risk,
        subject: call.summary(),
        rule: format!("[tool] {}", call.name()),
    };
    match (call.nature, call.kind) {
        (Some(nature), _) => effects.push(of_tool(risk_of(nature))),
        (None, ToolKind::Read) => {}
        (None, ToolKind::Edit) if !call.paths.is_empty() => {
            let real = |path: &String| analysis::resolve(&places.root.join(path));
            written.extend(call.paths.iter().filter_map(real));
            if call.deletes {
                effects.push(Effect {
                    risk: Risk::Destroy,
                    subject: call.summary(),
                    rule: format!("[delete] {}", call.paths.join(" ")),
                });
            }
        }
        (None, ToolKind::Execute) => {
            let findings = of_command(call, context);
            effects.extend(findings.effects);
            written = findings.written;
        }
        (None, ToolKind::Edit | ToolKind::Other) => effects.push(of_tool(Risk::Unknown)),
    }
    effects.sort_by_key(|effect| Reverse(effect.risk));
    Findings { effects, written }
}

fn risk_of(nature: Nature) -> Risk {
    match nature {
        Nature::Looks => Risk::Read,
        Nature::Private => Risk::Secret,
        Nature::Spends => Risk::Spend,
        Nature::Changes => Risk::Write,
        Nature::Acts => Risk::Unknown,
    }
}

/// Agents expand `@`, `file://` and `~` themselves, so the worse of both readings counts.
fn of_path(path: &str, how: Use, places: &Places) -> Effect {
    let risk_at = |path: &str| places.risk(&places.root, path, how);
    let bare = path.trim_start_matches('@').trim_start_matches("file://");
    let expanded_risk = if let Some(rest) = bare.strip_prefix("~/")
        && let Some(home) = &places.home
    {
        risk_at(&home.join(rest).to_string_lossy())
    } else if bare.starts_with(['~', '$']) {
        risk_at(bare).max(Risk::Outside)
    } else {
        risk_at(bare)
    };
    let verb = if how == Use::Read { "read" } else { "edit" };
    Effect {
        risk: expanded_risk.max(risk_at(path)),
        subject: path.to_owned(),
        rule: format!("[{verb}] {}", places.root.join(path).display()),
    }
}

fn of_command(call: &ToolCall, context: Context) -> Findings {
    let Context {
        places, configured, ..
    } = context;
    let command = call.command.as_deref().unwrap_or(&call.title);
    let is_other_shell = OTHER_SHELLS.contains(&call.name().to_lowercase().as_str());
    if is_other_shell && !configured.iter().any(|known| known == command) {
        let effect = Effect {
            risk: Risk::Unknown,
            subject: command.to_owned(),
            rule: command.to_owned(),
        };
        return Findings {
            effects: vec![effect],
            ..Findings::default()
        };
    }
    let folder = match &call.folder {
        Some(folder) => places.root.join(folder).components().collect(),
        None => places.root.clone(),
    };
    Analysis::of(command, folder, context)
}

pub fn describe(effect: &Effect) -> String {
    let key = match effect.risk {
        Risk::Read | Risk::Configured | Risk::Run => "risk.runs",
        Risk::Commit | Risk::Write => "risk.writes",
        Risk::OutsideRead | Risk::Outside => "risk.outside",
        Risk::Secret | Risk::SecretWrite => "risk.secret",
        Risk::Spend => "risk.spends",
        Risk::Unknown => "risk.unknown",
        Risk::Publish => "risk.publishes",
        Risk::Overwrite => "risk.overwrites",
        Risk::Destroy => "risk.destroys",
        Risk::MayBeProtected => "risk.may_be_protected",
        Risk::Protected => "risk.protected",
    };
    t!(
        key,
        subject = text::headline(&text::one_line(&effect.subject), 120)
    )
}
