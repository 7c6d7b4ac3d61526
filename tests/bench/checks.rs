//! What the checks of a `fix` cost, in runs of the project's suite.

use crate::stage::{DEVDECK, Stage, median};
use crate::{Row, row};

const MODULES: usize = 20;
const TESTS_EACH: usize = 10;

/// Each test does about 10 ms of work.
fn test(name: &str, module: usize, input: i32, wanted: i32) -> String {
    format!(
        "    def test_{name}(self):\n        sum(range(500_000))\n        self.assertEqual(m{module}.size({input}), {wanted})\n"
    )
}

/// Each fix mends one function. They add a test to an old file or in a new one, or extend an old test.
pub fn fix(stage: &Stage) -> Vec<Row> {
    let head = |module: usize| {
        format!("import unittest\nimport m{module}\n\nclass Size(unittest.TestCase):\n")
    };
    let tests = |module: usize| -> String {
        let each =
            (1..=TESTS_EACH as i32).map(|input| test(&format!("of_{input}"), module, input, input));
        head(module) + &each.collect::<String>()
    };
    for module in 0..MODULES {
        stage.write(
            &format!("m{module}.py"),
            "def size(number):\n    return number\n",
        );
        stage.write(&format!("test_m{module}.py"), &tests(module));
    }
    stage.write(
        ".devdeck/config.toml",
        "[commands]\ntest = 'python3 -m unittest'\n",
    );
    stage.write(".gitignore", "__pycache__\n");
    stage.write(
        "../.config/devdeck/config.toml",
        "agent = 'sh'\n[agents.sh]\nprotocol = 'command'\ncommand = ['sh', '../agent.sh']",
    );
    stage.write(
        "../agent.sh",
        "case $DEVDECK_ROLE in\nworker) cp ../fix/* .;;\nreviewer) echo '{\"findings\": []}';;\n*) echo Mend it.;;\nesac",
    );
    stage.sh("git add -A && git commit -qm suite");
    let suite = median(5, || stage.time("python3", &["-m", "unittest"], 0));

    let of_minus = test("of_minus", 0, -3, 3);
    let mut fixes = [
        ("test_m0.py", tests(0) + &of_minus),
        ("test_minus.py", head(0) + &of_minus),
        ("test_m0.py", tests(0).replace("size(3), 3", "size(-3), 3")),
    ]
    .into_iter();
    let checks = median(fixes.len(), || {
        let (file, text) = fixes.next().unwrap();
        stage.sh("rm -rf ../fix && git checkout -q . && git clean -qf");
        stage.write(
            "../fix/m0.py",
            "def size(number):\n    if number < 0:\n        return 0 - number\n    return number\n",
        );
        stage.write(&format!("../fix/{file}"), &text);
        stage.time(DEVDECK, &["run", "fix", "--prompt", "Mend it"], 0)
    });
    vec![
        row("the suite of 200 tests, ms", suite, None),
        row(
            "a median fix whose agents take no time, in runs of it",
            checks / suite,
            6.0,
        ),
    ]
}
