//! The wizard's page: its fields, how the work is to be done, and the prompt that results.

use super::stage::{Setting, Stage};
use super::{OpenWizard, remembered};
use crate::base::form::{Answer, Choice, Field, Form, Layout, Response};
use crate::base::{Result, t, text};
use crate::protocol::Heard;
use crate::wizard::{Route, grill};
use crate::workflow::Mode;

/// The second option of a switch, and of the prompt's field, where it stands for the user's edit.
const ON: usize = 1;

fn chooser(caption: String, label: String, options: Vec<Choice>, chosen: usize) -> Field {
    Field {
        caption,
        label,
        options,
        answer: Answer::chosen(chosen),
        ..Field::default()
    }
}

fn switch(caption: String, label: String, is_on: bool) -> Field {
    let options = [t!("wizard.no"), t!("wizard.yes")].map(Choice::new);
    chooser(caption, label, options.into(), usize::from(is_on))
}

fn link(caption: String, label: String, summary: String) -> Field {
    Field {
        opens: true,
        ..chooser(caption, label, vec![Choice::new(summary)], 0)
    }
}

fn mode_choice(mode: Mode) -> Choice {
    let note = match mode {
        Mode::Attended => "mode.attended",
        Mode::FullAuto => "mode.full_auto",
        Mode::FullAttended => "mode.full_attended",
    };
    Choice::new(mode.name().to_owned()).note(t!(note))
}

impl OpenWizard {
    pub(super) async fn page(&mut self, setting: Option<Setting>) -> Result<Stage> {
        self.is_accepted = false;
        self.is_tree_taken = self.workspace.project.runs.live().is_some();
        let mut form = self.page_form();
        let first_setting = form.fields.len() - Setting::ALL.len() - 1;
        if let Some(at) = Setting::ALL
            .iter()
            .position(|known| Some(*known) == setting)
        {
            form.first = first_setting + at;
        }
        let events = self.events().clone();
        let mut open = events.open(form);
        let response = loop {
            match open.next().await {
                Heard::Typed(answers) => {
                    self.take_answers(&answers);
                    open.revise(self.page_form());
                }
                Heard::Ended(response) => break response,
            }
        };
        Ok(match response {
            Response::Done(answers) => {
                self.take_answers(&answers);
                if self.draft.prompt.is_none() {
                    self.draft.prompt = Some(self.wizard.assemble(&self.draft.values)?);
                }
                events.report(remembered::keep(
                    &self.workspace.project,
                    &self.wizard,
                    &self.choices,
                ));
                self.is_accepted = true;
                self.after_page()
            }
            Response::Open(at) => match Setting::ALL.get(at.saturating_sub(first_setting)) {
                Some(Setting::Grill) => Stage::Grill(None),
                Some(Setting::Prd) => Stage::Prd,
                _ => Stage::Steps(None),
            },
            Response::Back | Response::Dismissed => self.leave(),
        })
    }

    fn page_form(&self) -> Form {
        let mut fields = self.wizard.fields(&self.draft.values, &self.detected);
        for setting in Setting::ALL {
            fields.push(Field {
                is_hidden: !self.offers(setting),
                ..self.setting_field(setting)
            });
        }
        fields.push(self.prompt_field());
        // Starting reports it as an error. Until then it stands where its text would.
        let appendix = self
            .appendix()
            .unwrap_or_else(|problem| problem.to_string());
        Form {
            title: self.wizard.title.clone(),
            layout: Layout::Wizard { appendix },
            fields,
            ..Form::default()
        }
    }

    fn prompt_field(&self) -> Field {
        let options = [t!("wizard.assembled"), t!("wizard.edited")].map(Choice::new);
        let chosen = usize::from(self.draft.uses_edit());
        let mut field = chooser(
            t!("wizard.prompt"),
            t!("wizard.prompt_note"),
            options.into(),
            chosen,
        );
        field.answer.text = self.draft.edited.clone().unwrap_or_default();
        let assembled = self.wizard.preview(&self.draft.values);
        field.body = assembled.unwrap_or_else(|problem| problem.to_string());
        field
    }

    fn offers(&self, setting: Setting) -> bool {
        let is_run = self.workflow().is_some();
        match setting {
            Setting::Chat => is_run && !self.draft.chat.is_empty(),
            Setting::Grill => self.wizard.grill.is_some(),
            Setting::Prd => self.wizard.prd || self.draft.prd.is_some(),
            Setting::Workflow => !self.workflows.is_empty(),
            Setting::Steps | Setting::Mode => is_run,
            Setting::BlindTests => self.can_have_blind_tests(),
            Setting::Worktree => is_run && self.workspace.project.repo.is_some(),
        }
    }

    fn setting_field(&self, setting: Setting) -> Field {
        let draft = &self.draft;
        match setting {
            Setting::Chat => switch(
                t!("wizard.chat"),
                t!("wizard.chat_note"),
                !draft.leaves_out_chat,
            ),
            Setting::Grill if draft.questions.is_empty() => switch(
                t!("wizard.grill"),
                t!("wizard.grill_note"),
                self.choices.grill,
            ),
            Setting::Grill => {
                let answered = grill::count_decided(&draft.questions, &draft.answers);
                let summary = t!(
                    "wizard.answered",
                    answered = answered,
                    count = draft.questions.len()
                );
                link(t!("grill.title"), t!("wizard.answered_note"), summary)
            }
            Setting::Prd => match &draft.prd {
                Some(prd) => link(t!("prd.title"), t!("prd.offer_note"), prd.file.clone()),
                None => switch(t!("prd.offer"), t!("prd.offer_note"), self.choices.prd),
            },
            Setting::Workflow => self.workflow_field(),
            Setting::BlindTests => switch(
                t!("wizard.blind_tests"),
                t!("wizard.blind_tests_note"),
                self.choices.blind_tests,
            ),
            Setting::Steps => link(
                t!("wizard.steps"),
                t!("wizard.steps_note"),
                self.steps_summary(),
            ),
            Setting::Mode => {
                let chosen = Mode::ALL.iter().position(|mode| *mode == self.mode());
                let options = Mode::ALL.map(mode_choice).into();
                chooser(
                    t!("wizard.mode"),
                    t!("wizard.which_mode"),
                    options,
                    chosen.unwrap_or(0),
                )
            }
            Setting::Worktree if self.is_tree_taken => {
                let options = vec![
                    Choice::new(t!("wizard.waits")).note(t!("wizard.waits_note")),
                    Choice::new(t!("wizard.yes")).note(t!("worktree.toggle_note")),
                ];
                let chosen = usize::from(!self.waits_its_turn);
                chooser(
                    t!("worktree.toggle"),
                    t!("wizard.tree_taken"),
                    options,
                    chosen,
                )
            }
            Setting::Worktree => switch(
                t!("worktree.toggle"),
                t!("worktree.toggle_note"),
                self.choices.worktree,
            ),
        }
    }

    fn workflow_field(&self) -> Field {
        let mut options = Vec::new();
        for offered in &self.workflows {
            let note = match offered.route {
                Route::Quick => t!("wizard.quick_note"),
                _ => t!("wizard.own_note"),
            };
            options.push(Choice::new(offered.name.clone()).note(note));
        }
        options.push(Choice::new(t!("wizard.to_chat")).note(t!("wizard.to_chat_note")));
        let route = self.workflow().map(|chosen| chosen.route);
        let chosen = self
            .workflows
            .iter()
            .position(|offered| Some(offered.route) == route);
        let chosen = chosen.unwrap_or(self.workflows.len());
        chooser(
            t!("wizard.workflow"),
            t!("wizard.which_workflow"),
            options,
            chosen,
        )
    }

    fn steps_summary(&self) -> String {
        let tailoring = &self.draft.tailoring;
        let mut titles = Vec::new();
        for step in self.workflow().iter().flat_map(|chosen| &chosen.steps) {
            if !tailoring.skipped.contains(&step.id) {
                titles.push(match tailoring.timeouts.get(&step.id) {
                    Some(limit) => format!("{} ({})", step.title(), text::duration(*limit)),
                    None => step.title(),
                });
            }
        }
        if titles.is_empty() {
            return t!("wizard.no_steps");
        }
        titles.join(" · ")
    }

    /// `answers` are in the order of [`Self::page_form`].
    fn take_answers(&mut self, answers: &[Answer]) {
        self.draft.values = self.wizard.values(answers);
        let Some((prompt, rows)) = answers.split_last() else {
            return;
        };
        let settings = rows.iter().skip(self.draft.values.len());
        for (setting, answer) in Setting::ALL.into_iter().zip(settings) {
            self.choose(setting, answer.choice.unwrap_or(0));
        }
        let draft = &mut self.draft;
        draft.choices = Some(self.choices.clone());
        draft.edited = Some(prompt.text.clone()).filter(|edit| !edit.trim().is_empty());
        draft.prompt = match &draft.edited {
            Some(edit) if prompt.choice == Some(ON) => Some(edit.clone()),
            _ => self.wizard.assemble(&draft.values).ok(),
        };
        self.save();
    }

    fn choose(&mut self, setting: Setting, option: usize) {
        let is_on = option == ON;
        match setting {
            Setting::Chat => self.draft.leaves_out_chat = !is_on,
            Setting::Grill if self.draft.questions.is_empty() => self.choices.grill = is_on,
            Setting::Prd if self.draft.prd.is_none() => self.choices.prd = is_on,
            Setting::Workflow => {
                let chosen = self.workflows.get(option);
                self.choices.route = chosen.map_or(Route::Chat, |offered| offered.route);
            }
            Setting::Mode => {
                let chosen = Mode::ALL.get(option).unwrap_or(&Mode::Attended);
                self.choices.mode = chosen.name().to_owned();
            }
            Setting::Worktree if self.is_tree_taken => self.waits_its_turn = !is_on,
            Setting::Worktree => self.choices.worktree = is_on,
            Setting::BlindTests => self.choices.blind_tests = is_on,
            Setting::Grill | Setting::Prd | Setting::Steps => {}
        }
    }
}
