//! The commands that set the phase, the autonomy, and what is allowed for good.

use super::SettingsCommands;
use super::configured::model_ids;
use crate::base::form::Choice;
use crate::base::{Result, msg, t, text};
use crate::guard::{Autonomy, Phase, Rules};
use crate::project::Workspace;
use crate::session::chat::ChatRequest;

const MODELS_LISTED: usize = 20;

impl SettingsCommands {
    pub fn set_phase(&self, phase: Phase) {
        self.context.services.policy.set_phase(phase);
        self.events().notice(msg!(match phase {
            Phase::Chat => "phase.in_chat",
            Phase::Plan => "phase.in_plan",
            Phase::Work => "phase.in_work",
        }));
        self.ask_chat(ChatRequest::Save);
    }

    /// Asking for the level that is on switches it off.
    pub fn set_autonomy(&self, wanted: Autonomy) -> Result<()> {
        let level = if self.context.services.policy.autonomy() == wanted {
            Autonomy::Guarded
        } else {
            wanted
        };
        let notice = match level {
            Autonomy::Guarded => msg!("auto.guarded"),
            Autonomy::Auto => msg!("auto.on", model = self.workspace()?.judging_model()?.id()),
            Autonomy::AutoAll => msg!("auto.all"),
        };
        self.context.services.policy.set_autonomy(level);
        self.events().notice(notice);
        Ok(())
    }

    pub async fn auto_model(&self, typed: &str) -> Result<()> {
        let workspace = self.workspace()?;
        let picked = if typed.is_empty() {
            self.pick_judging_model(&workspace).await
        } else {
            Some(typed.to_owned())
        };
        let Some(model) = picked else { return Ok(()) };
        let id = workspace.settings.target(&model)?.id();
        self.save(vec![(vec!["guard", "model"], id.as_str().into())])?;
        self.events().notice(msg!("auto.model_saved", model = id));
        Ok(())
    }

    async fn pick_judging_model(&self, workspace: &Workspace) -> Option<String> {
        let current = match workspace.judging_model() {
            Ok(target) => target.id(),
            // Having none is what this command mends.
            Err(_) => String::new(),
        };
        let providers = workspace.settings.providers.values();
        let known = providers
            .filter(|provider| provider.configured)
            .flat_map(model_ids);
        let mut options = Vec::new();
        for id in known.take(MODELS_LISTED) {
            options.push((Choice::new(id.clone()), Some(id)));
        }
        let other = Choice::new(t!("auto.name_model")).typing("provider/model".into(), &current);
        options.push((other, None));
        let (picked, typed) = self
            .dialogs()
            .pick("auto.title", t!("auto.which_model"), current, options)
            .await?;
        Some(picked.unwrap_or(typed))
    }

    /// What is typed with the command is added to the instructions.
    pub async fn auto_instructions(&self, typed: &str) -> Result<()> {
        let guard = self.workspace()?.settings.guard;
        let current = guard.instructions.unwrap_or_default();
        let edited = if typed.is_empty() {
            self.edit_instructions(current).await
        } else {
            Some(format!("{current}\n{typed}"))
        };
        let Some(new) = edited else { return Ok(()) };
        self.save(vec![(vec!["guard", "instructions"], new.trim().into())])?;
        self.events().notice(msg!("auto.instructions_saved"));
        Ok(())
    }

    async fn edit_instructions(&self, current: String) -> Option<String> {
        let edit = Choice::new(t!("contract.edit")).typing(String::new(), &current);
        let options = vec![(edit, true), (Choice::new(t!("auto.clear")), false)];
        let label = t!("auto.which_instructions");
        let (keeps, text) = self
            .dialogs()
            .pick("auto.title", label, current, options)
            .await?;
        Some(if keeps { text } else { String::new() })
    }

    pub async fn permissions(&self) -> Result<()> {
        let rules = Rules::of(&self.project.places);
        loop {
            let saved = rules.load()?;
            if saved.is_empty() {
                self.events().notice(msg!("permit.none_saved"));
                return Ok(());
            }
            let mut options = vec![(Choice::new(t!("permit.keep_all")), None)];
            for rule in saved {
                options.push((Choice::new(text::one_line(&rule)), Some(rule)));
            }
            let label = t!("permit.which_to_remove");
            let picked = self.dialogs().select("permit.title", label, options).await;
            let Some(rule) = picked.flatten() else {
                return Ok(());
            };
            rules.change(|rules| rules.retain(|other| *other != rule))?;
        }
    }
}
