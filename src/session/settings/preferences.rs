//! `/theme`, `/mouse`, `/reload`, `/resume` and copying.

use super::SettingsCommands;
use crate::base::form::{Choice, Form};
use crate::base::{Result, msg, t};
use crate::config::assets::Kind;
use crate::config::saving::Setting;
use crate::config::theme::Theme;
use crate::project::{Project, Workspace};
use crate::protocol::{Event, Picked};
use crate::session::chat::{ChatRequest, saved};
use crate::session::launched::Launched;
use crate::session::{library, resuming};
use crate::sys::{self, blocking};
use std::cmp::Reverse;

const LISTED: usize = 50;

impl SettingsCommands {
    pub fn reload(&self, confirmation: String) -> Result<()> {
        library::publish(&self.workspace()?, self.events());
        self.events().tell(confirmation);
        Ok(())
    }

    pub async fn theme(&self, words: &[&str]) -> Result<()> {
        let workspace = self.workspace()?;
        let picked = if words.is_empty() {
            self.pick_theme(&workspace).await
        } else {
            Some(words.join(" "))
        };
        let Some(name) = picked else { return Ok(()) };
        Theme::load(&workspace.assets, &name)?;
        self.save(vec![(vec!["theme"], name.as_str().into())])?;
        self.project
            .choose(|choices| choices.theme = Some(name.clone()));
        self.reload(t!("theme.saved", name = name))
    }

    async fn pick_theme(&self, workspace: &Workspace) -> Option<String> {
        let names = workspace.assets.names(Kind::Theme);
        let current = &workspace.settings.theme.name;
        let mut form = Form::question(t!("theme.title"), t!("theme.which"), t!("theme.sample"));
        form.previews_themes = true;
        form.fields[0].selected = names.iter().position(|name| name == current);
        let options = names
            .into_iter()
            .map(|name| (Choice::new(name.clone()), name))
            .collect();
        match self.events().choose(form, options).await {
            Picked::One(name, _) => Some(name),
            Picked::Back | Picked::Dismissed => None,
        }
    }

    pub fn mouse(&self) -> Result<()> {
        let on = !self.workspace()?.settings.terminal.mouse;
        self.save(vec![(vec!["mouse"], Setting::Flag(on))])?;
        self.project.choose(|choices| choices.mouse = Some(on));
        self.reload(t!(if on {
            "command.mouse_on"
        } else {
            "command.mouse_off"
        }))
    }

    /// Offers the chats, and the runs that have not reached their end, the latest first.
    pub async fn resume(&self) -> Result<Launched> {
        let project = self.project.clone();
        let options = blocking(move || resumable(&project)).await?;
        if options.is_empty() {
            self.events().notice(msg!("resume.nothing"));
            return Ok(Launched::Nothing);
        }
        match self
            .dialogs()
            .select("resume.title", t!("resume.which"), options)
            .await
        {
            Some(Resumable::Run(run)) => {
                return resuming::continue_run(
                    self.project.clone(),
                    self.context.clone(),
                    Some(run),
                )
                .await;
            }
            Some(Resumable::Chat(files)) => self.ask_chat(ChatRequest::Reopen(Some(files))),
            None => {}
        }
        Ok(Launched::Nothing)
    }

    /// Only a clipboard program can confirm a copy. The terminal may ignore one, so then there is a file too.
    pub async fn copy(&self, text: String) -> Result<()> {
        let for_program = text.clone();
        let remark = if blocking(move || Ok(sys::desktop::copy(&for_program))).await? {
            t!("copy.done")
        } else {
            let file = format!("{}/copied.md", Project::OUTPUT);
            self.project.write_output(&file, &text)?;
            self.events().emit(Event::Clipboard(text));
            t!("copy.unconfirmed", file = file)
        };
        self.events().emit(Event::Remark(remark));
        Ok(())
    }
}

enum Resumable {
    Chat(saved::ChatFiles),
    Run(String),
}

fn resumable(project: &Project) -> Result<Vec<(Choice, Resumable)>> {
    let time = |at| sys::local_time(at, "%Y-%m-%d %H:%M");
    let mut found = Vec::new();
    for chat in saved::list(project)?.into_iter().take(LISTED) {
        let note = t!("resume.chat", time = time(chat.written_at));
        let choice = Choice::new(chat.files.title()).note(note);
        found.push((chat.written_at, choice, Resumable::Chat(chat.files)));
    }
    // The board says what is wrong with a run that cannot be read.
    let runs = project.runs.top_level()?.into_iter().take(LISTED);
    for run in runs.filter_map(|folder| folder.read().ok()) {
        let is_over = run.is_complete() || run.worktree_outcome.is_some();
        if !is_over && !run.outside && !project.runs.is_live(run.id()) {
            let status = run.status(false).label();
            let note = t!(
                "resume.run",
                workflow = run.start.workflow,
                status = status,
                time = time(run.updated_at)
            );
            let choice = Choice::new(run.start.title.clone()).note(note);
            found.push((run.updated_at, choice, Resumable::Run(run.id().to_owned())));
        }
    }
    found.sort_by_key(|(at, ..)| Reverse(*at));
    Ok(found
        .into_iter()
        .map(|(_, choice, what)| (choice, what))
        .collect())
}
