//! Having a PRD written, and reading it.

use super::OpenWizard;
use super::paragraphs;
use super::stage::{Setting, Stage, Writing};
use crate::base::form::Choice;
use crate::base::{Result, t, text};
use crate::project::Project;
use crate::protocol::Picked;
use crate::session::launched::Launched;
use crate::session::tasks::Listing;
use crate::sys;
use crate::wizard::{Wizard, prd};

enum Next {
    Build,
    Later,
    Split,
}

impl OpenWizard {
    pub(super) async fn write_prd(&mut self) -> Stage {
        let saved = match self.consult(Writing::Prd, prd::ROLE, prd::parse).await {
            Ok(Some(document)) => self.save_prd(&document),
            Ok(None) => return Stage::Page(Some(Setting::Prd)),
            Err(problem) => Err(problem),
        };
        match saved {
            Ok(file) => {
                self.draft.prd = Some(prd::Prd {
                    file,
                    instruction: String::new(),
                });
                self.save();
                Stage::Prd
            }
            Err(problem) => Stage::Failed(Writing::Prd, problem),
        }
    }

    /// The draft stays until the tasks have started.
    pub(super) async fn split_prd(&mut self) -> Result<Stage> {
        let listing = Listing {
            workspace: self.workspace.clone(),
            context: self.context.clone(),
            turn: self.turn.clone(),
            variables: self
                .wizard
                .command_variables(&self.draft.values, &self.workspace.settings.commands),
        };
        let request = paragraphs(&[
            self.prompt(),
            &self.draft.remarks.join("\n\n"),
            &self.prd_record()?,
            &self.grill_record()?,
        ]);
        Ok(match listing.split(&request).await {
            Ok(Launched::Nothing) => self.leave(),
            Ok(launched) => self.hand_over(launched),
            Err(problem) => {
                self.events().error(problem);
                Stage::Prd
            }
        })
    }

    /// What the PRD's file is named after.
    fn prd_subject(&self) -> String {
        for field in ["target", Wizard::TASK] {
            let Some(value) = self.draft.values.get(field) else {
                continue;
            };
            let name = text::slug(value);
            // "无" is what a user of Chinese types for "none".
            if !name.is_empty() && name != "无" {
                return name;
            }
        }
        "feature".to_owned()
    }

    fn save_prd(&self, document: &str) -> Result<String> {
        let project = &self.workspace.project;
        let date = sys::local_time(sys::now(), "%Y%m%d");
        let stem = format!("{}/prd/{}-{date}", Project::OUTPUT, self.prd_subject());
        let mut file = format!("{stem}.md");
        let mut number = 1;
        while project.root().join(&file).exists() {
            number += 1;
            file = format!("{stem}-{number}.md");
        }
        project.write_output(&file, document)?;
        Ok(file)
    }

    pub(super) async fn prd(&mut self) -> Result<Stage> {
        let Some(saved) = self.draft.prd.clone() else {
            return Ok(Stage::Page(None));
        };
        let options = vec![
            (Choice::new(t!("prd.start")), Next::Build),
            (
                Choice::new(t!("prd.start_with"))
                    .typing(t!("ask.instruction_placeholder"), &saved.instruction),
                Next::Build,
            ),
            (Choice::new(t!("prd.later")), Next::Later),
            (
                Choice::new(t!("prd.split")).note(t!("prd.split_note")),
                Next::Split,
            ),
        ];
        let document = saved.read(self.workspace.project.root())?;
        let mut form = self
            .question(t!("prd.saved", file = saved.file), document)
            .with_previous();
        form.keeps_draft = true;
        let events = self.events().clone();
        let mut keep = |typed: &str| {
            self.draft.prd = Some(prd::Prd {
                instruction: typed.to_owned(),
                ..saved.clone()
            });
            self.save();
        };
        let picked = events.choose_keeping(form, options, &mut keep).await;
        Ok(match picked {
            Picked::One(Next::Split, _) => Stage::Split,
            Picked::One(Next::Build, instruction) => {
                keep(&instruction);
                self.after_prd()
            }
            Picked::Back => Stage::Page(Some(Setting::Prd)),
            Picked::One(Next::Later, _) | Picked::Dismissed => self.leave(),
        })
    }
}
