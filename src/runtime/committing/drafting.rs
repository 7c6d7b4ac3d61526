//! Getting a plan: from the user's message, from the last time, or from a model.

use super::{Committer, Failure};
use crate::commit::batch::Step;
use crate::commit::{Plan, Proposal, Shown};
use crate::config::document::parse_duration;
use crate::config::models::Target;
use crate::config::providers::Provider;
use crate::config::role::Role;
use crate::config::template::Template;
use crate::messages::Channel;
use crate::problem::{Problem, Result};
use crate::provider::{Client, Message};
use crate::runtime::blocking;
use crate::runtime::consulting::Consultation;
use crate::sys::lines;
use crate::{t, text};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::time::Duration;

pub const ROLE: &str = "committer";
const ATTEMPTS: usize = 3;
const VERSION: u32 = 1;
const KEPT: &str = "commit-plan.json";

#[derive(Serialize, Deserialize)]
struct Kept {
    version: u32,
    fingerprint: String,
    plan: Plan,
}

impl Committer {
    fn fingerprint(&self) -> String {
        self.changes.fingerprint(
            &json!([self.wish.intent, self.wish.amends, self.wish.included]).to_string(),
        )
    }

    /// So that the same changes get this very plan again, with the user's edits.
    pub fn keep(&self, plan: &Plan) -> Result<()> {
        let kept = Kept {
            version: VERSION,
            fingerprint: self.fingerprint(),
            plan: plan.clone(),
        };
        lines::Appender::create(&self.workspace.project.state_folder("")?.join(KEPT), &kept)
            .map(drop)
    }

    pub fn kept(&self) -> Option<Plan> {
        let mut found = None;
        lines::read(
            &self.workspace.project.state.join(KEPT),
            "commit plan",
            VERSION,
            |kept: Kept| found = Some(kept),
        )
        .ok()?;
        found
            .filter(|kept| kept.fingerprint == self.fingerprint() && kept.plan.fits(&self.changes))
            .map(|kept| kept.plan)
    }

    fn with_included(&self, mut plan: Plan) -> Plan {
        for (at, item) in self
            .changes
            .items
            .iter()
            .enumerate()
            .filter(|(_, item)| self.wish.included.contains(&item.change.path))
        {
            let last = plan.messages.len().saturating_sub(1);
            plan.put(
                &self.changes,
                at,
                plan.place(at)
                    .or(Some(if item.is_staged { 0 } else { last })),
            );
        }
        plan
    }

    pub fn single(&self, message: &str) -> Plan {
        self.with_included(Plan::single(&self.changes, message))
    }

    pub fn has_work(&self) -> bool {
        self.wish.amends || !self.single("").without_empty().messages.is_empty()
    }

    async fn prompt(&self, rejected: Option<String>) -> Result<String> {
        let (repo, changes, options, all) = (
            self.repo.clone(),
            self.changes.clone(),
            self.wish.options.clone(),
            self.single(""),
        );
        let [staged, others] =
            blocking(move || Shown::of(&repo, &changes, |at| all.place(at).is_some(), &options))
                .await?;
        let (assets, options) = (&self.workspace.assets, &self.wish.options);
        let amended = || {
            Ok::<_, Problem>(format!(
                "{}\n\n{}",
                self.repo.of_head("%B")?,
                self.amended_files()?
            ))
        };
        let titles: Vec<String> = self
            .repo
            .log("HEAD", 30)
            .unwrap_or_default()
            .into_iter()
            .map(|(_, title)| text::headline(&title, 100))
            .collect();
        let prompt = Template::named(assets, "commit")?.render(json!({
            "instructions": Role::load(assets, ROLE)?.instructions, "intent": self.wish.intent, "titles": titles, "scopes": options.scopes(),
            "language": options.language.as_ref().filter(|language| *language != "auto"), "is_strict": options.is_conventional(),
            "amended": self.wish.amends.then(amended).transpose()?, "staged": staged, "others": others, "rejected": rejected,
        }))?;
        Ok(self.workspace.settings.secrets().hide(prompt))
    }

    fn amended_files(&self) -> Result<String> {
        let changes = self
            .repo
            .changes(&self.repo.tree_before("HEAD", 1)?, &self.changes.base)?;
        Ok(changes
            .iter()
            .take(100)
            .map(|change| format!("{} {}\n", change.kind.letter(), change.label()))
            .collect())
    }

    async fn ask_provider(
        &self,
        base_url: &str,
        prompt: String,
    ) -> Result<Option<std::result::Result<Proposal, String>>> {
        let options = &self.wish.options;
        let name = options
            .model
            .clone()
            .ok_or_else(|| Problem::new("git-agent's provider has no model").hint("add --model"))?;
        let mut client = Client::new(Target {
            provider: Provider::given("git-agent", base_url, options.api_key.clone())?,
            name,
            model: Default::default(),
        });
        let (limit, mut messages) = (
            parse_duration(options.request_timeout.as_deref().unwrap_or("90s"))?,
            vec![Message::user(prompt)],
        );
        loop {
            let asking = tokio::time::timeout(
                Duration::from_millis(limit),
                client.ask("Answer as the message asks.", &messages),
            );
            let Some(answered) = self.cancel.run_until_cancelled(asking).await else {
                return Ok(None);
            };
            let completion = answered.map_err(|_| {
                Problem::new(t!("agent.timed_out", limit = text::duration(limit)))
            })??;
            match Proposal::parse(&completion.text()) {
                Err(why) if messages.len() == 1 => messages.push(Message::user(format!(
                    "An earlier answer could not be used: {why}."
                ))),
                parsed => return Ok(Some(parsed)),
            }
        }
    }

    pub async fn propose(&self, rejected: Option<String>) -> Result<Plan> {
        (!self.ui.attended).then(|| self.ui.notice(t!("commit.busy")));
        let (prompt, mut workspace) = (self.prompt(rejected).await?, self.workspace.clone());
        let answer = match &self.wish.options.base_url {
            Some(base_url) => self.ask_provider(base_url, prompt).await?,
            None => {
                if let Some(model) = &self.wish.options.model {
                    workspace
                        .settings
                        .roles
                        .entry(ROLE.into())
                        .or_default()
                        .model = Some(model.clone());
                }
                let (file, usage) = (
                    workspace.project.state_folder("")?.join(ROLE),
                    Default::default(),
                );
                let (workspace, ui, cancel) = (&workspace, &self.ui, &self.cancel);
                let mut consultation = Consultation {
                    workspace,
                    ui,
                    role: ROLE,
                    agent: None,
                    step: "commit",
                    channel: Channel::Hidden,
                    hides_text: true,
                    cancel,
                    file,
                    usage,
                };
                consultation.ask(prompt, Proposal::parse).await?
            }
        };
        let proposal = answer.ok_or_else(|| Problem::new(t!("chat.stopped")))?;
        let proposal = proposal.map_err(|why| {
            Problem::new(t!("commit.no_plan", why = why)).hint(t!("commit.give_message"))
        })?;
        let first = proposal.first_message();
        let plan = Plan::proposed(&self.changes, proposal);
        Ok(if self.wish.amends || plan.messages.is_empty() {
            self.single(&first)
        } else {
            self.with_included(plan)
        })
    }

    /// A plan that git-agent's hooks accept. A model hears why they refused one, and tries again.
    pub async fn draft(
        &self,
        may_reuse: bool,
    ) -> std::result::Result<(Plan, Vec<Step>), (Option<Plan>, Failure)> {
        let given = self
            .wish
            .message
            .as_ref()
            .map(|message| self.single(message));
        let (mut ready, mut rejected, mut attempt) =
            (given.or_else(|| self.kept().filter(|_| may_reuse)), None, 0);
        loop {
            attempt += 1;
            let plan = match ready.take() {
                Some(plan) if self.wish.amends => plan,
                Some(plan) => plan.without_empty(),
                None => self
                    .propose(rejected.take())
                    .await
                    .map_err(|problem| (None, problem.into()))?,
            };
            let checked = async {
                let steps = self.steps(&plan).await?;
                self.check(&steps).await.map(|()| steps)
            };
            match checked.await {
                Ok(steps) => return Ok((plan, steps)),
                Err(Failure::Blocked(why)) if self.wish.message.is_none() && attempt < ATTEMPTS => {
                    rejected = Some(format!(
                        "{}\n\n{}",
                        plan.messages.join("\n---\n"),
                        why.message
                    ))
                }
                Err(failure) => return Err((Some(plan), failure)),
            }
        }
    }
}
