//! Seeded properties of the engine. A simulation stands in for the runner, and answers whatever is
//! due with a random result that the real one could give.

use super::{Choice, Input, Resumption, TurnResult, advance, begin};
use crate::base::Message;
use crate::base::usage::Usage;
use crate::config::assets::{Assets, Kind};
use crate::config::{Places, Settings, Tailoring};
use crate::evidence::Weakening;
use crate::git::{Change, ChangeKind, Snapshot, Tree};
use crate::review::{Finding, Severity, Verdict};
use crate::workflow::definition::{Assignment, FailRoute, Review, Workflow};
use crate::workflow::{
    Check, Closing, Entry, Event, Gate, GateResult, GateStatus, Mode, Outcome, PLANNER, Position,
    Question, REVIEWER, Run, Setup, Start, Status, Step, Task, WORKER, Worked,
};
use fastrand::Rng;
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const SEEDS: u64 = 120;
/// For each seed. Fail routes can make a cycle.
const MOST_MOVES: usize = 80;
const RANDOM: &str = "random";
const GATES: [&str; 8] = [
    "changed",
    "check:test",
    "check:lint",
    "check_if_set:bench",
    "command_success:make",
    "tests_intact",
    "reproduces",
    "fresh_approval:design",
];

#[test]
fn replay_equals_the_live_state() {
    simulate(|simulation| {
        assert_eq!(
            format!("{:?}", simulation.replayed),
            format!("{:?}", simulation.run),
            "seed {}",
            simulation.seed
        );
    });
}

#[test]
fn passed_implies_that_every_final_gate_held_on_the_last_tree() {
    let mut checked = 0;
    simulate(|simulation| {
        if simulation.run.status(true) != Status::Passed {
            return;
        }
        let seed = simulation.seed;
        let tree = &simulation.tree;
        assert_eq!(
            simulation.run.evidence.sealed.as_ref(),
            Some(tree),
            "seed {seed}"
        );
        for gate in promised_gates(&simulation.run) {
            let held = simulation.held.contains(&(tree.clone(), gate.clone()));
            assert!(held, "seed {seed}: {gate:?} did not hold on {tree:?}");
            checked += 1;
        }
    });
    assert!(checked >= SEEDS / 4, "only {checked} gates were checked");
}

/// What a pass promises, worked out from the workflows and not by `Run::final_gates`.
fn promised_gates(run: &Run) -> BTreeSet<&Gate> {
    let setup = &run.start.setup;
    let mut gates = BTreeSet::new();
    let has_lint = run.commands().contains_key("lint");
    for (_, visit) in run.stays() {
        gates.extend(&setup.workflows[&visit.position.workflow].final_gates);
        if matches!(visit.left, Some(Status::Passed | Status::Unverified)) {
            let step = setup.step(&visit.position).unwrap();
            gates.extend(
                step.gates
                    .iter()
                    .filter(|gate| gate.is_judged_again() && (has_lint || !gate.is_lint())),
            );
        }
    }
    gates
}

/// Calls `check` at each stop of each seed's run, and after its last move.
fn simulate(mut check: impl FnMut(&Simulation)) {
    let built_in = built_in_setups();
    let mut stops = Vec::new();
    for seed in 0..SEEDS {
        let mut simulation = Simulation::new(seed, &built_in);
        let mut reached = Vec::new();
        for _ in 0..MOST_MOVES {
            let Some(ending) = &simulation.run.ending else {
                simulation.perform_due();
                continue;
            };
            reached.push(ending.outcome);
            if simulation.run.is_complete() && simulation.chance(70) {
                break;
            }
            check(&simulation);
            simulation.intervene();
        }
        check(&simulation);
        stops.push(reached);
    }
    for outcome in [
        Outcome::Passed,
        Outcome::Unverified,
        Outcome::Failed,
        Outcome::Paused,
        Outcome::Cancelled,
    ] {
        let seeds = stops.iter().filter(|all| all.contains(&outcome)).count();
        assert!(
            seeds as u64 >= SEEDS / 10,
            "only {seeds} seeds reached {outcome:?}"
        );
    }
}

fn built_in_setups() -> Vec<(String, Setup)> {
    let places = Places {
        root: "/nonexistent".into(),
        user: None,
        home: None,
        data: None,
    };
    let assets = Assets::new(&places);
    let settings = Settings::load(&places).unwrap();
    let mut setups = Vec::new();
    for name in assets.names(Kind::Workflow) {
        let setup = Setup::load(&assets, &settings, &name, &mut Vec::new()).unwrap();
        setups.push((name, setup));
    }
    setups
}

fn random_gates(rng: &mut Rng) -> Vec<Gate> {
    let chosen = GATES.into_iter().filter(|_| rng.u8(..4) == 0);
    chosen.map(|gate| Gate::parse(gate).unwrap()).collect()
}

fn random_workflow(rng: &mut Rng) -> Workflow {
    let position = |index: usize| Position {
        workflow: RANDOM.into(),
        step: format!("step{index}"),
    };
    let by = |role: &str| Assignment {
        role: role.into(),
        timeout_ms: 1000,
    };
    let count = rng.usize(1..=4);
    let mut steps = Vec::new();
    for index in 0..count {
        let role = [None, Some(PLANNER), Some(WORKER), Some(WORKER)][rng.usize(..4)];
        let review = Review {
            by: by(REVIEWER),
            max_rounds: rng.u32(1..=3),
            block_on: Severity::Critical,
        };
        let mut fail_routes = Vec::new();
        for _ in 0..rng.usize(..3) {
            let min_fails = rng.u32(1..=3);
            fail_routes.push(FailRoute {
                min_fails,
                max_fails: rng.bool().then_some(min_fails),
                target: position(rng.usize(..count)),
            });
        }
        steps.push(Step {
            id: position(index).step,
            name: position(index).step,
            prompt: String::new(),
            work: role.map(by),
            gates: random_gates(rng),
            review: rng.bool().then_some(review),
            confirm: rng.bool(),
            gate_timeout_ms: 1000,
            max_attempts: rng.u32(1..=3),
            next: (index + 1 < count).then(|| position(index + 1)),
            fail_routes,
        });
    }
    Workflow {
        title: RANDOM.into(),
        description: String::new(),
        final_gates: random_gates(rng),
        steps,
    }
}

fn random_start(rng: &mut Rng, built_in: &[(String, Setup)]) -> Start {
    let (mut workflow, mut setup) = built_in[rng.usize(..built_in.len())].clone();
    if rng.u8(..3) > 0 {
        workflow = RANDOM.to_owned();
        setup.workflows = BTreeMap::from([(workflow.clone(), random_workflow(rng))]);
        setup.roles.clear();
    }
    for name in ["test", "lint"] {
        if rng.u8(..10) > 0 {
            setup.commands.insert(name.into(), format!("run {name}"));
        }
    }
    let mut tailoring = Tailoring::default();
    for step in setup.steps() {
        if rng.u8(..20) == 0 {
            tailoring.skipped.insert(step.id.clone());
        }
    }
    Start {
        run: "0123abcd".into(),
        workflow,
        request: "Do it".into(),
        title: "Do it".into(),
        wizard: None,
        mode: Mode::ALL[rng.usize(..Mode::ALL.len())],
        agent: None,
        variables: BTreeMap::new(),
        max_iterations: rng.u32(2..20),
        tailoring,
        budget: None,
        worktree: None,
        tester: None,
        graph: None,
        parent: None,
        issue: None,
        setup: Arc::new(setup),
    }
}

fn through_json(entry: &Entry) -> Entry {
    serde_json::from_str(&serde_json::to_string(entry).unwrap()).unwrap()
}

fn edit() -> Change {
    Change {
        path: "main.rs".into(),
        kind: ChangeKind::Modified,
        from: None,
        lines: Some((1, 1)),
        old: None,
        new: None,
    }
}

fn removed_test(number: u8) -> Weakening {
    let stored = json!({
        "harm": "removed",
        "file": "test.rs",
        "line": 1,
        "name": format!("test{number}"),
        "digest": "",
    });
    serde_json::from_value(stored).unwrap()
}

struct Simulation {
    seed: u64,
    rng: Rng,
    now: u64,
    run: Run,
    /// Has seen nothing but the journal's lines.
    replayed: Run,
    /// The work tree as it is now.
    tree: Tree,
    /// The gates whose latest result on a tree was a pass.
    held: BTreeSet<(Tree, Gate)>,
}

impl Simulation {
    fn new(seed: u64, built_in: &[(String, Setup)]) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (run, entry) = begin(random_start(&mut rng, built_in), None, 0);
        let entry = through_json(&entry);
        let Event::Began(start) = &entry.events[0] else {
            panic!("a journal opens with its start");
        };
        let mut replayed = Run::new((**start).clone(), entry.at);
        replayed.apply(&entry);
        Self {
            seed,
            rng,
            now: 0,
            run,
            replayed,
            tree: Tree("first".into()),
            held: BTreeSet::new(),
        }
    }

    fn feed(&mut self, input: Input) {
        self.now += self.rng.u64(1..1000);
        let entry = advance(&mut self.run, input, self.now);
        self.replayed.apply(&through_json(&entry));
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn change_tree(&mut self) {
        self.tree = Tree(format!("{:x}", self.rng.u64(..)));
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot {
            working_files: Vec::new(),
            tree: self.tree.clone(),
            left_out: Vec::new(),
            head: None,
            as_taken: None,
            in_pauses: crate::git::InPauses::default(),
            exact: None,
        }
    }

    fn perform_due(&mut self) {
        if self.chance(2) {
            return self.feed(Input::Cancel);
        }
        match self.run.due.clone() {
            Task::Work { .. } | Task::Review { .. } => self.take_turn(),
            Task::Gates { .. } | Task::FinalGates | Task::Baseline => self.check_gates(),
            Task::Ask { question } => self.answer(&question),
            Task::Nothing | Task::Children => {
                panic!("seed {}: the run goes, and nothing is due", self.seed)
            }
        }
    }

    fn take_turn(&mut self) {
        let reviews = matches!(self.run.due, Task::Review { .. });
        let plans = self.run.step().unwrap().plans();
        if self.chance(5) {
            self.feed(Input::Instruct("Keep it short".into()));
        }
        self.feed(Input::TurnStarted {
            before: Some(self.snapshot()),
        });
        self.feed(Input::Used(Usage::UNREPORTED));
        let mut changes = Vec::new();
        if self.chance(if reviews || plans { 8 } else { 75 }) {
            self.change_tree();
            changes.push(edit());
        }
        let result = match self.rng.u8(..100) {
            0..4 => TurnResult::Failed(Message::literal("crashed")),
            4..12 => TurnResult::TimedOut,
            12..15 => TurnResult::Interrupted,
            15..19 => TurnResult::Limited {
                reason: Message::literal("quota"),
                wait_ms: [None, Some(1000), Some(86_400_000)][self.rng.usize(..3)],
            },
            _ if reviews && !changes.is_empty() => TurnResult::Void(vec![edit().path]),
            _ if reviews => self.review(),
            _ if plans => TurnResult::Plan {
                text: "A plan".into(),
                file: "plan.md".into(),
            },
            19..30 if !reviews && !plans => TurnResult::Closed(Closing {
                called_no_tool: false,
                words: "Got this far".into(),
                tests: BTreeMap::new(),
                undone: vec!["the rest".into(); self.rng.usize(..2)],
                question: self.chance(40).then(|| "Which?".into()),
            }),
            _ => TurnResult::Done,
        };
        let total = (!changes.is_empty()).then(|| changes.clone());
        let worked = Some(Worked {
            rebased: None,
            unheld: Vec::new(),
            cut: None,
            after: self.snapshot(),
            changes,
            total,
        });
        self.feed(Input::TurnEnded {
            result,
            worked: worked.map(Box::new),
        });
    }

    fn review(&mut self) -> TurnResult {
        if self.chance(8) {
            return TurnResult::Verdict(Err(Message::literal("no verdict")));
        }
        let mut findings = Vec::new();
        for severity in [Severity::Critical, Severity::Medium] {
            if self.chance(25) {
                findings.push(Finding {
                    id: String::new(),
                    severity,
                    file: None,
                    line: None,
                    title: format!("Fault {}", self.rng.u8(..3)),
                    detail: String::new(),
                    seen_on: None,
                });
            }
        }
        TurnResult::Verdict(Ok(Verdict {
            blind_tests: Vec::new(),
            summary: "Read".into(),
            findings,
        }))
    }

    fn check_gates(&mut self) {
        let is_final = self.run.step().is_none();
        let judged = self.tree.clone();
        if is_final && self.run.touched.base.is_some() {
            let left = if self.chance(5) {
                Vec::new()
            } else {
                self.run.files.clone()
            };
            self.feed(Input::Measured(left));
        }
        let gates: Vec<Gate> = self.run.gates_due().into_iter().cloned().collect();
        let needs_tree = (is_final || !gates.is_empty()) && self.run.due != Task::Baseline;
        for gate in gates {
            self.feed(Input::GateStarted {
                label: self.run.label(&gate),
                is_command: true,
            });
            if self.chance(1) {
                return self.feed(Input::Cancel);
            }
            let result = self.judge(&gate);
            if result.status == GateStatus::Passed {
                self.held.insert((judged.clone(), gate));
            } else {
                self.held.remove(&(judged.clone(), gate));
            }
            self.feed(Input::GateEnded(result));
        }
        if is_final {
            // Whoever has changed the files once is likely to do it again.
            let percent = if self.run.evidence.shifts.is_empty() {
                15
            } else {
                60
            };
            if self.chance(percent) {
                self.change_tree();
                return self.feed(Input::Shifted(vec![edit().path]));
            }
            self.feed(Input::Sealed(judged.clone()));
        }
        self.feed(Input::Checked {
            tree: needs_tree.then_some(judged),
        });
    }

    fn judge(&mut self, gate: &Gate) -> GateResult {
        let status = match self.run.resolve(gate) {
            Check::Settled(status, _) => status,
            Check::Approved { item, is_fresh } if self.run.is_approved(&item, is_fresh) => {
                GateStatus::Passed
            }
            Check::Approved { .. } => GateStatus::Waiting,
            _ => match self.rng.u8(..100) {
                0..14 => GateStatus::Failed,
                14..18 => GateStatus::Skipped,
                _ => GateStatus::Passed,
            },
        };
        let mut weakened = Vec::new();
        if gate.as_str() == Gate::INTACT && status != GateStatus::Passed {
            weakened.push(removed_test(self.rng.u8(..2)));
        }
        GateResult {
            gate: gate.clone(),
            label: self.run.label(gate),
            status,
            detail: Message::literal("detail"),
            output: String::new(),
            end: None,
            weakened,
            tests: None,
            tree: None,
            measure: None,
            wrote: Vec::new(),
            lost: Vec::new(),
        }
    }

    /// The choices, other than to cancel, that a person is given.
    fn offered(&self, question: &Question) -> Vec<Choice> {
        let has_agent = self.run.step().is_some_and(|step| step.work.is_some());
        let is_loop = self.run.step().is_some_and(Step::is_loop);
        let has_failed = self.run.gates_that(GateStatus::Failed).next().is_some();
        let instruct = Choice::GoWith("Try another way".into());
        match question {
            Question::Start => vec![Choice::Go, Choice::Go, instruct, Choice::Skip],
            Question::Blocked { .. } => vec![instruct, Choice::Skip],
            Question::AnotherRound => vec![Choice::Go, instruct, Choice::MoveOn],
            Question::RedBaseline => vec![Choice::Go, Choice::MoveOn],
            Question::Weakened if !has_agent => vec![Choice::MoveOn, Choice::Skip],
            Question::Weakened if has_failed => vec![Choice::Go, instruct, Choice::MoveOn],
            Question::Weakened => vec![Choice::Go, instruct, Choice::MoveOn, Choice::Skip],
            Question::TimedOut { reviews: false } if is_loop => {
                vec![Choice::Go, Choice::MoveOn, Choice::Skip]
            }
            Question::TimedOut { .. } | Question::AgentFailed { .. } => {
                vec![Choice::Go, Choice::Skip]
            }
            Question::Approval { .. } if has_agent => vec![Choice::Go, instruct],
            Question::Approval { .. } => vec![Choice::Go],
        }
    }

    fn answer(&mut self, question: &Question) {
        // A person can edit files while a question is open.
        if self.chance(15) {
            self.change_tree();
        }
        let has_plan = self.run.plan.as_ref().is_some_and(|plan| !plan.read);
        let offered = self.offered(question);
        let input = match (self.rng.u8(..100), question) {
            (0..10, _) => Input::NobodyToAsk,
            (10..13, _) => Input::Chose(Choice::Cancel),
            (13..30, Question::RedBaseline) => Input::Narrow("test".into(), "run less".into()),
            (13..30, Question::Start) if has_plan => Input::PlanEdited("A better plan".into()),
            _ => Input::Chose(self.rng.choice(offered).unwrap()),
        };
        self.feed(input);
    }

    /// What a person does with a run that has stopped.
    fn intervene(&mut self) {
        if self.chance(20) {
            return self.rewind();
        }
        if self.chance(30) {
            self.change_tree();
        }
        if let Some(id) = self.run.findings().first().map(|found| found.id.clone())
            && self.chance(30)
        {
            self.feed(Input::Dismiss(id, true));
        }
        if let Some(item) = self.run.wanted_approvals().pop()
            && self.chance(50)
        {
            self.feed(Input::Approve(item));
        }
        let mut resumption = Resumption::default();
        if self.chance(20) {
            resumption.mode = self.rng.choice(Mode::ALL);
        }
        if self.chance(15) {
            resumption
                .variables
                .insert("test_command".into(), "run other".into());
        }
        if self.chance(20)
            && let Some(position) = self.run.step_for_notes(self.rng.bool())
        {
            resumption.notes = Some((position.clone(), "A note".into()));
        }
        resumption.accepts = !self.run.evidence.weakened.is_empty() && self.chance(50);
        self.feed(Input::Resume(resumption));
    }

    fn rewind(&mut self) {
        let stays: Vec<usize> = self.run.stays().map(|(visit, _)| visit).collect();
        let visit = self.rng.choice(stays).unwrap();
        let visits = self.run.visits.len();
        let latest = self.tree.clone();
        if let Some(first) = self.run.turns_since(visit).next() {
            self.tree = first.before.clone().unwrap().tree;
        }
        let files = if visit == 0 {
            Vec::new()
        } else {
            self.run.files.clone()
        };
        self.feed(Input::Rewind { visit, files });
        if self.chance(40) && self.run.can_undo_rewind(visits) {
            self.tree = latest;
            self.feed(Input::UndoRewind);
        }
    }
}
