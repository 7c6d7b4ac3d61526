//! A pass is about the code that the tests really ran, and that git and the reviewer have.

use crate::support::*;
use serde_json::json;

const IN_WORKTREE: [&str; 5] = ["run", "quick", "--prompt", "x", "--worktree"];

#[test]
fn a_result_from_while_the_work_was_stashed_does_not_count() {
    // The stash comes back during the test, or only as the reviewer reads.
    for (after_test, in_review) in [("git stash pop -q", "true"), ("true", "git stash pop -q")] {
        let project = Project::new();
        let once = project.aside("once");
        project.write("add.sh", FIXED);
        let stashing = format!(
            "if [ -e {once:?} ]; then rm {once:?}; git stash -q; . ./add.sh; {after_test}; else . ./add.sh; fi\n[ $(add 2 3) = 5 ]\n"
        );
        project.commit("test.sh", &stashing);
        project.workflow("one", "[workflow]\nfinal_gates = ['check:test']\n[[steps]]\nid = 'work'\nprompt = 'x'\ngates = ['check:test']\nmax_attempts = 1\nreview = { role = 'reviewer' }");
        project.script(&[
            json!({"role": "worker", "do": [{"edit": ["add.sh", BROKEN]}, {"unasked": format!("touch {once:?}")}]}),
            json!({"do": [{"unasked": in_review}, {"say": CLEAN_REVIEW}]}),
        ]);
        project.run("one").exits(1).says("broken by this run");
    }
}

#[test]
fn a_test_command_may_write_a_tracked_file_as_it_was() {
    let project = Project::new();
    project.commit(
        ".devdeck/config.toml",
        "[commands]\ntest = 'touch add.sh; sh test.sh'\n",
    );
    project.worker_writes(&[("add.sh", FIXED)]);
    project.run("quick").exits(0);
}

#[test]
fn source_that_git_ignores_is_named_and_allows_no_pass_until_git_has_it() {
    for folder in ["lib", "build"] {
        let project = Project::new();
        project.commit(".gitignore", &format!("{folder}/\n"));
        let moved = format!("{folder}/impl.sh");
        project.worker_writes(&[(&moved, FIXED), ("add.sh", &format!(". ./{moved}\n"))]);
        project
            .run("quick")
            .exits(4)
            .says("git ignores source")
            .says(&moved);
        project.sh(&format!("git add --force {moved}"));
        project.devdeck(&["resume"]).exits(0);
    }
}

#[test]
fn what_a_build_makes_in_an_ignored_folder_is_no_hidden_source() {
    let project = Project::new();
    project.commit(".gitignore", "lib/\ndist/\n_version.py\n");
    project.worker_writes(&[
        ("add.sh", FIXED),
        ("src/sum.ts", "export const one = 1;\n"),
        ("lib/sum.js", "exports.one = 1;\n"),
        ("dist/bundle.js", "1\n"),
        ("_version.py", "# This file is generated.\nversion = '1'\n"),
    ]);
    project.run("quick").exits(0);
}

#[test]
fn a_part_of_the_diff_that_the_reviewer_never_saw_allows_no_pass() {
    let long = "yes 'a line of data, and some more' | head -n 150000 > data.txt";
    let hidden = "echo 'add.sh -diff' > .gitattributes";
    for (command, file) in [(long, "data.txt"), (hidden, "add.sh")] {
        let project = Project::new();
        project.worker_does(&[
            json!({"edit": ["add.sh", FIXED]}),
            json!({"unasked": command}),
        ]);
        project
            .run("feat")
            .exits(4)
            .says("the reviewer was not shown");
        assert_eq!(project.show()["not_reviewed"], json!([file]));
    }
}

#[test]
fn the_doc_writer_may_change_comments_and_no_code() {
    let code = "def one():\n    return 1\n";
    for (text, exit) in [
        (
            "# One.\ndef one():\n    \"\"\"Gives one.\"\"\"\n    return 1\n",
            0,
        ),
        ("def one():\n    return 2\n", 4),
    ] {
        let project = Project::new();
        project.commit("one.py", code);
        project.script(&[
            json!({"role": "worker", "do": [{"edit": ["add.sh", FIXED]}]}),
            json!({"role": "doc-writer", "do": [{"edit": ["one.py", text]}]}),
            json!({"do": [{"say": CLEAN_REVIEW}]}),
        ]);
        project.run("fix").exits(exit);
    }
}

#[test]
fn a_growing_log_is_nobodys_work() {
    let project = Project::new();
    project.install_all(&["tee"]);
    project.write("server.log", "started\n");
    let logging = json!({"unasked": "echo request >> server.log"});
    project.script(&[
        json!({"role": "worker", "do": [{"edit": ["add.sh", FIXED]}, logging]}),
        json!({"do": [logging, {"say": CLEAN_REVIEW}]}),
    ]);
    // The pipeline waits for `tee` to have its file, as it does long before a person's run begins.
    project.sh(&format!("{{ until [ -e output.txt ]; do :; done; {DEVDECK} run fix --prompt x 2>&1; }} | tee output.txt; echo later >> server.log"));
    let shown = project.show();
    assert_eq!(
        (&shown["outcome"], &shown["files"]),
        (
            &json!("passed"),
            &json!([{"path": "add.sh", "status": "modified"}])
        )
    );
    assert_eq!(project.prompts("reviewer").len(), 1);
}

#[test]
fn generated_files_and_packages_reach_the_worktree_and_the_scratch_copy_and_keys_do_not() {
    let project = Project::new();
    project.write(".gitignore", "version.sh\nnode_modules/\n*.pem\n.env\n");
    for file in ["version.sh", "node_modules/a/index.sh", ".env", "key.pem"] {
        project.write(file, "true\n");
    }
    project.commit("test.sh", "set -e; . ./version.sh; . ./node_modules/a/index.sh; . ./.env; . ./add.sh\n[ $(add 2 3) = 5 ]\n");
    project.worker_writes(&[("add.sh", FIXED)]);
    project
        .devdeck(&["run", "fix", "--prompt", "x", "--worktree"])
        .exits(0)
        .says("fails without the fix");
    let folder = project.show()["worktree"]["folder"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(!project.has(&format!("{folder}/key.pem")));
    assert_lacks(
        &project.devdeck(&["worktree", "apply"]).exits(0).stdout,
        "aved",
    );
}

#[test]
fn a_command_that_names_the_users_folder_tests_the_worktree() {
    let project = Project::new();
    project.write("add.sh", FIXED);
    let config = format!(
        "[commands]\ntest = 'cd {} && sh test.sh'\n",
        project.root.display()
    );
    project.commit(".devdeck/config.toml", &config);
    project.worker_writes(&[("add.sh", BROKEN)]);
    project.devdeck(&IN_WORKTREE).exits(1);
}

#[test]
fn each_package_of_a_repository_with_no_tests_at_its_root_is_tested() {
    let manifest = r#"{"scripts": {"test": "jest"}}"#;
    let project = Project::of_files([
        ("backend/pyproject.toml", "[tool.pytest.ini_options]\n"),
        ("backend/.venv/bin/pytest", ""),
        ("apps/web/package.json", manifest),
        ("apps/web/pnpm-lock.yaml", ""),
        ("examples/package.json", manifest),
    ]);
    project
        .devdeck(&["doctor"])
        .says("(cd backend && .venv/bin/pytest) || red=1; (cd apps/web && pnpm test)");
}

const CODE: &str = "def add(a, b):\n    return a - b\n";
const TEST: &str = "import unittest\nfrom calc import add\n\nclass Sums(unittest.TestCase):\n    def test_zero(self):\n        self.assertEqual(add(1, 0), 1)\n";
const NEW_TEST: &str = "    def test_adds(self):\n        self.assertEqual(add(2, 3), 5)\n";

/// A `src` layout, and the folder of packages of an environment at `venv`.
fn python_with_environment(venv: &str) -> (Project, String) {
    let config = format!("[commands]\ntest = '{venv}/bin/python -m unittest discover -s tests'\n");
    let project = Project::of_files([
        ("src/calc.py", CODE),
        ("tests/test_calc.py", TEST),
        (".gitignore", ".venv\n"),
        (".devdeck/config.toml", &config),
    ]);
    let packages = project.sh(&format!(
        "{} -m venv --without-pip {venv} && echo {venv}/lib/*/site-packages",
        installed("devflow/bin/python3")
    ));
    (project, packages.trim().to_owned())
}

fn fails_when_broken_and_passes_when_fixed(project: &Project) {
    project.worker_writes(&[("src/calc.py", &CODE.replace("a - b", "b - a"))]);
    project.devdeck(&IN_WORKTREE).exits(1).says("test_zero");
    project.worker_writes(&[
        ("src/calc.py", &CODE.replace('-', "+")),
        ("tests/test_calc.py", &format!("{TEST}{NEW_TEST}")),
    ]);
    project
        .devdeck(&["run", "fix", "--prompt", "x", "--worktree"])
        .exits(0);
    project.run("fix").exits(0);
}

#[test]
#[ignore = "needs Python"]
fn an_editable_install_leads_to_the_tree_under_test_wherever_its_environment_is() {
    for venv in [".venv", "$HOME/elsewhere"] {
        let (project, packages) = python_with_environment(venv);
        project.write(
            &format!("{packages}/calc.pth"),
            project.root.join("src").to_str().unwrap(),
        );
        fails_when_broken_and_passes_when_fixed(&project);
    }
}

#[test]
#[ignore = "needs Python"]
fn an_editable_install_that_cannot_be_redirected_is_no_pass() {
    let (mut project, packages) = python_with_environment("$HOME/elsewhere");
    project.write(
        &format!("{packages}/calc.pth"),
        project.root.join("src").to_str().unwrap(),
    );
    project.write("test.sh", "PYTHONPATH=tests python -m unittest test_calc\n");
    project.commit(".devdeck/config.toml", "[commands]\ntest = 'sh test.sh'\n");
    let path = format!(
        "{}:{}",
        project.aside("home/elsewhere/bin").display(),
        project.aside("bin").display()
    );
    project.set_env(&[("PATH", &path)]);
    project.worker_writes(&[("src/calc.py", &CODE.replace("a - b", "b - a"))]);
    project
        .devdeck(&IN_WORKTREE)
        .exits(4)
        .says("calc.pth, which is not this tree's code");

    let bare = "import subprocess, sys, unittest\n\nclass Sums(unittest.TestCase):\n    def test_zero(self):\n        subprocess.run([sys.executable, '-c', 'import calc; assert calc.add(1, 0) == 1'], env={}, check=True)\n";
    project.write("tests/test_calc.py", bare);
    project.commit("test.sh", "python -m unittest discover -s tests\n");
    project
        .devdeck(&IN_WORKTREE)
        .exits(4)
        .says("src, which is not this tree's code");
}

/// Installed and committed.
fn with_poetry(files: &[(&str, &str)], variables: &[(&str, &str)]) -> Project {
    let manifest = "[project]\nname = 'calc'\nversion = '1'\n[build-system]\nrequires = ['poetry-core']\nbuild-backend = 'poetry.core.masonry.api'\n";
    let mut project = Project::of_files([
        ("src/calc.py", CODE),
        ("tests/test_calc.py", TEST),
        ("pyproject.toml", manifest),
    ]);
    project.install_all(&[
        &installed("devflow/bin/poetry"),
        &installed("devflow/bin/python"),
    ]);
    project.set_env(&[("VIRTUALENV_NO_PERIODIC_UPDATE", "1")]);
    project.set_env(variables);
    for (path, content) in files {
        project.write(path, content);
    }
    project.sh("poetry install -q && git add -A && git commit -qm lock");
    project
}

/// Not yet installed.
fn with_uv() -> Project {
    let manifest = "[project]\nname = 'calc'\nversion = '1'\n[build-system]\nrequires = ['uv_build']\nbuild-backend = 'uv_build'\n";
    let mut project = Project::of_files([
        ("src/calc/__init__.py", "from .core import add\n"),
        ("src/calc/core.py", CODE),
        ("tests/test_calc.py", TEST),
        ("pyproject.toml", manifest),
    ]);
    project.install_all(&["uv", &installed("devflow/bin/python3")]);
    project.set_env(&[("UV_OFFLINE", "1")]);
    project
}

#[test]
#[ignore = "needs Python and Poetry"]
fn poetry_uses_the_environment_of_the_users_own_folder() {
    let project = with_poetry(&[], &[]);
    fails_when_broken_and_passes_when_fixed(&project);
}

#[test]
#[ignore = "needs Python and Poetry"]
fn installing_again_in_a_worktree_leaves_the_users_environment_whole() {
    let project = with_poetry(
        &[(".gitignore", ".venv\n__pycache__\n")],
        &[("POETRY_VIRTUALENVS_IN_PROJECT", "true")],
    );
    project.worker_does(&[
        json!({"unasked": "poetry install -q && echo '# installed' >> src/calc.py"}),
    ]);
    project.devdeck(&IN_WORKTREE).says("src/calc.py");
    project.sh("cd .venv && bin/python -c 'import calc'");
}

#[test]
#[ignore = "needs Python"]
fn a_project_that_lies_in_its_environment_is_tested_as_the_worktree_has_it() {
    let (mut project, packages) = python_with_environment("$HOME");
    let environment = project.aside("home").display().to_string();
    assert!(project.root.starts_with(&environment));
    project.write(
        &format!("{packages}/calc.pth"),
        project.root.join("src").to_str().unwrap(),
    );
    project.commit(
        ".devdeck/config.toml",
        "[commands]\ntest = 'python -m unittest discover -s tests'\n",
    );
    let path = format!("{environment}/bin:{}", project.aside("bin").display());
    project.set_env(&[("VIRTUAL_ENV", &environment), ("PATH", &path)]);
    fails_when_broken_and_passes_when_fixed(&project);
}

#[test]
#[ignore = "needs Python and uv"]
fn uv_runs_the_tree_under_test() {
    let project = with_uv();
    project.sh("uv sync -q && git add -A && git commit -qm lock");
    project.worker_writes(&[("src/calc/core.py", &CODE.replace("a - b", "b - a"))]);
    project
        .devdeck(&IN_WORKTREE)
        .exits(1)
        .says("uv run python -m unittest")
        .says("test_zero");
}

#[test]
#[ignore = "needs Python and uv"]
fn an_environment_outside_the_project_keeps_leading_to_the_users_files() {
    let mut project = with_uv();
    let environment = project.aside("environment").display().to_string();
    project.set_env(&[("UV_PROJECT_ENVIRONMENT", &environment)]);
    project.sh("uv sync -q && git add -A && git commit -qm lock");
    let import = &format!("{environment}/bin/python -Bc 'import calc; print(calc.__file__)'");
    let own = project.sh(import);
    project.worker_writes(&[
        ("src/calc/core.py", &CODE.replace('-', "+")),
        ("tests/test_calc.py", &format!("{TEST}{NEW_TEST}")),
    ]);
    for command in [
        &["run", "fix", "--prompt", "x", "--worktree"][..],
        &["worktree", "apply"],
        &["prove", "--fix"],
    ] {
        project.devdeck(command).exits(0);
        assert_eq!(project.sh(import), own, "{command:?}");
    }
}

#[test]
#[ignore = "needs Python"]
fn an_installed_copy_that_is_tested_in_place_of_the_tree_is_named_with_the_cure() {
    let (project, packages) = python_with_environment(".venv");
    project.write(&format!("{packages}/calc.py"), CODE);
    project.worker_writes(&[("src/calc.py", "raise SystemExit('broken')\n")]);
    project
        .run("quick")
        .exits(4)
        .says("site-packages/calc.py, which is not this tree's code")
        .says("pip install -e");
}

fn workspace(manager: &str, version: &str) -> Project {
    let app = json!({"name": "app", "scripts": {"test": "node --test"}, "dependencies": {"sums": version}}).to_string();
    let test = "const { test } = require('node:test');\nconst assert = require('node:assert');\nconst { add } = require('sums');\ntest('zero', () => assert.equal(add(1, 0), 1));\n";
    let mut project = Project::of_files([
        (".gitignore", "node_modules\n"),
        (
            "package.json",
            r#"{"name": "all", "workspaces": ["packages/*"]}"#,
        ),
        (
            "packages/sums/package.json",
            r#"{"name": "sums", "version": "1.0.0"}"#,
        ),
        ("packages/sums/index.js", "exports.add = (a, b) => a - b;\n"),
        ("packages/app/package.json", &app),
        ("packages/app/app.test.js", test),
    ]);
    if manager == "pnpm" {
        project.write("pnpm-workspace.yaml", "packages:\n  - packages/*\n");
    }
    project.install_all(&["node", "npm", "ln", &installed("node_modules/.bin/pnpm")]);
    project.set_env(&[
        ("npm_config_offline", "true"),
        ("npm_config_audit", "false"),
        ("pnpm_config_update_notifier", "false"),
    ]);
    project.sh(&format!(
        "{manager} install && git add -A && git commit -qm lock"
    ));
    let with_test = format!("{test}test('adds', () => assert.equal(add(2, 3), 5));\n");
    project.worker_writes(&[
        ("packages/sums/index.js", "exports.add = (a, b) => a + b;\n"),
        ("packages/app/app.test.js", &with_test),
    ]);
    project
}

#[test]
#[ignore = "needs Node 24 and pnpm"]
fn a_workspaces_package_is_imported_by_name_from_the_tree_under_test() {
    for project in [workspace("npm", "*"), workspace("pnpm", "workspace:*")] {
        project
            .devdeck(&["run", "fix", "--prompt", "x", "--worktree"])
            .exits(0);
        project
            .run("fix")
            .exits(0)
            .says("fails without the fix: packages/app/app.test.js::adds");
    }
}

#[test]
#[ignore = "needs Node 24 and pnpm"]
fn a_worktree_installs_what_is_locked_and_a_link_to_the_users_packages_is_no_pass() {
    let project = workspace("npm", "*");
    project.sh("mv node_modules ../kept");
    project.devdeck(&IN_WORKTREE).exits(0).says("✓ npm ci");
    project.sh("mv ../kept node_modules");
    let linking = format!(
        "[worktree]\nsetup = 'ln -s {}/node_modules .'\n",
        project.root.display()
    );
    project.commit(".devdeck/config.toml", &linking);
    project
        .devdeck(&IN_WORKTREE)
        .exits(4)
        .says("packages/sums, which is not this tree's code");
}

#[test]
#[ignore = "needs Python"]
fn bytecode_that_an_agent_left_is_not_tested_in_place_of_its_source() {
    let (project, packages) = python_with_environment(".venv");
    project.sh(&format!("echo $PWD/src > {packages}/calc.pth"));
    project.install_all(&["sed"]);
    // Two edits of the same size, with the same time.
    project.command_agent(
        "sed -i 's/a - b/a + b/' src/calc.py; .venv/bin/python -c 'import calc'
        touch -r src/calc.py ../was; sed -i 's/a + b/a * b/' src/calc.py; touch -r ../was src/calc.py",
    );
    project.run("quick").exits(1).says("test_zero");
}

#[test]
fn a_package_that_is_linked_from_beside_the_project_is_found_in_a_worktree() {
    let project = Project::new();
    project.commit(".gitignore", "node_modules\n");
    project.write("../lib/index.js", "beside\n");
    project.write("node_modules/own/index.js", "own\n");
    project.install_all(&["ln"]);
    project.sh("ln -s ../../lib node_modules/lib; ln -s ../node_modules/own node_modules/alias");
    project.workflow("one", "[[steps]]\nid = 'one'\nprompt = 'x'\n");
    project.command_agent("echo copy > node_modules/alias/index.js; cat node_modules/lib/index.js");
    project
        .devdeck(&["run", "one", "--prompt", "x", "--worktree"])
        .exits(0)
        .says("beside");
    assert_eq!(project.read("node_modules/own/index.js"), "own\n");
}

#[test]
fn a_config_in_a_subfolder_is_named_as_having_no_effect() {
    let project = Project::new();
    project.write("web/.devdeck/config.toml", "[commands]\ntest = 'false'\n");
    let mut validate = project.command(DEVDECK);
    validate
        .arg("validate")
        .current_dir(project.root.join("web"));
    Running::start(&mut validate)
        .finish()
        .says("web/.devdeck/config.toml is not read");
}

#[test]
fn a_worktree_gets_bundlers_gems_and_pdms_own_python_and_may_set_husky_up() {
    let project = Project::new();
    project.commit(".gitignore", "/vendor/bundle\n.venv\n.pdm-python\n");
    project.write("vendor/bundle/gems/sums.rb", "the gem\n");
    project.write(".venv/bin/python", "");
    project.write(
        ".pdm-python",
        format!("{}/.venv/bin/python", project.root.display()),
    );
    let script = "cat vendor/bundle/gems/sums.rb .pdm-python > seen
        mkdir -p .husky/_; echo '*' > .husky/_/.gitignore; echo true > .husky/_/husky.sh";
    project.worker_does(&[
        json!({"edit": ["add.sh", FIXED]}),
        json!({"unasked": script}),
    ]);
    project.devdeck(&IN_WORKTREE).exits(0);
    assert_lacks(
        &project.devdeck(&["worktree", "apply"]).exits(0).stdout,
        "aved",
    );
    let seen = project.read("seen");
    assert_has(&seen, "the gem");
    assert_has(&seen, "/worktrees/");
}

#[test]
fn a_build_folder_of_any_name_is_not_copied_and_a_run_that_needs_it_pauses_before_any_turn() {
    for mark in [
        "CMakeCache.txt",
        "meson-private/coredata.dat",
        "config.status",
    ] {
        let project = Project::new();
        project.commit(".gitignore", "debug\n");
        project.commit(
            ".devdeck/config.toml",
            "[commands]\ntest = 'cd debug && sh check'\n",
        );
        project.write(&format!("debug/{mark}"), "");
        project.write("debug/check", format!("cd {:?}; sh test.sh", project.root));
        project.commit("add.sh", FIXED);
        project.worker_writes(&[("add.sh", BROKEN)]);
        project
            .devdeck(&IN_WORKTREE)
            .exits(3)
            .says("`debug` is in your folder but not in");
        assert!(project.prompts("worker").is_empty());
    }
}

#[test]
fn a_package_of_the_projects_that_is_installed_as_a_copy_allows_no_pass_until_it_is_renewed() {
    let composer =
        json!({"packages": [{"name": "me/sum", "dist": {"type": "path", "url": "packages/sum"}}]});
    let npm = json!({"dependencies": {"sum": "file:./packages/sum"}});
    for (list, content, installed) in [
        (
            "vendor/composer/installed.json",
            composer,
            "vendor/me/sum/add.sh",
        ),
        ("package.json", npm, "node_modules/sum/add.sh"),
    ] {
        let project = Project::new();
        project.commit(".gitignore", "vendor\nnode_modules\n");
        project.commit(".devdeck/config.toml", "[commands]\ntest = 'true'\n");
        project.commit("packages/sum/add.sh", BROKEN);
        project.write(list, content.to_string());
        project.write(installed, BROKEN);
        project.worker_writes(&[("packages/sum/add.sh", FIXED)]);
        project
            .run("quick")
            .exits(4)
            .says(&format!("{installed} is an installed copy"));
        project.write(installed, FIXED);
        project.devdeck(&["resume"]).exits(0);
    }
}

#[test]
fn a_shared_environment_that_a_check_or_an_agent_installs_into_imports_the_users_tree_again() {
    let project = Project::new();
    let users = "../.virtualenvs/app/lib/python3.12/site-packages/_app.pth";
    let of_copy = "../.virtualenvs/other/lib/python3.12/site-packages/_app.pth";
    let here = format!("{}/src\n", project.root.display());
    project.write(users, &here);
    let installs = format!("echo $PWD/src > $HOME/app/{users}");
    let makes = format!(
        "mkdir -p $HOME/.virtualenvs/other/lib/python3.12/site-packages; echo $PWD/src > $HOME/app/{of_copy}"
    );
    project.commit("test.sh", &installs);
    project.command_agent(&format!("echo more > made; {installs}; {makes}"));
    project.devdeck(&IN_WORKTREE).exits(0);
    assert_eq!(project.read(users), here);
    assert_has(&project.read(of_copy), "worktrees");
}

#[test]
fn a_worktree_shares_neither_an_editable_finder_nor_cargos_build_folder_with_the_user() {
    let project = Project::new();
    let finder = ".venv/lib/python3.12/site-packages/_app_editable_loader.py";
    project.commit(".gitignore", ".venv\n");
    project.write(finder, format!("'{}/build'\n", project.root.display()));
    project.write("../.cargo/config.toml", "[build]\nbuild-dir = '/shared'\n");
    project.commit(
        "test.sh",
        &format!("cat {finder} > $HOME/finder; echo $CARGO_BUILD_BUILD_DIR > $HOME/built"),
    );
    project.worker_writes(&[("add.sh", FIXED)]);
    project.devdeck(&IN_WORKTREE).exits(0);
    assert_has(&project.read("../finder"), "worktrees");
    assert_has(&project.read("../built"), "scratch");
}

#[test]
fn a_build_folder_is_not_copied_through_a_link_or_with_the_folder_around_it() {
    for (folder, makes) in [
        ("debug", "mkdir ../fast; ln -s ../fast debug"),
        ("out/debug", "mkdir -p out/debug; touch out/notes"),
        ("kept", "mkdir kept; touch kept/.gitkeep; git add -f kept"),
    ] {
        let project = Project::new();
        project.install_all(&["ln"]);
        project.sh(makes);
        project.commit(".gitignore", "debug\nout\nkept/*\n");
        project.commit(
            ".devdeck/config.toml",
            &format!("[commands]\ntest = 'cd {folder} && sh check'\n"),
        );
        project.sh(&format!("touch {folder}/CMakeCache.txt {folder}/check"));
        project
            .devdeck(&IN_WORKTREE)
            .exits(3)
            .says("is in your folder but not in");
    }
}

#[test]
fn yarns_map_of_packages_leads_to_its_cache_from_a_worktree_and_is_not_saved() {
    let project = Project::new();
    project.commit(".gitignore", ".pnp.cjs\n");
    project.write("../cache/a/index.sh", "true\n");
    project.write(".pnp.cjs", "\"packageLocation\": \"../cache/a/\"\n");
    let loads = "IFS='\"' read -r _ _ _ place _ < .pnp.cjs; . ${place}index.sh\n";
    project.commit("test.sh", &format!("{loads}{}", project.read("test.sh")));
    project.worker_writes(&[("add.sh", FIXED)]);
    project.devdeck(&IN_WORKTREE).exits(0);
    let applied = project.devdeck(&["worktree", "apply"]).exits(0);
    assert_lacks(&applied.stdout, ".pnp.cjs");
}

#[test]
#[ignore = "needs Node 24, Mocha and Turborepo"]
fn a_failing_check_leaves_no_success_in_turborepos_cache() {
    let manifest = json!({
        "name": "root",
        "packageManager": "npm@10.0.0",
        "workspaces": ["lib"],
        "scripts": {"test": "turbo run test"},
    });
    let mut project = Project::of_files([
        ("package.json", &*manifest.to_string()),
        ("turbo.json", r#"{"tasks": {"test": {}}}"#),
        (".gitignore", ".turbo\n"),
        (
            "lib/package.json",
            r#"{"name": "lib", "scripts": {"test": "mocha"}}"#,
        ),
        ("lib/one.js", "module.exports = 1;\n"),
        (
            "lib/test/one.js",
            "it('is one', () => require('assert').equal(require('../one'), 1));\n",
        ),
    ]);
    project.install_all(&["node", "npm"]);
    for program in ["mocha", "turbo"] {
        project.install_all(&[&installed(&format!("node_modules/.bin/{program}"))]);
    }
    project.set_env(&[
        ("npm_config_update_notifier", "false"),
        ("TURBO_TELEMETRY_DISABLED", "1"),
        ("TURBO_NO_UPDATE_NOTIFIER", "1"),
    ]);
    project.write("lib/one.js", "module.exports = 2;\n");
    project.devdeck(&["prove"]).exits(1).says("is one");
    let own = project.sh("npm test > ../own 2>&1 && echo passed || cat ../own");
    assert_has(&own, "1 failing");
}
