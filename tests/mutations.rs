//! Each parser of ours, on damaged copies of good input. None may panic. `DEVDECK_FUZZ_ROUNDS` makes it last longer.

use crate::base::{reply, text, usage};
use crate::config::assets::files_under;
use crate::config::template::Template;
use crate::guard::contract::Contract;
use crate::jobs::validate::validate;
use crate::project::{Project, Workspace};
use crate::workflow::{Closing, Gate, criteria, receipt, summary};
use crate::{agent, batch, commit, config, evidence, forge, guard, review, wizard};
use std::path::{Path, PathBuf};

const PIECES: &str = "\n~\r\n~\t~ ~\0~\u{feff}~中~İ~🙂~\u{301}~\x1b[~\x1b]~\x07~\"~'~`~```~\\~{~}~[~]~(~)~{{~{%~$~${~:~=~,~#~---~|~/~..~*~-~\
                      0~-1~1e999~4294967296~18446744073709551615~null~true~[]~{}";

fn mutate(random: &mut fastrand::Rng, sample: &str, other: &str) -> String {
    let mut text = sample.to_owned();
    let pieces = PIECES.split('~').collect::<Vec<_>>();
    for _ in 0..random.usize(1..5) {
        let mut span = |text: &str| {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            let length = [0, 1, 8, 80, text.len()][random.usize(..5)];
            start..text.floor_char_boundary(start + random.usize(..=length))
        };
        let place = span(&text);
        let borrowed = &other[span(other)];
        // A whole value or line keeps the syntax, and so reaches the code behind the parser.
        let around = |ends: &[char]| {
            let start = text[..place.start].rfind(ends).map_or(0, |at| at + 1);
            start..text[start..].find(ends).map_or(text.len(), |at| start + at)
        };
        let value = around(&['"', ':', ',', '=', '[', ']', '{', '}', '\n']);
        let line = around(&['\n']);
        let piece = pieces[random.usize(..pieces.len())];
        let (place, with) = match random.u8(..6) {
            0 => (place, piece.repeat(random.usize(..300))),
            1 => (place, piece.to_owned()),
            2 => (place, borrowed.to_owned()),
            3 => (value, piece.to_owned()),
            4 => (line.start..(line.end + 1).min(text.len()), String::new()),
            _ => (
                line,
                random
                    .choice(sample.lines().collect::<Vec<_>>())
                    .unwrap_or_default()
                    .to_owned(),
            ),
        };
        text.replace_range(place, &with);
    }
    text
}

/// `read` gets which sample it was, and the damaged text.
pub fn fuzz(samples: &[impl AsRef<str>], rounds: u64, mut read: impl FnMut(usize, &str)) {
    let factor = std::env::var("DEVDECK_FUZZ_ROUNDS").map_or(1, |factor| factor.parse().unwrap());
    for seed in 0..rounds * factor {
        let mut random = fastrand::Rng::with_seed(seed);
        let at = random.usize(..samples.len());
        let other = random.usize(..samples.len());
        let text = mutate(&mut random, samples[at].as_ref(), samples[other].as_ref());
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| read(at, &text)));
        assert!(
            outcome.is_ok(),
            "seed {seed}, sample {at}: {:?}",
            text::head(&text, 2000)
        );
    }
}

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn scratch() -> (tempfile::TempDir, Project) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join(".devdeck")).unwrap();
    let mut project = Project::at(folder.path());
    project.places.user = None;
    project.places.home = None;
    (folder, project)
}

#[test]
fn no_damaged_reply_or_argument_panics() {
    let samples = [
        "So:\n```json\n{\"summary\": \"s\", \"findings\": [{\"severity\": \"low\", \"file\": \"a\", \"line\": 2, \"title\": \"t\"}]}\n```",
        "- critical: a.rs:2 wrong\n[REVIEW_SUMMARY]\n{\"maxSeverity\": \"critical\", \"critical\": 1, \"medium\": 0, \"low\": 0}\n[/REVIEW_SUMMARY]",
        r#"{"questions": [{"question": "Why?", "options": ["a", "b"], "recommended": 1}]}"#,
        r#"{"groups": [{"files": ["a"], "title": "fix(x): y", "bullets": ["z"]}]}"#,
        "```json\n{\"contract\": {\"title\": \"t\", \"steps\": [\"a\"], \"commands\": [\"ls\"], \"writes\": [\"src\"]}}\n```\n[DONE:1]",
        "# Title\n\n## Steps\n- one\n\n## Commands\n- `ls`\n",
        "429 rate limit reached. Try again in 1h2m3.5s, or it resets 3pm (UTC)|1767225600",
        "test a::b ... FAILED\nFAILED t.py::x - boom\n--- FAIL: TestX (0.1s)\nNameError: name 'x' is not defined",
        "review the last 3 commits 审查最近三个提交",
        "feat(api)!: a title\n\n- a bullet\n\nCo-Authored-By: A <a@example.com>",
        "\u{1}abc\u{0}1700000000\u{0}title\u{0}\nR100\u{0}old\u{0}new\u{0}M\u{0}file\u{0}",
        "file_contains:{name}/*.md:text",
        "Done.\n```json\n{\"status\": \"partial\", \"undone\": [\"a\"], \"criteria\": {\"1\": [\"t\"]}}\n```",
        "Here is the plan:\n\n## Acceptance criteria\n1. `a` is b\n   - c\n2. d",
        "see https://example.com:3000/git/owner/name/issues/12#c and owner/name#3",
        "1h30m",
        "$2.50",
        "500k",
        "main...HEAD~3",
        "TOKEN=ghp_0123456789abcdefghijklmnopqrstuvwxyz curl -H 'Authorization: Bearer x' https://a:b@example.com",
        "anthropic/claude-opus-4-5-20251101:free",
    ];
    fuzz(&samples, 3000, |_, said| {
        assert!(
            !text::clean(said)
                .chars()
                .any(|c| c != '\n' && c != '\t' && text::is_unsafe(c))
        );
        let _ = (
            review::Verdict::parse(said),
            review::Scope::parse(said),
            review::intent::commits_named(said),
        );
        let _ = (
            wizard::grill::parse(said),
            wizard::prd::parse(said),
            review::intent::asks_for_review(said),
        );
        let _ = (
            commit::Proposal::parse(said),
            commit::message::faults(said, &["api"]),
            commit::cochange::parse(said),
        );
        let _ = (
            Contract::proposed_in(said),
            Contract::from_text(said),
            guard::secrets::masked(said),
        );
        let _ = (
            evidence::failure::failed_tests(said),
            evidence::failure::missing_name(said),
            commit::credit::trailer(said),
        );
        let _ = (
            agent::limit::behind(&crate::base::Message::literal(said), 1_767_000_000_000),
            Gate::parse(said),
            usage::Budget::parse(said),
        );
        let _ = (
            config::document::parse_duration(said),
            text::slug(said),
            text::headline(said, 20),
        );
        let _ = (
            Closing::read(said),
            criteria::in_plan(said),
            reply::without_preface(said),
        );
        let _ = (
            forge::IssueName::parse(said),
            forge::IssueName::in_text(said),
        );
    });
}

#[test]
fn no_damaged_setting_or_asset_panics() {
    let folders = [
        ("workflows", "workflows"),
        ("themes", "themes"),
        ("assets/wizards", "wizards"),
        ("assets/roles", "roles"),
        ("assets/templates", "templates"),
        ("tests/stored/1/user", ""),
    ];
    let placed = |(from, to): (&str, &'static str)| {
        let files = files_under(&source(from), 0).into_iter().take(4);
        files.map(move |file| {
            (
                Path::new(to).join(file.file_name().unwrap()),
                std::fs::read_to_string(file).unwrap(),
            )
        })
    };
    let (paths, samples): (Vec<_>, Vec<_>) = folders.into_iter().flat_map(placed).unzip();
    let (_folder, project) = scratch();
    fuzz(&samples, 30, |at, text| {
        let file = project.places.project().join(&paths[at]);
        crate::sys::files::replace(&file, text.as_bytes()).unwrap();
        let _ = Workspace::open(&project).map(|workspace| validate(&workspace));
        std::fs::remove_file(file).unwrap();
    });
}

#[test]
fn no_damaged_journal_panics() {
    let stored = files_under(&source("tests/stored/1/state/runs"), 1).into_iter();
    let journals = stored.filter(|file| file.ends_with("journal.jsonl"));
    let samples: Vec<_> = journals
        .map(|file| std::fs::read_to_string(file).unwrap())
        .collect();
    let (_folder, project) = scratch();
    let template = Template::named(&Workspace::open(&project).unwrap().assets, "receipt").unwrap();
    let mut opened = 0;
    fuzz(&samples, 300, |_, text| {
        let folder = project.state.join("runs/1-a");
        std::fs::create_dir_all(&folder)
            .and_then(|()| std::fs::write(folder.join("journal.jsonl"), text))
            .unwrap();
        if let Ok(run) = project.runs.find(None).unwrap().read() {
            let _ = (
                summary::steps(&run, false),
                summary::headline(&run, false),
                receipt::render(&run, &template),
            );
            opened += 1;
        }
    });
    assert!(opened > 10);
}

#[test]
fn no_damaged_list_of_tasks_panics() {
    let (names, samples): (Vec<_>, Vec<_>) = [
        ("t.toml", "title = 't'\n[[tasks]]\nid = 'a'\nprompt = 'Do'\ncriteria = ['c']\n[[tasks]]\nid = 'b'\nprompt = 'Do'\nneeds = ['a']\n"),
        ("t.md", "# Tasks: X\n## Phase 1: Setup\n- [x] T001 One\n- [ ] T002 [P] [US1] Two in `a.py`\n  more\n## Phase 2: User Story 1\n- [ ] T003 Three (depends on T002, T001)\n"),
        ("t.json", r#"{"master": {"tasks": [{"id": 1, "title": "a", "status": "done"}, {"id": "2", "title": "b", "details": "d", "dependencies": [1, "1.2"], "subtasks": [{"id": 1, "title": "s"}]}]}}"#),
    ]
    .into_iter()
    .unzip();
    let folder = tempfile::tempdir().unwrap();
    let mut usable = 0;
    fuzz(&samples, 1500, |at, text| {
        let file = folder.path().join(names[at]);
        std::fs::write(&file, text).unwrap();
        if let Ok(list) = batch::read(&file, folder.path(), &mut Vec::new()) {
            let _ = list.to_toml();
            usable += usize::from(list.nodes("feat").is_ok());
        }
    });
    assert!(usable > 100);
}

#[test]
fn no_damaged_output_of_a_tool_panics() {
    let samples = [
        "     Running unittests src/lib.rs (target/debug/deps/a-1f)\nrunning 2 tests\ntest a::b ... ok\ntest c ... FAILED\ntest result: FAILED. 1 passed; 1 failed; 0 ignored\n",
        "    Starting 1 test across 1 binary\n        PASS [   0.004s] (1/1) a b::c\n     Summary [   0.005s] 1 test run: 1 passed\n",
        "{\"Action\":\"run\",\"Package\":\"a\",\"Test\":\"TestB/c\"}\n{\"Action\":\"fail\",\"Package\":\"a\",\"Test\":\"TestB\",\"Elapsed\":0.1}\n",
        "> Task :app:test UP-TO-DATE\n[INFO] --- surefire:3.2:test (default-test) @ app ---\n",
        "<testsuite name=\"s\"><testcase classname=\"a.B\" name=\"c\" file=\"a.py\"><failure message=\"x\"/></testcase></testsuite>",
        "src/a.py:3:1: F401 `os` imported but unused\nwarning: unused\n --> src/a.rs:2:9\n/p/a.js\n  1:7  error  No  no-undef\n",
        "BenchmarkSum-2   1000   12.5 ns/op\ntest sum ... bench:  1,234 ns/iter (+/- 5)\nsum  time:   [1.1 ms 1.2 ms 1.3 ms]\n",
    ];
    fuzz(&samples, 2000, |at, printed| {
        let mut collector = evidence::results::Collector::new("/p");
        collector.printed(printed);
        collector.end_line();
        collector.hook_line(printed);
        collector.junit(printed);
        let _ = (
            collector.finish(),
            evidence::warnings::new_among(samples[at], printed, &[]),
            evidence::timings::printed_in(printed),
        );
    });
}

#[test]
fn no_damaged_script_of_a_project_makes_the_guard_panic() {
    let cases = [
        (
            "make test",
            "Makefile",
            "A := $(shell ls) b\nifeq ($(A),x)\nB = $(A:.c=.o)\nendif\ndefine R\n$(1): ; echo $$@\nendef\n$(eval $(call R,b))\ntest: b %.o\n\t@rm -rf $(patsubst %.c,%.o,$(B)) \\\n\tdist\n",
        ),
        (
            "just test",
            "justfile",
            "a := 'x' + env('B', \"c\")\nalias t := test\ntest *args='-v': (build a)\n  pytest {{args}} {{ if a == 'x' { 'y' } else { 'z' } }}\nbuild x:\n  #!/bin/sh\n  rm -rf {{x}}\n",
        ),
        (
            "task test",
            "Taskfile.yml",
            "version: '3'\nvars: {A: {sh: ls}}\ntasks:\n  test:\n    deps: [b]\n    cmds: ['rm {{.A}}', {task: b}]\n  b: echo\n",
        ),
        (
            "npm test",
            "package.json",
            r#"{"scripts": {"pretest": "rimraf dist/**", "test": "run-p t:* && node -e \"print(1)\"", "t:a": "jest"}}"#,
        ),
        (
            "mix test",
            "mix.exs",
            "defp aliases do\n  [test: [\"ecto.create\", &own/1, \"test\"]]\n  end\n",
        ),
        (
            "tox",
            "tox.ini",
            "[tox]\nenvlist = py3{11,12}\n[testenv]\ncommands =\n  py311: pytest {posargs:-v}\n",
        ),
        (
            "docker compose run web pytest",
            "compose.yaml",
            "services:\n  web: {image: a, volumes: ['.:/app'], depends_on: [db]}\n  db: {command: [a, b]}\n",
        ),
        (
            "bash test.sh a",
            "test.sh",
            "f() { cd \"$(dirname $0)\"; }\ncase $1 in a) f;; esac\nfor x in *.c; do rm \"${x%.c}.o\"; done\n",
        ),
    ];
    let (_folder, project) = scratch();
    let guard = Workspace::open(&project).unwrap().guard().unwrap();
    fuzz(&cases.map(|(.., text)| text), 400, |at, text| {
        let (command, name, _) = cases[at];
        std::fs::write(project.root().join(name), text).unwrap();
        let call = agent::ToolCall::running(command);
        guard.judge(&call, guard::Access::Work, guard::Autonomy::Guarded);
    });
}
