//! Choosing what the Review screen shows.

use crate::config::assets::files_under;
use crate::form::{Choice, Form};
use crate::problem::Result;
use crate::review::Scope;
use crate::runtime::ui::Picked;
use crate::runtime::{Project, Ui, blocking};
use crate::workflow::Run;
use crate::{t, text};

const COMMITS_OFFERED: usize = 50;
const DOCUMENTS_OFFERED: usize = 30;

enum Pick {
    Scope(Scope),
    Among(Vec<(Choice, Pick)>),
    /// Made from what the user types.
    Typed(fn(&str) -> Scope),
}

fn among(key: &str, options: Vec<(Choice, Pick)>) -> Option<(Choice, Pick)> {
    (!options.is_empty()).then(|| (Choice::new(t!(key)), Pick::Among(options)))
}

/// Each step that changed files, and under one with several, each turn that did.
fn steps_and_rounds(run: &Run) -> Vec<(Choice, Pick)> {
    let scope = |activities, title: String| {
        Pick::Scope(Scope::Turns {
            run: run.id().to_owned(),
            activities,
            title,
        })
    };
    let mut options = Vec::new();
    for (at, visit) in run.stays() {
        let changing = |(_, activity): &(usize, &crate::workflow::Activity)| {
            activity.visit == Some(at)
                && activity.turn().is_some_and(|turn| !turn.changes.is_empty())
        };
        let turns: Vec<_> = run.activities.iter().enumerate().filter(changing).collect();
        let Some(((first, _), (last, _))) = turns.first().zip(turns.last()) else {
            continue;
        };
        options.push((
            Choice::new(visit.name.clone()),
            scope(*first..last + 1, visit.name.clone()),
        ));
        for (number, (at, turn)) in turns.iter().enumerate().filter(|_| turns.len() > 1) {
            let round = t!("scope.round", role = turn.title(), round = number + 1);
            options.push((Choice::new(format!("  {round}")), scope(*at..at + 1, round)));
        }
    }
    options
}

fn documents(project: &Project, run: Option<&Run>) -> Vec<(Choice, Pick)> {
    let mut files: Vec<_> = ["plans", "prd"]
        .iter()
        .flat_map(|kind| files_under(&project.places.root.join(Project::OUTPUT).join(kind), 0))
        .collect();
    files.sort_by_cached_key(|file| {
        std::cmp::Reverse(file.metadata().and_then(|meta| meta.modified()).ok())
    });
    let option = |file: &std::path::PathBuf| {
        let path = file
            .strip_prefix(&project.places.root)
            .ok()?
            .to_str()?
            .to_owned();
        let own = run
            .filter(|run| run.plan.as_ref().is_some_and(|plan| plan.file == path))
            .map(|run| run.id().to_owned());
        Some((
            Choice::new(path.strip_prefix(Project::OUTPUT)?[1..].to_owned()),
            Pick::Scope(Scope::Document(path, own)),
        ))
    };
    files
        .iter()
        .take(DOCUMENTS_OFFERED)
        .filter_map(option)
        .collect()
}

fn options(project: &Project, run: Option<&str>) -> Result<Vec<(Choice, Pick)>> {
    let run = run
        .map(|id| project.runs.find(Some(id))?.read())
        .transpose()?;
    let plain = |key: &str, scope| Some((Choice::new(t!(key)), Pick::Scope(scope)));
    let repo = project.repo.as_ref();
    let log = repo
        .and_then(|repo| repo.log("HEAD", COMMITS_OFFERED).ok())
        .unwrap_or_default();
    let commit = |(id, subject): (String, String)| {
        (
            Choice::new(format!("{id} {}", text::headline(&subject, 90))),
            Pick::Scope(Scope::Commit(id)),
        )
    };
    let typed = (
        Choice::new(t!("scope.other_commit")).typing("HEAD~3".into(), ""),
        Pick::Typed(|typed| Scope::Commit(typed.into())),
    );
    let trunk = repo.and_then(|repo| repo.trunk()).unwrap_or_default();
    let options = [
        run.as_ref().map(|run| {
            (
                Choice::new(t!("scope.run")).note(run.start.title.clone()),
                Pick::Scope(Scope::Run(run.id().to_owned())),
            )
        }),
        among(
            "scope.step",
            run.as_ref().map(steps_and_rounds).unwrap_or_default(),
        ),
        plain("scope.since", Scope::SinceLooked),
        plain("scope.uncommitted", Scope::Uncommitted),
        among(
            "scope.commit",
            log.into_iter().map(commit).chain([typed]).collect(),
        ),
        Some((
            Choice::new(t!("scope.last_ones")).typing(t!("scope.how_many"), ""),
            Pick::Typed(Scope::parse),
        )),
        Some((
            Choice::new(t!("scope.against")).typing("main".into(), &trunk),
            Pick::Typed(|base| Scope::Branch(base.into())),
        )),
        among("scope.document", documents(project, run.as_ref())),
    ];
    Ok(options.into_iter().flatten().collect())
}

pub(super) async fn pick(project: &Project, ui: &Ui, run: Option<String>) -> Result<Option<Scope>> {
    let project = project.clone();
    let mut options = blocking(move || options(&project, run.as_deref())).await?;
    loop {
        match ui
            .choose(
                Form::question(t!("screen.review"), t!("scope.which"), String::new()),
                options,
            )
            .await
        {
            Picked::One(Pick::Scope(scope), _) => return Ok(Some(scope)),
            Picked::One(Pick::Typed(make), typed) => return Ok(Some(make(typed.trim()))),
            Picked::One(Pick::Among(inner), _) => options = inner,
            Picked::Back | Picked::Dismissed => return Ok(None),
        }
    }
}
