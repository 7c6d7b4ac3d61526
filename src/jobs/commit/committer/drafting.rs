//! Getting a plan: from the user's message, from the last time, or from a model.

use super::Committer;
use crate::base::usage::Usage;
use crate::base::{Problem, Result, msg, text};
use crate::commit::batch::Step;
use crate::commit::message;
use crate::commit::{Failure, Plan, Proposal, Shown};
use crate::config::document::parse_duration;
use crate::config::models::Target;
use crate::config::providers::Provider;
use crate::config::role::Role;
use crate::config::template::Template;
use crate::jobs::commit::request::ROLE;
use crate::protocol::Channel;
use crate::provider::{Client, Message};
use crate::sys::{blocking, lines};
use crate::turn::{Answer, Consultation};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::time::Duration;

pub(super) const ATTEMPTS: usize = 3;
const VERSION: u32 = 1;
const KEPT: &str = "commit-plan.json";

#[derive(Serialize, Deserialize)]
struct Kept {
    version: u32,
    fingerprint: String,
    plan: Plan,
}

/// A plan that a hook refused, which the model hears of at its next try.
pub struct Rejected {
    pub plan: Plan,
    pub problem: Problem,
}

impl Rejected {
    fn for_model(&self) -> String {
        let messages = self.plan.messages.join("\n---\n");
        format!("{messages}\n\n{}", self.problem.message.in_english())
    }
}

impl Committer {
    fn fingerprint(&self) -> String {
        let request = &self.request;
        let asked = json!([request.intent, request.amends, request.included]);
        self.changes.fingerprint(&asked.to_string())
    }

    /// So that the same changes get this very plan again, with the user's edits.
    pub fn keep(&self, plan: &Plan) -> Result<()> {
        let kept = Kept {
            version: VERSION,
            fingerprint: self.fingerprint(),
            plan: plan.clone(),
        };
        lines::Appender::create(&self.workspace.project.state_folder("")?.join(KEPT), &kept)?;
        Ok(())
    }

    pub fn kept(&self) -> Option<Plan> {
        let file = self.workspace.project.state.join(KEPT);
        let mut found = None;
        let read = lines::read(&file, "commit plan", VERSION, |kept: Kept| {
            found = Some(kept);
        });
        // Often there is none, and a plan can always be drafted again.
        if let Err(problem) = read {
            tracing::debug!(%problem, "no commit plan is reused");
            return None;
        }
        let kept = found?;
        let fits = kept.fingerprint == self.fingerprint() && kept.plan.fits(&self.changes);
        fits.then_some(kept.plan)
    }

    /// Gives a commit to each held-back file that the user has agreed to.
    fn with_included(&self, mut plan: Plan) -> Plan {
        for (at, item) in self.changes.items.iter().enumerate() {
            if !self.request.included.contains(&item.change.path) {
                continue;
            }
            let last = plan.messages.len().saturating_sub(1);
            let usual = if item.is_staged { 0 } else { last };
            let commit = plan.place(at).unwrap_or(usual);
            plan.put(&self.changes, at, Some(commit));
        }
        plan
    }

    pub fn single(&self, message: &str) -> Plan {
        self.with_included(Plan::single(&self.changes, message))
    }

    pub fn has_work(&self) -> bool {
        self.request.amends || !self.single("").without_empty().messages.is_empty()
    }

    async fn prompt(&self, rejected: Option<&Rejected>) -> Result<String> {
        let repo = self.repo.clone();
        let changes = self.changes.clone();
        let options = self.request.options.clone();
        let all = self.single("");
        let [staged, others] =
            blocking(move || Shown::of(&repo, &changes, |at| all.place(at).is_some(), &options))
                .await?;
        let assets = &self.workspace.assets;
        let options = &self.request.options;
        let amended = if self.request.amends {
            Some(self.describe_amended()?)
        } else {
            None
        };
        let titles = message::recent_titles(&self.repo, "HEAD");
        let prompt = Template::named(assets, "commit")?.render(json!({
            "instructions": Role::load(assets, ROLE)?.instructions,
            "intent": self.request.intent,
            "titles": titles,
            "scopes": options.scopes(),
            "language": options.language.as_ref().filter(|language| *language != "auto"),
            "is_strict": options.is_conventional(),
            "is_conventional": options.is_conventional() || !options.scopes().is_empty() || message::are_conventional(&titles),
            "amended": amended,
            "staged": staged,
            "others": others,
            "rejected": rejected.map(Rejected::for_model),
        }))?;
        Ok(self.workspace.real_secrets().hide(prompt))
    }

    /// The message and the files of the commit that is amended.
    fn describe_amended(&self) -> Result<String> {
        let mut description = format!("{}\n\n", self.repo.of_head("%B")?);
        let parent = self.repo.tree_before("HEAD", 1)?;
        let changes = self.repo.changes(&parent, &self.changes.base)?;
        for change in changes.iter().take(100) {
            description += &format!("{} {}\n", change.kind.letter(), change.label());
        }
        Ok(description)
    }

    async fn ask_agent(&self, prompt: String) -> Result<Answer<Proposal>> {
        let mut workspace = self.workspace.clone();
        if let Some(model) = &self.request.options.model {
            let role = workspace.settings.roles.entry(ROLE.into()).or_default();
            role.model = Some(model.clone());
        }
        let mut consultation = Consultation {
            workspace: &workspace,
            services: &self.services,
            role: ROLE,
            agent: None,
            step: "commit",
            channel: Channel::Hidden,
            hides_text: true,
            cancel: &self.cancel,
            file: workspace.project.state_folder("")?.join(ROLE),
            usage: Usage::default(),
        };
        consultation.ask(prompt, Proposal::parse).await
    }

    async fn ask_provider(&self, base_url: &str, prompt: String) -> Result<Answer<Proposal>> {
        let options = &self.request.options;
        let name = options.model.clone().ok_or_else(|| {
            Problem::new(msg!("error.git_agent_model")).hint(msg!("hint.add_model"))
        })?;
        let mut client = Client::new(Target {
            provider: Provider::given("git-agent", base_url, options.api_key.clone())?,
            name,
            model: Default::default(),
        });
        let limit = parse_duration(options.request_timeout.as_deref().unwrap_or("90s"))?;
        let mut messages = vec![Message::user(prompt)];
        loop {
            let asking = tokio::time::timeout(
                Duration::from_millis(limit),
                client.ask("Answer as the message asks.", &messages),
            );
            let Some(answered) = self.cancel.run_until_cancelled(asking).await else {
                return Ok(Answer::Cancelled);
            };
            let completion = answered.map_err(|_| {
                Problem::new(msg!("agent.timed_out", limit = text::duration(limit)))
            })??;
            match Proposal::parse(&completion.text()) {
                Err(why) if messages.len() == 1 => messages.push(Message::user(format!(
                    "An earlier answer could not be used: {}.",
                    why.in_english()
                ))),
                Err(why) => return Ok(Answer::Missing(why)),
                Ok(proposal) => return Ok(Answer::Given(proposal)),
            }
        }
    }

    pub async fn propose(&self, rejected: Option<&Rejected>) -> Result<Plan> {
        if !self.services.events.attended {
            self.services.events.notice(msg!("commit.busy"));
        }
        let prompt = self.prompt(rejected).await?;
        let answer = match &self.request.options.base_url {
            Some(base_url) => self.ask_provider(base_url, prompt).await?,
            None => self.ask_agent(prompt).await?,
        };
        let proposal = match answer {
            Answer::Given(proposal) => proposal,
            Answer::Missing(why) => {
                return Err(Problem::new(msg!("commit.no_plan", why = why))
                    .hint(msg!("commit.give_message")));
            }
            Answer::Cancelled => return Err(Problem::new(msg!("chat.stopped"))),
        };
        let first = proposal.first_message();
        let plan = Plan::proposed(&self.changes, proposal);
        Ok(if self.request.amends || plan.messages.is_empty() {
            self.single(&first)
        } else {
            self.with_included(plan)
        })
    }

    /// One message for all the changes, in place of one that a hook has refused.
    pub async fn reworded(&self, message: &str, problem: Problem) -> Result<String> {
        let plan = self.single(message);
        let plan = self.propose(Some(&Rejected { plan, problem })).await?;
        Ok(plan.messages.into_iter().next().unwrap_or_default())
    }

    /// A plan that git-agent's hooks accept. A model hears why they refused one, and tries again.
    pub async fn draft(
        &self,
        may_reuse: bool,
    ) -> std::result::Result<(Plan, Vec<Step>), (Option<Plan>, Failure)> {
        let mut ready = match &self.request.message {
            Some(message) => Some(self.single(message)),
            None if may_reuse => self.kept(),
            None => None,
        };
        let mut rejected = None;
        let mut attempt = 0;
        loop {
            attempt += 1;
            let plan = match ready.take() {
                Some(plan) if self.request.amends => plan,
                Some(plan) => plan.without_empty(),
                None => self
                    .propose(rejected.as_ref())
                    .await
                    .map_err(|problem| (None, problem.into()))?,
            };
            let steps = match self.steps(&plan).await {
                Ok(steps) => steps,
                Err(problem) => return Err((Some(plan), problem.into())),
            };
            match self.check(&steps).await {
                Ok(()) => return Ok((plan, steps)),
                Err(Failure::Blocked(problem))
                    if self.request.message.is_none() && attempt < ATTEMPTS =>
                {
                    rejected = Some(Rejected { plan, problem });
                }
                Err(failure) => return Err((Some(plan), failure)),
            }
        }
    }
}
