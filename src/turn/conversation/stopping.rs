//! Cutting a turn short: for good, or until the user says how to go on.

use super::{Conversation, Exchange, Halt, Hold, Observed, receive};
use crate::agent::{Doing, Reply, Report};
use crate::base::msg;
use crate::base::usage::Usage;
use crate::protocol::TranscriptItem;
use crate::turn::tools::ToolEvent;
use std::time::Duration;

/// How long a cancelled agent gets to say that it has stopped.
const CANCEL_GRACE: Duration = Duration::from_secs(1);
/// One that is to go on gets longer, since ending it costs what it remembers.
const STOP_GRACE: Duration = Duration::from_secs(5);

const WAS_STOPPED: &str = "The user stopped you in the middle of your work. What you had changed is \
    still in the files, and a call that was running may not have finished. Go on with the task from there.";
const USER_ADDS: &str = "The user adds this, which overrules anything earlier that it contradicts:";

impl Conversation<'_> {
    /// False if the agent does not confirm it.
    pub(super) async fn cancel_agent(&mut self, exchange: &mut Exchange) -> bool {
        self.hear_out(CANCEL_GRACE, exchange).await
    }

    /// Cancels the reply and waits for its end, which brings its usage. False if it never ends.
    async fn hear_out(&mut self, grace: Duration, exchange: &mut Exchange) -> bool {
        if exchange.reply.is_some() {
            return true;
        }
        self.announce(Doing::Stopping, exchange).await;
        self.session.cancel();
        let hearing = async {
            while let Some(report) = self.session.next().await {
                self.tools.note(&report).await;
                match report {
                    Report::Ended(ended) => {
                        exchange.reply = ended.ok();
                        return;
                    }
                    Report::Steered { text, heard } => self.confirm(text, heard, exchange).await,
                    report => self.show(report, exchange).await,
                }
            }
        };
        let has_ended = tokio::time::timeout(grace, hearing).await.is_ok();
        if !has_ended {
            self.show(Report::Used(Usage::UNREPORTED), exchange).await;
        }
        has_ended
    }

    /// Stops the agent, and returns once the user has said how to go on. The turn's clock stands
    /// still meanwhile. An agent that does not stop is ended, and its turn is then cut off, which
    /// makes a run take it again.
    pub(super) async fn hold(
        &mut self,
        prompt: String,
        exchange: &mut Exchange,
    ) -> Result<Reply, Halt> {
        // Whoever stops with a message waiting wants the agent to have it now.
        let has_message = exchange.has_message();
        let cancel = self.cancel;
        let stopping = cancel.run_until_cancelled(self.hear_out(STOP_GRACE, exchange));
        if stopping.await != Some(true) {
            self.session.kill();
        }
        self.recorder.record(TranscriptItem::End).await;
        self.recorder.notice(msg!("chat.stopped")).await;
        if !has_message {
            self.announce(Doing::Stopped, exchange).await;
            let services = self.approver.services.clone();
            services.place.leave();
            self.wait_for_user(exchange).await?;
            self.announce(Doing::Waiting, exchange).await;
            let taken = cancel
                .run_until_cancelled(services.place.take(&services.events))
                .await;
            services
                .events
                .report(taken.ok_or(Halt::Cancelled { clean: true })?);
        }
        let follow_up = &mut exchange.follow_up;
        follow_up.messages.append(&mut exchange.unconfirmed);
        if !self.session.is_alive() {
            self.show_messages(&std::mem::take(&mut follow_up.messages))
                .await;
            self.recorder.notice(msg!("chat.ended")).await;
            return Err(Halt::Cancelled { clean: false });
        }
        // It may have finished just as it was stopped.
        if let Some(reply) = exchange.reply.take().filter(|reply| !reply.cancelled) {
            return Ok(reply);
        }
        // A prompt that was stopped so early may not have been kept.
        let mut opening = if exchange.has_begun {
            WAS_STOPPED.to_owned()
        } else {
            prompt
        };
        if !follow_up.messages.is_empty() {
            opening = format!("{opening}\n\n{USER_ADDS}");
        }
        follow_up.opening = Some(opening);
        Ok(Reply {
            text: String::new(),
            cancelled: true,
        })
    }

    async fn wait_for_user(&mut self, exchange: &mut Exchange) -> Result<(), Halt> {
        loop {
            tokio::select! {
                biased;
                () = self.cancel.cancelled() => return Err(Halt::Cancelled { clean: true }),
                Some(hold) = receive(&mut self.holds) => {
                    if hold == Hold::GoOn {
                        return Ok(());
                    }
                }
                Some(message) = receive(&mut self.inbox) => {
                    (self.observe)(Observed::Steered(message.clone()));
                    exchange.follow_up.messages.push(message);
                    return Ok(());
                }
                // Its sub-agents work on, and what they spend counts.
                event = self.tools.next() => {
                    if let ToolEvent::Used(usage) = event {
                        (self.observe)(Observed::Used(usage));
                    }
                }
                // Left unread, a late report would pass for a part of the next reply.
                Some(_) = self.session.next() => {}
            }
        }
    }
}
