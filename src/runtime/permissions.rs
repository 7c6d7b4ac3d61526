//! The commands that set the phase, the autonomy, and what is allowed for good.

use super::chat::Order;
use super::desk::Desk;
use crate::form::Choice;
use crate::guard::{Autonomy, Phase, Rules};
use crate::problem::Result;
use crate::{t, text};

impl Desk {
    pub fn set_phase(&self, phase: Phase) {
        self.ui.set_phase(phase);
        self.ui.notice(t!(match phase {
            Phase::Chat => "phase.in_chat",
            Phase::Plan => "phase.in_plan",
            Phase::Work => "phase.in_work",
        }));
        let _ = self.chat.send(Order::Save);
    }

    /// Asking for the level that is on switches it off.
    pub fn set_autonomy(&self, wanted: Autonomy) -> Result<()> {
        let level = if self.ui.policy(|policy| policy.autonomy) == wanted {
            Autonomy::Guarded
        } else {
            wanted
        };
        let said = match level {
            Autonomy::Guarded => t!("auto.guarded"),
            Autonomy::Auto => t!(
                "auto.on",
                model = self.project.open()?.judging_model()?.id()
            ),
            Autonomy::AutoAll => t!("auto.all"),
        };
        self.ui.set_autonomy(level);
        self.ui.notice(said);
        Ok(())
    }

    pub async fn auto_model(&self, typed: &str) -> Result<()> {
        let workspace = self.project.open()?;
        let now = workspace
            .judging_model()
            .map(|target| target.id())
            .unwrap_or_default();
        let providers = workspace
            .settings
            .providers
            .values()
            .filter(|provider| provider.configured);
        let known = providers.flat_map(|provider| {
            provider
                .models()
                .into_keys()
                .map(|name| format!("{}/{name}", provider.name))
        });
        let other = (
            Choice::new(t!("auto.name_model")).typing("provider/model".into(), &now),
            None,
        );
        let options = known
            .take(20)
            .map(|id| (Choice::new(id.clone()), Some(id)))
            .chain([other])
            .collect();
        let model = match typed {
            "" => self
                .pick("auto.title", t!("auto.which_model"), now, options)
                .await
                .map(|(id, typed)| id.unwrap_or(typed)),
            typed => Some(typed.to_owned()),
        };
        let Some(target) = model
            .map(|model| workspace.settings.target(&model))
            .transpose()?
        else {
            return Ok(());
        };
        self.save(vec![(vec!["guard", "model"], target.id().as_str().into())])?;
        self.ui.notice(t!("auto.model_saved", model = target.id()));
        Ok(())
    }

    pub async fn auto_instructions(&self, typed: &str) -> Result<()> {
        let now = self
            .project
            .open()?
            .settings
            .guard
            .instructions
            .unwrap_or_default();
        let options = vec![
            (
                Choice::new(t!("contract.edit")).typing(String::new(), &now),
                true,
            ),
            (Choice::new(t!("auto.clear")), false),
        ];
        let new = match typed {
            "" => self
                .pick(
                    "auto.title",
                    t!("auto.which_instructions"),
                    now.clone(),
                    options,
                )
                .await
                .map(|(keeps, text)| if keeps { text } else { String::new() }),
            more => Some(format!("{now}\n{more}")),
        };
        let Some(new) = new else { return Ok(()) };
        self.save(vec![(vec!["guard", "instructions"], new.trim().into())])?;
        self.ui.notice(t!("auto.instructions_saved"));
        Ok(())
    }

    pub async fn permissions(&self) -> Result<()> {
        let rules = Rules::of(&self.project.places);
        loop {
            let saved = rules.load()?;
            if saved.is_empty() {
                self.ui.notice(t!("permit.none_saved"));
                return Ok(());
            }
            let listed = saved
                .into_iter()
                .map(|rule| (Choice::new(text::one_line(&rule)), Some(rule)));
            let options = [(Choice::new(t!("permit.keep_all")), None)]
                .into_iter()
                .chain(listed)
                .collect();
            let Some((Some(rule), _)) = self
                .pick(
                    "permit.title",
                    t!("permit.which_to_remove"),
                    String::new(),
                    options,
                )
                .await
            else {
                return Ok(());
            };
            rules.change(|rules| rules.retain(|own| *own != rule))?;
        }
    }
}
