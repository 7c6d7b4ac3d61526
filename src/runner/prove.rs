//! The evidence for a change that is made already, by anyone. The engine judges it as it does a
//! run's final gates, but no agent works and no journal is kept.

use super::knowing;
use super::request::{self, Request};
use crate::base::{Result, t};
use crate::check::{self, Interruption, Memory, Reports, Site, concurrent_edits};
use crate::config::assets::Assets;
use crate::evidence::source::is_source;
use crate::git::{Change, Repo, Tree};
use crate::project::transcript::Recorder;
use crate::project::{Workspace, edits_in_submodules, known_failures};
use crate::protocol::{self, Channel, EventSink};
use crate::sys::{self, files};
use crate::undo::{Watch, Watched};
use crate::workflow::engine::{self, Input};
use crate::workflow::{Check, Entry, Event, Gate, Run, Setup, Task, Touched, Unseen};
use tokio_util::sync::CancellationToken;

const NAME: &str = "prove";

struct Proving<'a> {
    workspace: &'a Workspace,
    events: &'a EventSink,
    cancel: &'a CancellationToken,
    run: Run,
    memory: Memory,
}

/// The work tree against `revision`. A fix also needs a test that fails without it.
pub async fn prove(
    workspace: &Workspace,
    events: &EventSink,
    cancel: &CancellationToken,
    revision: &str,
    is_fix: bool,
) -> Result<Run> {
    let repo = workspace.project.git()?;
    // What a branch has gained since the work left it is no part of the change.
    let base = repo.tree_of(&repo.merge_base(revision, "HEAD")?)?;
    // A run in this tree would use the same scratch copy.
    let _work_tree = workspace.project.take_work_tree(NAME)?;
    // The reports and the output of the last time stay until now, for a person to read.
    files::remove(&workspace.project.state.join(NAME))?;
    workspace.project.name_losses_after_kill(events)?;
    let snapshot = repo.snapshot(NAME)?;
    let watch = Watch::begin(repo, &snapshot, Watched::everything())?;
    let now = snapshot.tree;
    let mut run = begin(workspace, revision, is_fix)?;
    run.files = repo.changes(&base, &now)?;
    let paths = run.files.iter().flat_map(Change::paths).cloned().collect();
    run.touched = Touched {
        base: Some(base.clone()),
        paths,
    };
    events.emit(protocol::Event::RunOpened(Box::new(run.clone())));
    let mut proving = Proving {
        workspace,
        events,
        cancel,
        run,
        memory: Memory::default(),
    };
    let judged = proving.judge(repo, base, now).await;
    let lost = watch.end(|| workspace.project.conflicts(NAME))?;
    if let Some(losses) = Watch::describe(&lost) {
        events.notice(losses);
    }
    repo.release(NAME)?;
    match judged {
        Ok(()) => {}
        Err(Interruption::Cancelled) => proving.feed(Input::Cancel),
        Err(Interruption::Broke(problem)) => return Err(problem),
    }
    Ok(proving.run)
}

/// A run with no step, at its final gates.
fn begin(workspace: &Workspace, revision: &str, is_fix: bool) -> Result<Run> {
    let mut setup = Setup::load(
        &Assets::default(),
        &workspace.settings,
        "quick",
        &mut Vec::new(),
    )?;
    let mut gates = vec![Gate::LINT, "check:test", Gate::INTACT];
    if is_fix {
        gates.extend([Gate::CODE_CHANGED, Gate::REPRODUCES]);
    }
    gates.extend([Gate::COVERED, Gate::MUTANTS]);
    for (_, mut workflow) in std::mem::take(&mut setup.workflows) {
        workflow.steps.clear();
        workflow.final_gates = gates
            .iter()
            .copied()
            .map(Gate::parse)
            .collect::<Result<_>>()?;
        setup.workflows.insert(NAME.to_owned(), workflow);
    }
    let request = Request {
        title: Some(t!("prove.title", base = revision)),
        ..Request::new(NAME.to_owned(), String::new())
    };
    Ok(engine::begin(
        request.into_start(request::new_id(), setup),
        None,
        sys::now(),
    )
    .0)
}

impl Proving<'_> {
    fn feed(&mut self, input: Input) {
        let entry = engine::advance(&mut self.run, input, sys::now());
        self.events.emit(protocol::Event::RunMoved(entry));
    }

    /// For what the engine would decide in a run that had steps.
    fn state(&mut self, events: Vec<Event>) {
        let entry = Entry {
            version: Entry::VERSION,
            at: sys::now(),
            events,
        };
        self.run.apply(&entry);
        self.events.emit(protocol::Event::RunMoved(entry));
    }

    async fn judge(
        &mut self,
        repo: &Repo,
        base: Tree,
        now: Tree,
    ) -> std::result::Result<(), Interruption> {
        let gates: Vec<Gate> = self.run.final_gates().into_iter().cloned().collect();
        let work = self.run.touched.paths.clone();
        let mut commands = gates.clone();
        commands.retain(|gate| matches!(self.run.resolve(gate), Check::Command(_)));
        if !commands.is_empty() {
            self.state(vec![Event::Due {
                task: Task::Baseline,
            }]);
            for gate in &commands {
                self.judge_gate(gate, base.clone()).await?;
            }
            self.state(vec![
                Event::Baselined,
                Event::Due {
                    task: Task::FinalGates,
                },
            ]);
        }
        let code = self.memory.code_of(repo, &self.run.touched, &now).await?;
        self.feed(Input::Suspected(code.suspects(repo, "")?));
        self.look_at_submodules(repo, &now)?;
        let mut tree = now;
        while self.run.ending.is_none() && self.run.due == Task::FinalGates {
            let first = tree.clone();
            for gate in &gates {
                tree = self.judge_gate(gate, tree).await?;
            }
            let last = std::mem::replace(&mut tree, repo.snapshot(NAME)?.tree);
            let shifted = concurrent_edits::under_any(repo, &[first, last], &tree, &work)?;
            if shifted.is_empty() {
                self.feed(Input::Sealed(tree.clone()));
                self.feed(Input::Checked {
                    tree: Some(tree.clone()),
                });
            } else {
                self.feed(Input::Shifted(shifted));
            }
        }
        if self.run.ending.is_none() {
            self.feed(Input::NobodyToAsk);
        }
        Ok(())
    }

    /// The tests run on what is uncommitted there too, and no commit of the change would hold it.
    fn look_at_submodules(&mut self, repo: &Repo, now: &Tree) -> Result<()> {
        let edits = edits_in_submodules(repo, now)?.into_keys();
        self.feed(Input::Unseen(Unseen {
            in_other_repositories: edits.filter(|path| is_source(path)).collect(),
            ..Unseen::default()
        }));
        Ok(())
    }

    /// Gives the tree as it is afterwards.
    async fn judge_gate(
        &mut self,
        gate: &Gate,
        tree: Tree,
    ) -> std::result::Result<Tree, Interruption> {
        let project = &self.workspace.project;
        let check = self.run.resolve(gate);
        let label = knowing::label(&self.run, gate, &check);
        self.feed(Input::GateStarted {
            label: label.clone(),
            is_command: true,
        });
        let mut known = knowing::known(&self.run, gate, &label, Some(&tree));
        known.accepted_failures = known_failures::read(project)?;
        let folder = project.state_folder(NAME)?;
        let log = folder.join(format!("{}.log", self.run.activities.len()));
        let mut site = Site {
            project: project.clone(),
            tree: Some(tree.clone()),
            seen: None,
            keeper: NAME.to_owned(),
            launch: self.workspace.place_check(NAME, ""),
            time_limit_ms: self.run.gate_timeout_ms(),
            log: Recorder::new(self.events, Channel::Hidden, log),
            reports: Reports { folder },
            cancel: self.cancel.clone(),
        };
        let result = if known.is_baseline {
            check::judge_base(&mut site, tree.clone(), &label, &known, &mut self.memory).await?
        } else {
            check::judge(&mut site, check, &known, &mut self.memory).await?
        };
        self.feed(Input::GateEnded(result.of_gate(gate.clone(), label)));
        Ok(site.tree.unwrap_or(tree))
    }
}
