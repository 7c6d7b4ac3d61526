//! Putting runs' open questions on the screen, for as long as nobody has answered them anywhere.

use crate::base::t;
use crate::host::orders;
use crate::project::{Project, RunFolder};
use crate::protocol::{Event, EventSink};
use crate::runner::Context;
use crate::workflow::{Asking, Reply};
use std::collections::BTreeMap;
use tokio_util::sync::{CancellationToken, DropGuard};

pub struct OpenQuestion<'a> {
    pub project: &'a Project,
    pub folder: &'a RunFolder,
    pub run_title: &'a str,
    pub asking: &'a Asking,
}

pub struct Inbox {
    context: Context,
    /// Dropping one takes its question off the screen.
    shown: BTreeMap<String, DropGuard>,
}

impl Inbox {
    pub fn new(context: Context) -> Self {
        Self {
            context,
            shown: BTreeMap::new(),
        }
    }

    pub fn update<'a>(&mut self, open: impl Iterator<Item = OpenQuestion<'a>>) {
        let mut earlier = std::mem::take(&mut self.shown);
        for question in open.filter(|question| !question.asking.is_stop) {
            let id = question.asking.id.clone();
            let shown = earlier.remove(&id).unwrap_or_else(|| self.show(&question));
            self.shown.insert(id, shown);
        }
    }

    fn show(&self, question: &OpenQuestion) -> DropGuard {
        let withdrawn = CancellationToken::new();
        let mut asking = question.asking.clone();
        // Several runs may ask side by side.
        if !asking.title.ends_with(question.run_title) {
            asking.title = format!("{} · {}", asking.title, question.run_title);
        }
        tokio::spawn(ask(
            question.project.clone(),
            self.context.events().about(question.folder.id()),
            question.folder.clone(),
            asking,
            withdrawn.clone(),
        ));
        withdrawn.drop_guard()
    }
}

async fn ask(
    project: Project,
    events: EventSink,
    folder: RunFolder,
    asking: Asking,
    withdrawn: CancellationToken,
) {
    while let Some(response) = withdrawn
        .run_until_cancelled(events.ask(asking.form(), |_| {}))
        .await
    {
        let reply = Reply::from(response);
        let Err(problem) = orders::answer(&project, &events, &folder, &asking.id, &reply).await
        else {
            return;
        };
        if !asking.needs_person() && reply.option.is_none() {
            return;
        }
        let is_closed = problem.message.find("inbox.closed").is_some();
        if is_closed {
            events.emit(Event::Warning(t!("inbox.too_late")));
        } else {
            events.emit(Event::Warning(problem.in_one_line()));
            events.error(problem);
        }
        if !reply.text.is_empty() {
            events.emit(Event::Returned(reply.text));
        }
        if is_closed {
            return;
        }
    }
}
