//! The guard reads the scripts that a project defines, and asks before a file's only copy is replaced.

use crate::builtin_apis::builtin;
use crate::guard::{ONE_STEP, answer, bash, check};
use crate::support::*;
use serde_json::json;

/// `commands` has a decision and a command on each line.
#[track_caller]
pub fn assert_decisions(project: &Project, commands: &str) {
    let mut wrong = Vec::new();
    for line in commands.trim().lines() {
        let (wanted, command) = line.trim().split_once(' ').unwrap();
        let answer = answer(project, &[], command.trim());
        if answer["decision"] != wanted {
            wrong.push(format!("{line}: {answer}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Checks the files as they are, and again with a byte order mark and CRLF.
#[track_caller]
pub fn assert_with_files(files: &[(&str, &str)], commands: &str) {
    let project = Project::new();
    for (path, text) in files {
        project.write(path, text);
    }
    assert_decisions(&project, commands);
    for (path, text) in files {
        project.write(path, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }
    assert_decisions(&project, commands);
}

#[test]
fn where_nothing_can_be_read_a_name_decides() {
    assert_decisions(
        &Project::new(),
        "ask   npm run db:clean
         ask   make clean-db
         ask   mvn flyway:clean
         ask   ./gradlew flywayClean
         ask   bin/rails db:reset
         ask   rake test db:drop
         ask   php artisan migrate:fresh
         ask   python manage.py flush
         ask   tox -e release
         ask   cargo run -- db reset
         ask   cmake --build build --target install
         ask   docker compose down -v
         allow pnpm test:unit
         allow bin/rails test
         allow composer test
         allow mise run check
         allow ./mvnw clean install
         allow ./gradlew :app:spotlessCheck test --tests Sum
         allow php vendor/bin/phpunit --filter Sum
         allow uv run tox -e py312,lint
         allow cargo xtask lint",
    );
}

#[test]
fn a_package_script_is_judged_by_its_body_its_hooks_and_what_it_calls() {
    let manifest = r#"{"scripts": {
        "test:unit": "cross-env MODE=unit vitest run", "ok": "run-s test:* && npm run ok",
        "db:clean": "prisma migrate reset", "lint": "eslint . && npm run db:clean",
        "build": "tsc", "prebuild": "git clean -fdx", "polish": "frobnicate",
        "fmt": "prettier --write", "both": "concurrently 'tsc' npm:lint",
        "db:reset": "node scripts/build.js", "postinstall": "dropdb app"}}"#;
    assert_with_files(
        &[("package.json", manifest)],
        "allow pnpm test:unit
         allow yarn ok
         allow cd src && bun run ok
         allow npm run fmt -- src
         allow pnpm vitest run
         allow pnpm run '/^test:.*/'
         ask   pnpm run '/^db:.*/'
         allow pnpm run '/^(test:.+|fmt)$/'
         ask   pnpm run '/^(test:.+|lint)$/'
         ask   pnpm run '/^(test:)?lint/'
         allow npm ci --ignore-scripts
         ask   npm ci
         ask   npm run fmt -- ../other
         ask   npm run ok --script-shell=./x
         ask   npm run db:clean
         ask   npm run db:reset
         ask   npm run lint
         ask   npm run build
         ask   npm run polish
         ask   npm run both
         allow npm run test:absent
         ask   npm run absent
         ask   echo {} > package.json && npm run ok",
    );
}

#[test]
fn a_workspace_command_reads_every_package_that_it_reaches() {
    assert_with_files(
        &[
            ("package.json", "{}"),
            ("pnpm-workspace.yaml", "packages:\n  - apps/*\n"),
            (
                "turbo.json",
                r#"{"tasks": {"lint": {"dependsOn": ["test"]}}}"#,
            ),
            (
                "apps/web/package.json",
                r#"{"name": "web", "scripts": {"test": "jest", "build": "tsc"}}"#,
            ),
            (
                "apps/api/package.json",
                r#"{"name": "api", "scripts": {"test": "dropdb app", "lint": "eslint ."}}"#,
            ),
        ],
        "allow pnpm --filter web test
         allow pnpm -C apps/web test
         allow npm test -w web
         allow pnpm -r lint
         allow turbo run build
         ask   turbo run lint
         ask   pnpm -r test
         ask   npm test -w api
         ask   yarn workspace api test
         ask   pnpm --filter '...[main]' test",
    );
}

#[test]
fn make_is_read_with_its_variables_prerequisites_includes_and_both_sides_of_a_condition() {
    let makefile = "include more.mk\nGO ?= go\nOUT = dist\nARGS =\nVERSION := $(shell git describe)\n\
        ifdef CI\nSTEP = dropdb app\nelse\nSTEP = true\nendif\n\
        unit: app\n\t@$(GO) test $(ARGS) \\\n\t  $$(go list ./...)\n\
        app: main.o\n\t$(GO) build -ldflags \"-X v=$(VERSION)\" -o $@\n\
        %.o: %.c\n\t$(CC) -c $<\n\
        tidy:\n\trm -rf $(OUT)\n\
        test: unit clean-db\n\
        lint:\n\t$(MAKE) clean-db\n\
        check:\n\t$(STEP)\n\
        build: ; $(call wipe,data)\n\
        docs:\n\techo $(shell git push)\n\
        circle: circle\n\t$(MAKE) circle\n";
    let more = ".DEFAULT_GOAL := unit\nwipe = rm -rf $(1)\nclean-db:\n\tdocker volume rm app\n";
    assert_with_files(
        &[("Makefile", makefile), ("more.mk", more)],
        "allow make
         allow make -j4 unit tidy ARGS=-v
         allow make circle
         ask   make unit 'ARGS=; git push'
         ask   make tidy OUT=uploads
         ask   make unit SHELL=./x
         ask   make clean-db
         ask   make test
         ask   make lint
         ask   make check
         ask   make build
         ask   make docs
         allow make verify
         ask   make absent",
    );
}

#[test]
fn the_other_runners_are_read_too() {
    assert_with_files(
        &[
            (
                "justfile",
                "tool := 'cargo'\nalias u := unit\nunit *args:\n  @{{tool}} test {{args}}\n\
                 test: unit (gone 'data')\ngone what:\n  rm -r {{what}}\n\
                 docs:\n  #!/usr/bin/env python3\n  db.drop_all()\n",
            ),
            (
                "Taskfile.yml",
                "vars: {GO: go}\ntasks:\n  unit: '{{.GO}} test {{.CLI_ARGS}}'\n  gone: [dropdb app]\n  \
                 test: {deps: [unit], cmds: [{task: gone}]}\n  \
                 lint: '{{if .CI}}ls{{else}}dropdb app{{end}}'\n",
            ),
            (
                "composer.json",
                r#"{"scripts": {"test": ["@unit"], "unit": "phpunit", "lint": "@php artisan db:wipe"}}"#,
            ),
            (
                "mise.toml",
                "[tasks]\n'ok:a' = 'cargo test'\ncheck.depends = ['ok:*']\ntest.depends = ['gone']\n",
            ),
            ("mise-tasks/gone", "#!/bin/sh\ndropdb app\n"),
            (
                "deno.json",
                r#"{"tasks": {"ok": "deno lint", "gone": "rm -r data", "test": {"dependencies": ["gone"]}}}"#,
            ),
            (
                "pyproject.toml",
                "[tool.poe.tasks]\nok = 'pytest'\ntest = ['ok', {shell = 'dropdb app'}]\n\
                 [tool.pdm.scripts]\nok = 'pytest'\ntest = 'pytest'\npre_test = 'dropdb app'\n",
            ),
            (
                "mix.exs",
                "  defp aliases do\n    [\n      ok: [\"credo\", \"format\"],\n      \
                 compile: [\"format\", \"compile\"],\n      test: [\"ecto.drop\", \"test\"],\n      \
                 docs: [\"ecto.drop\"]\n    ]\n  end\n",
            ),
        ],
        "allow just
         allow just u --quiet
         ask   just unit '; git push'
         ask   just test
         ask   just docs
         allow task unit -- -v
         ask   task test
         ask   task lint
         allow composer test
         ask   composer lint
         allow mise run check
         ask   mise run test
         allow deno task ok
         ask   deno task test
         allow uv run poe ok
         ask   poe test
         allow pdm run ok
         ask   pdm run test
         allow mix ok
         allow mix compile
         allow mix dialyzer
         allow mix test
         ask   MIX_ENV=dev mix test
         ask   mix docs",
    );
}

#[test]
fn a_shell_script_is_read_with_its_variables_functions_and_arguments() {
    assert_with_files(
        &[
            (
                "scripts/go",
                "#!/bin/bash\nset -euo pipefail\ncd \"$(dirname \"$0\")/..\"\nPREFIX=\n\
                 if [ -d \"$VENV\" ]; then PREFIX=venv/bin/; fi\n\
                 say() { echo \"$1\"; \"$@\"; }\nsay ${PREFIX}pytest \"$@\"\n",
            ),
            (
                "scripts/test.sh",
                "WHAT=dist\ncase $1 in all) WHAT=data;; esac\nrm -rf $WHAT\n",
            ),
            ("scripts/lint.sh", ". scripts/shared.sh\nprepare\n"),
            ("scripts/shared.sh", "prepare() { git reset --hard; }\n"),
            ("scripts/check.sh", "[[ -n $(git push) ]]\n"),
            ("scripts/build.sh", "while read f; do rm \"$f\"; done\n"),
            ("scripts/fmt.sh", "trap 'dropdb app' EXIT\n"),
            ("scripts/docs.sh", "echo ${X:-$(git push)}\n"),
        ],
        "allow scripts/go -x
         allow chmod +x scripts/go && bash scripts/go
         ask   scripts/go --basetemp=src
         allow scripts/test.sh
         ask   scripts/test.sh all
         ask   sh scripts/lint.sh
         ask   scripts/check.sh
         ask   scripts/build.sh
         ask   scripts/fmt.sh
         ask   scripts/docs.sh
         ask   echo ls > spec.sh; sh spec.sh",
    );
}

#[test]
fn a_script_may_clear_build_output_but_not_work_that_lies_in_it() {
    let project = Project::new();
    project.write(".gitignore", "dist\ndata\n");
    project.write("dist/app.js", "built");
    project.write("data/orders.sqlite", "orders");
    project.write(
        "Makefile",
        "a:\n\trm -rf dist\nb:\n\trm -rf data\nc:\n\trm -rf lib\nd:\n\trimraf 'l*/*'\n",
    );
    assert_decisions(&project, "allow make a\nask make b\nallow make c");
    project.write("lib/new.rb", "work");
    assert_decisions(
        &project,
        "ask make c\nask make d\nask mv add.sh dist && make a",
    );
}

#[test]
fn a_configured_command_may_be_opaque_but_not_destructive() {
    let project = Project::new();
    project.write("test.sh", "$(cat command)\n");
    assert_decisions(&project, "allow sh test.sh\nask bash test.sh");
    project.write("test.sh", "frobnicate\ngit clean -fdx\n");
    assert_decisions(&project, "ask sh test.sh");
}

#[test]
fn a_definition_that_is_broken_endless_or_outside_is_asked_about() {
    let project = Project::new();
    project.write("package.json", "{\"scripts\": ");
    project.write("Makefile", "A = $(A) $(A)\ntest:\n\techo $(A)\n");
    project.write("justfile", "test n='x':\n  just test {{n}}{{n}}\n");
    project.write("../tasks.yml", "tasks: {test: ls}");
    std::os::unix::fs::symlink("../tasks.yml", project.root.join("Taskfile.yml")).unwrap();
    project.write("mise.toml", "#".repeat(600_000) + "\n[tasks]\ntest = 'ls'");
    assert_decisions(
        &project,
        "ask npm test\nask make test\nask just test\nask task test\nask mise run test",
    );
}

#[test]
fn a_script_that_the_agent_has_just_edited_is_read_as_it_is_now() {
    let write = json!(["write", {"path": "lint.sh", "content": "rm notes\n"}]);
    let edit = json!({"calls": [["read", {"path": "lint.sh"}], write]});
    let (project, server) = builtin(&[json!({"replies": [
        bash("echo 'echo fine' > lint.sh"), bash("sh lint.sh"), edit, bash("sh lint.sh")
    ]})]);
    project.write(".gitignore", "notes\n");
    project.write("notes", "the only copy");
    project.workflow("w", ONE_STEP);
    project.run("w").exits(0);
    assert!(project.has("notes"));
    assert_has(
        &server.requests().last().unwrap().to_string(),
        "`sh lint.sh → rm notes` can destroy work",
    );
}

#[test]
fn replacing_the_only_copy_of_something_is_asked_about() {
    let project = Project::new();
    for file in ["src/f", "clean", "other/f", "staged"] {
        project.write(file, "committed\n");
    }
    project.write(".gitignore", "dist\n*.db\n");
    project.sh("git add -A && git commit -qm more && echo more >> staged && git add staged");
    for file in ["src/f", "notes", "dev.db", "dist/app.js", "test.log"] {
        project.write(file, "the only copy\n");
    }
    assert_decisions(
        &project,
        "ask   git show HEAD:src/f > src/f
         ask   cd src && echo x >| f
         ask   ls &> notes
         ask   ls | tee notes
         ask   cp clean src/f
         ask   cp other/f src
         ask   cp -t src other/f
         ask   cp -r other/. src
         ask   cp -t \"$TO\" clean
         ask   mv clean notes
         ask   cp clean dev.db
         ask   sort -o notes clean
         ask   uniq clean notes
         ask   git diff --output=notes
         ask   truncate -s 0 notes
         allow echo x >> src/f
         allow ls | tee -a notes
         allow cp -n clean notes
         allow cp clean src
         allow mv notes src
         allow sed -i s/a/b/ src/f
         allow echo x > clean
         allow echo x > staged
         allow echo x > new
         allow cp clean dist/app.js
         allow cargo test > test.log",
    );
    let options = ["--autonomy", "auto-all"];
    assert_eq!(check(&project, &options, "ls > notes"), "allow");
}

#[test]
fn an_agent_rewrites_its_own_file_but_not_the_users_line() {
    let (project, server) = builtin(&[json!({"replies": [
        bash("echo 1 > mine"), bash("echo 2 > mine"), bash("git show HEAD:add.sh > add.sh")
    ]})]);
    let edited = format!("{BROKEN}# the user's line\n");
    project.write("add.sh", &edited);
    project.workflow("w", ONE_STEP);
    project.run("w").exits(0);
    assert_eq!(project.read("mine"), "2\n");
    assert_eq!(project.read("add.sh"), edited);
    assert_has(
        &server.requests().last().unwrap().to_string(),
        "holds work that is not committed",
    );
}
