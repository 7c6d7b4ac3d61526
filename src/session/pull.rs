//! A run's pull request from the app: the preview, and a word when its watcher has ended.

use crate::base::form::{Choice, Form};
use crate::base::{Result, msg, t};
use crate::config::template::fenced;
use crate::project::{Project, Workspace};
use crate::protocol::{BusyReason, Event, Picked};
use crate::pull::{Options, Proposal, Record, Site, detached};
use crate::runner::Context;
use crate::sys::Lock;
use crate::workflow::engine::BudgetChoice;

enum Wish {
    Follow,
    Open,
    Draft,
    Nothing,
}

pub async fn open(project: Project, context: Context, run: Option<String>) -> Result<()> {
    let events = context.events();
    let folder = project.runs.find(run.as_deref())?;
    if let Some(record) = Record::read(&folder)?.filter(|_| Record::is_watched(&folder)) {
        let form = Form::question(
            t!("pull.title"),
            t!("pull.is_watched", url = record.url),
            fenced(&record.standing.to_string(), ""),
        );
        let options = vec![
            (Choice::new(t!("pull.go_on_watching")), false),
            (Choice::new(t!("pull.stop_watching")), true),
        ];
        if let Picked::One(true, _) = events.choose(form, options).await {
            detached::stop(&folder).await?;
        }
        return Ok(());
    }
    let preparing = async {
        let site = Site::open(Workspace::open(&project)?, &context, Some(folder.id())).await?;
        let proposal = Proposal::of(&site, Options::default()).await?;
        Result::Ok((site, proposal))
    };
    let (mut site, mut proposal) = events.busy(BusyReason::Commit).during(preparing).await?;

    let mut options = vec![
        (
            Choice::new(t!("pull.send_and_follow")).note(t!("pull.follow_note")),
            Wish::Follow,
        ),
        (Choice::new(t!("pull.only_send")), Wish::Open),
    ];
    if !proposal.is_draft && site.record.number.is_none() {
        options.push((Choice::new(t!("pull.as_draft")), Wish::Draft));
    }
    options.push((Choice::new(t!("tasks.later")).cancelling(), Wish::Nothing));
    let body = format!(
        "{}\n\n{}",
        fenced(&proposal.lines(&site).join("\n"), ""),
        fenced(&proposal.body, "markdown")
    );
    let wish = match events
        .choose(
            Form::question(t!("pull.title"), t!("pull.question"), body),
            options,
        )
        .await
    {
        Picked::One(Wish::Nothing, _) | Picked::Back | Picked::Dismissed => return Ok(()),
        Picked::One(wish, _) => wish,
    };
    proposal.is_draft |= matches!(wish, Wish::Draft);
    events
        .busy(BusyReason::Commit)
        .during(proposal.publish(&mut site))
        .await?;
    let sent = msg!("pull.is_at", url = site.record.url);
    events.emit(Event::Remark(sent.to_string()));
    events.notice(sent);
    if matches!(wish, Wish::Follow) {
        detached::start(site, BudgetChoice::Unchanged).await?;
        Lock::until_free(&Record::lock_path(&folder)).await?;
        if let Some(record) = Record::read(&folder)? {
            events.emit(Event::Finished(record.standing.to_string()));
            events.notice(record.standing);
        }
    }
    Ok(())
}
