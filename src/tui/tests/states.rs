//! The app in each state that the tests draw.

use super::*;

pub const RUN: &str = "3f2a9c1e";
pub const OLD: &str = "fn expired(token: &Token) -> bool {\n    token.until < Local::now()\n}\n";
pub const NEW: &str = "fn expired(token: &Token) -> bool {\n    token.until < Utc::now()\n}\n";
pub const VERDICT: &str = r#"{"findings": [
    {"severity": "critical", "file": "src/login.rs", "line": 2, "title": "A token is valid at its last instant", "detail": "Use `<=`."},
    {"severity": "low", "title": "The module has no doc comment"}]}"#;

pub fn change() -> Change {
    Change {
        path: "src/login.rs".into(),
        kind: ChangeKind::Modified,
        from: None,
        lines: Some((1, 1)),
        old: None,
        new: None,
    }
}

pub fn review(app: &mut App) {
    app.screens.show::<ReviewScreen>();
    let run = &app.cx.runs.shown().unwrap().run;
    let notes = run
        .findings()
        .into_iter()
        .map(|finding| Note::of(finding, State::Open))
        .collect();
    let sheet = Sheet {
        scope: Scope::Run(run.id().into()),
        title: "feat · log in".into(),
        files: vec![change()],
        notes,
        ..Sheet::default()
    };
    app.settle();
    app.deliver(
        None,
        Event::Sheet {
            sheet: sheet.into(),
            is_chosen: false,
        },
    );
    let body = DiffBody::Text(TextDiff::hiding(OLD, NEW, str::to_owned));
    app.deliver(
        None,
        Event::Diff(
            change(),
            Ok(FileDiff {
                change: change(),
                body,
                is_generated: false,
            }
            .into()),
        ),
    );
}

pub fn work(app: &mut App, channel: Channel) {
    let call = |id: &str, kind, status| ToolCall {
        id: id.into(),
        kind,
        status,
        ..ToolCall::default()
    };
    let edit = ToolCall {
        paths: vec!["src/login.rs".into()],
        diff: Some("-a\n+b\n+c\n".into()),
        ..call("1", ToolKind::Edit, ToolStatus::Done)
    };
    let test = ToolCall {
        command: Some("cargo test auth".into()),
        output: "running 14 tests".into(),
        ..call("2", ToolKind::Execute, ToolStatus::Running)
    };
    let text = "The expiry check uses **local** time:\n\n```rust\ntoken.until < Local::now()\n```\n\n1. 改用 UTC\n2. Add a test";
    let items = [
        TranscriptItem::Thinking("Hmm".into()),
        TranscriptItem::Text(text.into()),
        TranscriptItem::Tool(edit.into()),
        TranscriptItem::Tool(test.into()),
    ];
    for item in items {
        let run = matches!(channel, Channel::Activity(_)).then_some(RUN);
        app.deliver(run, Event::Said { channel, item });
    }
    let identity = Identity {
        provider: Some("local".into()),
        model: Some("qwen".into()),
        thinking: Some("high".into()),
        compacts: true,
        models: Vec::new(),
    };
    let used = Usage {
        input: Some(67_000),
        output: Some(22_000),
        cache_read: Some(50_000),
        cache_write: Some(2000),
        cost: Some(0.085),
        partial: false,
        unpriced: false,
    };
    let context = Meter::Window(Window {
        used: Some(32_000),
        size: Some(1_000_000),
        estimated: false,
        opening: Some([1200, 800, 0]),
    });
    let meters = [
        Meter::Identity(identity),
        Meter::Used(used),
        context,
        Meter::Generated {
            tokens: 482,
            seconds: 10.0,
        },
        Meter::FirstToken(640),
    ];
    for meter in meters {
        app.deliver(None, Event::Meter("worker".into(), meter));
    }
}

/// A `feat` that has just begun.
pub fn new_run(id: &str, now: u64) -> Run {
    let assets = Assets::new(&places());
    let setup = Setup::load(
        &assets,
        &Settings::load(&places()).unwrap(),
        "feat",
        &mut Vec::new(),
    )
    .unwrap();
    let title = "log in with email".to_owned();
    let variables = Default::default();
    let start = Start {
        run: id.into(),
        workflow: "feat".into(),
        request: title.clone(),
        title,
        wizard: None,
        mode: Mode::FullAuto,
        agent: None,
        variables,
        max_iterations: 50,
        tailoring: Default::default(),
        budget: None,
        worktree: None,
        tester: None,
        graph: None,
        parent: None,
        issue: None,
        setup: setup.into(),
    };
    engine::begin(start, None, now).0
}

pub fn open_run(app: &mut App, id: &str) -> Run {
    let run = new_run(id, app.cx.now);
    app.deliver(Some(id), Event::RunOpened(Box::new(run.clone())));
    run
}

/// A `feat` in its worker's second round.
pub fn running() -> (App, Run) {
    let mut app = app();
    let mut run = open_run(&mut app, RUN);
    let after = Snapshot {
        working_files: Vec::new(),
        tree: Tree("t".into()),
        left_out: Vec::new(),
        exact: None,
        head: None,
        as_taken: None,
        in_pauses: crate::git::InPauses::default(),
    };
    let worked = Some(Worked {
        rebased: None,
        unheld: Vec::new(),
        cut: None,
        after,
        changes: vec![change()],
        total: Some(vec![change()]),
    });
    let gate = Gate::parse("check:test").unwrap();
    let label = "cargo test".to_owned();
    let tested = GateResult {
        tests: None,
        tree: None,
        measure: None,
        wrote: Vec::new(),
        lost: Vec::new(),
        end: None,
        weakened: Vec::new(),
        gate,
        label: label.clone(),
        status: GateStatus::Passed,
        detail: Message::default(),
        output: String::new(),
    };
    let started = || (0, Input::TurnStarted { before: None });
    let inputs = [
        started(),
        (
            0,
            Input::Used(Usage {
                cost: Some(0.04),
                ..Usage::default()
            }),
        ),
        (
            119,
            Input::TurnEnded {
                result: TurnResult::Plan {
                    text: "A plan".into(),
                    file: "plan.md".into(),
                },
                worked: None,
            },
        ),
        (0, Input::Checked { tree: None }),
        started(),
        (
            52,
            Input::TurnEnded {
                result: TurnResult::Done,
                worked: worked.map(Box::new),
            },
        ),
        (
            0,
            Input::GateStarted {
                label,
                is_command: true,
            },
        ),
        (4, Input::GateEnded(tested)),
        (0, Input::Checked { tree: None }),
        started(),
        (
            20,
            Input::TurnEnded {
                result: TurnResult::Verdict(Verdict::parse(VERDICT)),
                worked: None,
            },
        ),
        started(),
    ];
    for (seconds, input) in inputs {
        feed(&mut app, &mut run, seconds, input);
    }
    work(&mut app, Channel::Activity(4));
    app.cx.now += 8300;
    (app, run)
}

fn say_in_run(app: &mut App, item: TranscriptItem) {
    let channel = Channel::Activity(4);
    app.deliver(Some(RUN), Event::Said { channel, item });
}

fn pulse(app: &mut App, doing: Doing) {
    let pulse = Pulse {
        doing,
        since: app.cx.now - 42_000,
        heard_at: app.cx.now - 7000,
    };
    say_in_run(app, TranscriptItem::Pulse(pulse));
}

/// A search, a long edit, a model that has gone silent, and a message that waits for it.
pub fn watching(app: &mut App) {
    let search = ToolCall {
        id: "2".into(),
        kind: ToolKind::Read,
        status: ToolStatus::Done,
        pattern: Some("Local::now".into()),
        output: "src/login.rs:2: Local::now()\nsrc/audit.rs:9: Local::now()".into(),
        ..ToolCall::default()
    };
    let edit = ToolCall {
        id: "3".into(),
        kind: ToolKind::Edit,
        status: ToolStatus::Done,
        paths: vec!["src/audit.rs".into()],
        diff: Some(format!(
            "@@ -1,7 +1,7 @@\n fn stamp() {{\n{}{}",
            "-    old(); // local\n".repeat(6),
            "+    new(\"UTC\");\n".repeat(6)
        )),
        hunk_lines: vec![Some(8)],
        ..ToolCall::default()
    };
    for call in [search, edit] {
        say_in_run(app, TranscriptItem::Tool(call.into()));
    }
    pulse(
        app,
        Doing::Preparing {
            tool: "write".into(),
            bytes: 3200,
        },
    );
    let message = "give up after 1000 tries".into();
    app.deliver(None, Event::Queued(Addressee::Run(RUN.into()), message));
}

pub fn unfolding(app: &mut App) {
    control(app, 'o', "");
    press(app, [KeyCode::Up, KeyCode::Up]);
}

pub fn stopped(app: &mut App) {
    say_in_run(app, TranscriptItem::End);
    pulse(app, Doing::Stopped);
}

pub fn commit_plan(app: &mut App) {
    let folder = tempfile::tempdir().unwrap();
    Repo::init(folder.path()).unwrap();
    for file in ["login.rs", "登录.md", ".env"] {
        std::fs::write(folder.path().join(file), "line\n").unwrap();
    }
    let repo = Repo::discover(folder.path()).unwrap();
    let changes = Changes::gather(&repo, &commit::Scope::Everything, &Default::default()).unwrap();
    let plan = Plan::single(
        &changes,
        "fix(auth): compare expiry in UTC\n\n- use UTC\n\nLogins ended early.",
    );
    app.deliver(
        None,
        Event::CommitPlan {
            trailers: vec!["Co-Authored-By: Small <noreply@example.com>".into()],
            changes: changes.into(),
            plan,
            verifies: false,
            problem: Some("`git commit` failed: lint".into()),
        },
    );
    app.settle();
    press(
        app,
        [
            KeyCode::Down,
            KeyCode::Down,
            KeyCode::Right,
            KeyCode::Up,
            KeyCode::Up,
        ],
    );
}

pub fn empty_review(app: &mut App) {
    app.screens.show::<ReviewScreen>();
    let sheet = Box::new(Sheet {
        title: "Uncommitted work".into(),
        ..Sheet::default()
    });
    app.deliver(
        None,
        Event::Sheet {
            sheet,
            is_chosen: false,
        },
    );
}

pub fn chat(app: &mut App) {
    let item = TranscriptItem::User("Why do logins expire early?".into());
    app.deliver(
        None,
        Event::Said {
            channel: Channel::Chat,
            item,
        },
    );
    work(app, Channel::Chat);
}

pub fn search(app: &mut App) {
    work(app, Channel::Chat);
    control(app, 'f', "UTC");
}

pub fn mention(app: &mut App) {
    let paths = ["README.md", "src/login.rs", "src/"].map(String::from);
    app.deliver(None, Event::Paths(paths.into()));
    type_text(app, "看一下@slg");
}

pub fn board(app: &mut App) {
    let row = |id: &str, status| RunRow {
        id: id.into(),
        project: None,
        is_child: false,
        status,
        began_at: 0,
        started: "2026-03-01 09:30".into(),
        updated_at: 0,
        active_ms: 192_000,
        workflow: "fix".into(),
        title: "登录过早失效".into(),
        step: "Implement".into(),
        cost: Some(0.21),
        evidence: "84 tests".into(),
        has_question: status == Status::Waiting,
        has_worktree: status == Status::Unverified,
        is_news: false,
        files: vec![format!("src/{id}.rs")],
    };
    let rows = vec![
        row(RUN, Status::Passed),
        row("77b0d2aa", Status::Unverified),
    ];
    app.deliver(None, Event::Runs(rows));
    let going = vec![
        row("0c0ffee0", Status::Queued),
        row("5eed5eed", Status::Waiting),
    ];
    app.deliver(None, Event::RunsGoing(going));
    let run = ended().cx.runs.shown().unwrap().run.clone();
    app.deliver(None, Event::RunPreview(RUN.into(), Some(run.into())));
    app.screens.show::<BoardScreen>();
}

pub fn agents(app: &mut App) {
    let states = [
        ("tokens", ChildState::Running),
        ("sessions", ChildState::TimedOut),
        ("docs", ChildState::Queued),
    ];
    for ((id, state), number) in states.into_iter().zip(1..) {
        let mut row = ChildRow {
            number,
            id: id.to_owned(),
            task: format!("Check the {id}"),
            model: "local/qwen".to_owned(),
            state,
            ..ChildRow::default()
        };
        if state != ChildState::Queued {
            row.began_at = Some(app.cx.now);
            row.milestones.push("Reading login.rs".into());
        }
        if state == ChildState::TimedOut {
            row.ended_at = Some(app.cx.now + 600_000);
        }
        app.deliver(None, Event::Child(Box::new(row)));
    }
    work(app, Channel::Child(1));
    app.screens.show::<AgentsScreen>();
}

pub fn side_by_side(app: &mut App) {
    review(app);
    type_text(app, "dt");
}

pub fn grill_form() -> Form {
    let options = [
        "Expire it at once, and make every device that holds it log in again the next time that it is used",
        "Keep it",
    ];
    let question = grill::Question {
        question: "What happens to a token when the password changes?".into(),
        why: Some("`auth.rs:88` checks only its **age**.".into()),
        options: options.map(String::from).into(),
        because: Some("A stolen token would outlive the change.".into()),
        replies: Vec::new(),
    };
    let ways_on = ["Start", "Ask me more"].map(|label| Choice::new(label.into()));
    let mut form = grill::form(
        &vec![question; 18],
        &vec![Answer::chosen(0); 2],
        ways_on.into(),
    );
    form.fields[2].answer.asked = vec!["What does the phone see?".into()];
    form.fields[2].replies = vec!["A `401`, and then the **login** page.".into()];
    form
}

pub fn wizard_form() -> Form {
    let wizard = Wizard::load(&Assets::new(&places()), "fix", &mut Vec::new()).unwrap();
    let detected = Values::from([("test_command".into(), "pytest".into())]);
    let mut values = detected.clone();
    values.insert("target".into(), "slugify/__init__.py".into());
    values.insert("error".into(), "Traceback:\n  line 3\nKeyError".into());
    let mut fields = wizard.fields(&values, &detected);
    fields.push(Field {
        caption: "Grill me".into(),
        options: ["no", "yes"].map(|label| Choice::new(label.into())).into(),
        answer: Answer::chosen(1),
        ..Field::default()
    });
    fields.push(Field {
        body: wizard.preview(&values).unwrap(),
        ..Field::default()
    });
    Form {
        title: wizard.title,
        layout: Layout::Wizard {
            appendix: String::new(),
        },
        fields,
        ..Form::default()
    }
}

pub fn plan_form() -> Form {
    let steps: Vec<String> = (1..=30).map(|at| format!("{at}. Step {at}")).collect();
    let mut form = permission_form();
    form.title = "fix · Implement".into();
    form.fields[0].label = "This is the plan. Start Implement?".into();
    form.fields[0].body = steps.join("\n");
    form
}

pub fn read_whole(app: &mut App) {
    draw(app, 80, 24);
    control(app, 'o', "");
}

pub fn permission_form() -> Form {
    let mut form = Form::question(
        "Permission".into(),
        "worker wants to run this command.".into(),
        "```sh\nrm -r build\n```".into(),
    );
    form.fields[0].options = ["Allow once", "Refuse"]
        .map(|label| Choice::new(label.into()))
        .into();
    form.interrupting()
}

pub fn ended() -> App {
    let (mut app, mut run) = running();
    let failure = Input::TurnEnded {
        result: TurnResult::Failed(Message::literal("exit 3")),
        worked: None,
    };
    feed(&mut app, &mut run, 1, failure);
    app.deliver(Some(RUN), Event::RunClosed);
    app
}

pub fn screens() -> Vec<(&'static str, App)> {
    vec![
        ("empty_chat", app()),
        (
            "empty_run",
            with(app(), |app| app.screens.show::<RunScreen>()),
        ),
        ("empty_review", with(app(), empty_review)),
        ("help", with(app(), |app| press(app, [KeyCode::F(1)]))),
        ("completion", with(app(), |app| type_text(app, "/de"))),
        ("chat", with(app(), chat)),
        ("context", with(running().0, |app| submit(app, "/context"))),
        ("palette", with(app(), |app| control(app, 'p', "the"))),
        ("search", with(app(), search)),
        ("mention", with(app(), mention)),
        ("board", with(app(), board)),
        ("agents", with(app(), agents)),
        ("commit_plan", with(app(), commit_plan)),
        ("demo", with(app(), |app| app.cx.hud.place.is_demo = true)),
        ("form", asking(app(), wizard_form())),
        ("grill", asking(app(), grill_form())),
        (
            "grill_note",
            with(asking(app(), grill_form()), |app| {
                draw(app, 80, 24);
                type_text(app, "b, but log it");
            }),
        ),
        (
            "grill_overview",
            with(asking(app(), grill_form()), |app| {
                draw(app, 80, 24);
                control(app, 's', "");
            }),
        ),
        (
            "plan_read_whole",
            with(asking(app(), plan_form()), read_whole),
        ),
        ("run", running().0),
        ("permission", asking(running().0, permission_form())),
        ("watching", with(running().0, watching)),
        ("unfolding", with(running().0, unfolding)),
        ("stopped", with(running().0, stopped)),
        ("summary", ended()),
        ("review", with(running().0, review)),
        ("review_side_by_side", with(running().0, side_by_side)),
    ]
}
