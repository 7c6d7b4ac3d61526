//! `/theme`, `/mouse`, `/reload`, `/resume` and copying.

use super::chat::Order;
use super::desk::Desk;
use super::ui::Picked;
use super::workspace::Project;
use super::{blocking, library, recall};
use crate::config::assets::Kind;
use crate::config::saving::Setting;
use crate::config::theme::Theme;
use crate::form::{Choice, Form};
use crate::messages::Event;
use crate::problem::Result;
use crate::{sys, t};

const CHATS_LISTED: usize = 50;

impl Desk {
    pub fn reload(&self, said: String) -> Result<()> {
        library::publish(&self.project.open()?, &self.ui);
        self.ui.tell(said);
        Ok(())
    }

    pub async fn theme(&self, words: &[&str]) -> Result<()> {
        let workspace = self.project.open()?;
        let mut name = words.join(" ");
        if name.is_empty() {
            let names = workspace.assets.names(Kind::Theme);
            let mut form = Form {
                previews_themes: true,
                ..Form::question(t!("theme.title"), t!("theme.which"), t!("theme.sample"))
            };
            form.fields[0].selected = names
                .iter()
                .position(|name| *name == workspace.settings.theme.name);
            let options = names
                .into_iter()
                .map(|name| (Choice::new(name.clone()), name))
                .collect();
            let Picked::One(picked, _) = self.ui.choose(form, options).await else {
                return Ok(());
            };
            name = picked;
        }
        Theme::load(&workspace.assets, &name)?;
        self.save(vec![(vec!["theme"], name.as_str().into())])?;
        self.project
            .choose(|choices| choices.theme = Some(name.clone()));
        self.reload(t!("theme.saved", name = name))
    }

    pub fn mouse(&self) -> Result<()> {
        let on = !self.project.open()?.settings.terminal.mouse;
        self.save(vec![(vec!["mouse"], Setting::Flag(on))])?;
        self.project.choose(|choices| choices.mouse = Some(on));
        self.reload(t!(if on {
            "command.mouse_on"
        } else {
            "command.mouse_off"
        }))
    }

    pub async fn resume_chat(&self) -> Result<()> {
        let option = |(at, file): (u64, std::path::PathBuf)| {
            (
                Choice::new(recall::chat_title(&file)).note(sys::local_time(at, "%Y-%m-%d %H:%M")),
                file,
            )
        };
        let options: Vec<_> = recall::chats(&self.project)
            .into_iter()
            .take(CHATS_LISTED)
            .map(option)
            .collect();
        if options.is_empty() {
            self.ui.notice(t!("chat.none_saved"));
        } else if let Some((file, _)) = self
            .pick("screen.chat", t!("chat.which"), String::new(), options)
            .await
        {
            let _ = self.chat.send(Order::Reopen(Some(file)));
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
            self.ui.emit(Event::Clipboard(text));
            t!("copy.unconfirmed", file = file)
        };
        self.ui.emit(Event::Remark(remark));
        Ok(())
    }
}
