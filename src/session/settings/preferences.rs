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
use crate::session::library;
use crate::sys::{self, blocking};

const CHATS_LISTED: usize = 50;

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

    pub async fn resume_chat(&self) -> Result<()> {
        let mut options = Vec::new();
        for chat in saved::list(&self.project)?.into_iter().take(CHATS_LISTED) {
            let written = sys::local_time(chat.written_at, "%Y-%m-%d %H:%M");
            options.push((Choice::new(chat.files.title()).note(written), chat.files));
        }
        if options.is_empty() {
            self.events().notice(msg!("chat.none_saved"));
            return Ok(());
        }
        let picked = self
            .dialogs()
            .select("screen.chat", t!("chat.which"), options)
            .await;
        if let Some(files) = picked {
            self.ask_chat(ChatRequest::Reopen(Some(files)));
        }
        Ok(())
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
