use super::*;
use std::collections::BTreeSet;

const CARGO: &str = "     Running unittests src/lib.rs (target/debug/deps/sums-31c759a0)

running 3 tests
test tests::panics - should panic ... ok
test tests::slow ... ignored, too slow
test tests::adds ... FAILED

failures:

---- tests::adds stdout ----
test made_up ... ok
left: 5

failures:
    tests::adds

test result: FAILED. 1 passed; 1 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.40s

   Doc-tests sums

running 2 tests
test src/lib.rs - add (line 1) ... ok
test src/lib.rs - add (line 9) ... ok

test result: ok. 2 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.67s
";
const NEXTEST: &str = "    Starting 2 tests across 1 binary
  TRY 1 FAIL [   0.342s] (───) sums retried
  TRY 2 PASS [   0.342s] (1/2) sums retried
     SIGSEGV [   0.001s] (2/2) sums::cli crashes
    its output
     Summary [   0.420s] 2 tests run: 1 passed, 1 failed
";
const GO: &str = r#"{"Action":"run","Package":"m","Test":"TestA"}
{"Action":"output","Package":"m","Test":"TestA","Output":"panic: no\n"}
{"Action":"fail","Package":"m","Test":"TestA"}
{"Action":"fail","Package":"m"}
{not an event}
"#;
const JUNIT: &str = r#"<?xml version="1.0"?><testsuites><testsuite name="s">
<testcase classname="Sums" name="adds"><failure message="not 5"><![CDATA[at <a><b>]]></failure></testcase>
<testcase name="slow"><skipped/></testcase><testcase classname="Sums" name="zero"/></testsuite></testsuites>"#;

fn read(pieces: &[&str]) -> (Report, String) {
    let mut collector = Collector::new("/tree");
    let mut shown: String = pieces
        .iter()
        .map(|piece| collector.printed(piece))
        .collect();
    shown += &collector.end_line();
    (collector.finish().report.unwrap(), shown)
}

fn statuses(report: &Report) -> Vec<String> {
    let line = |(id, test): (&String, &TestResult)| format!("{id} {:?}", test.status);
    report.tests.iter().map(line).collect()
}

#[test]
fn cargos_output_names_each_test_however_it_is_split_or_coloured() {
    let coloured = CARGO
        .replace("FAILED", "\x1b[31mFAILED\x1b[0m")
        .replace('\n', "\r\n");
    let mut outputs: Vec<[&str; 2]> = (0..CARGO.len())
        .map(|at| CARGO.split_at(at).into())
        .collect();
    outputs.push([&coloured, ""]);
    for pieces in outputs {
        let (report, shown) = read(&pieces);
        assert_eq!(
            statuses(&report),
            [
                "sums (docs)::src/lib.rs - add Passed",
                "sums (docs)::src/lib.rs - add #2 Passed",
                "sums::tests::adds Failed",
                "sums::tests::panics Passed",
                "sums::tests::slow Skipped",
            ]
        );
        assert_eq!(
            report.tests["sums::tests::adds"].output,
            "test made_up ... ok\nleft: 5"
        );
        assert!(!report.is_partial);
        assert_eq!(shown, pieces.concat());
    }
}

#[test]
fn a_runner_that_stops_early_leaves_a_partial_report() {
    assert!(
        read(&[CARGO.split("failures:").next().unwrap()])
            .0
            .is_partial
    );
    assert!(read(&[&CARGO.replace("2 passed", "3 passed")]).0.is_partial);
    assert!(
        read(&[&NEXTEST.replace("2 tests run", "2/3 tests run")])
            .0
            .is_partial
    );
    let (report, shown) = read(&[GO]);
    assert!(report.is_partial);
    assert_eq!(shown, "panic: no\n{not an event}\n");
}

#[test]
fn a_test_that_nextest_tries_again_has_its_last_result() {
    let (report, _) = read(&[NEXTEST]);
    assert_eq!(
        statuses(&report),
        ["sums::cli::crashes Failed", "sums::retried Passed"]
    );
    assert_eq!((report.counts.passed, report.counts.failed), (1, 1));
    assert_eq!(report.tests["sums::cli::crashes"].output, "its output");
}

#[test]
fn junit_is_read_as_people_save_it_and_refused_when_broken_or_too_deep() {
    for xml in [
        JUNIT.to_owned(),
        format!("\u{feff}\r\n{}", JUNIT.replace('\n', "\r\n")),
    ] {
        let tests = junit::read(&xml).unwrap();
        assert_eq!(
            tests.iter().map(TestResult::id).collect::<Vec<_>>(),
            ["Sums::adds", "s::slow", "Sums::zero"]
        );
        assert_eq!(tests[0].output, "not 5\nat <a><b>");
        assert_eq!(tests[1].status, TestStatus::Skipped);
    }
    for broken in [&JUNIT[..100], "", "<html/>", &"<testsuite>".repeat(100_000)] {
        assert!(junit::read(broken).is_none());
    }
}

#[test]
fn damaged_output_never_panics_and_its_counts_stay_true() {
    let mut rng = fastrand::Rng::with_seed(16);
    for _ in 0..2000 {
        let mut chars: Vec<char> = rng
            .choice([CARGO, NEXTEST, GO, JUNIT])
            .unwrap()
            .chars()
            .collect();
        for _ in 0..rng.usize(1..6) {
            let at = rng.usize(..chars.len());
            chars[at] = rng
                .choice(['\n', ' ', '中', '[', '{', '<', '9', '\x1b'])
                .unwrap();
        }
        let text = String::from_iter(chars);
        let mut collector = Collector::new("/tree");
        collector.expect("any");
        collector.printed(&text);
        collector.hook_line(&text);
        collector.junit(&text);
        let report = collector.finish().report.unwrap();
        let Counts {
            passed,
            failed,
            skipped,
        } = report.counts;
        assert_eq!(passed + failed + skipped, report.tests.len());
    }
}

#[test]
fn only_a_test_that_was_neither_moved_nor_renamed_is_lost() {
    let report = |ids: &str| {
        let mut report = Report::default();
        for id in ids.split(' ') {
            let status = if id.ends_with('?') {
                TestStatus::Skipped
            } else {
                TestStatus::Passed
            };
            let (file, name) = id.trim_end_matches('?').split_once(':').unwrap();
            report.add(TestResult::new(file, name, status));
        }
        report
    };
    let before = report("a:one a:two b:three");
    for (now, lost) in [
        ("a:one a:second b:three", ""),
        ("a:one c:two b:three", ""),
        ("a:one b:three b:other", "a::two"),
        ("a:one a:two? a:new b:three", "a::two"),
        ("a: b:three", "a::one a::two"),
    ] {
        let none = BTreeSet::new();
        assert_eq!(
            Summary::of(&report(now), Some(&before), &none, &none, &none)
                .lost
                .join(" "),
            lost,
            "{now}"
        );
    }
}

#[test]
fn a_test_is_known_again_by_an_id_with_something_random_in_it() {
    let report = |names: [&str; 2]| {
        let mut report = Report::default();
        report.add(TestResult::new("a.py", names[0], TestStatus::Failed));
        report.add(TestResult::new("a.py", names[1], TestStatus::Passed));
        report
    };
    let none = BTreeSet::new();
    let before = report(["test_1[9f3a-77b1]", "test_2[0x7f01]"]);
    let summary = Summary::of(
        &report(["test_1[c01d-42aa]", "test_2[0x7e99]"]),
        Some(&before),
        &none,
        &none,
        &none,
    );
    assert_eq!(
        summary.lists(),
        [(
            "tests.still_failing",
            vec!["a.py::test_1[c01d-42aa]".to_owned()]
        )]
    );
    let summary = Summary::of(
        &report(["test_3[c01d-42aa]", "test_2[add]"]),
        Some(&before),
        &none,
        &none,
        &none,
    );
    assert_eq!((summary.broken.len(), summary.vanished.len()), (1, 2));
}
