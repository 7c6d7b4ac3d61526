//! The guard follows aliases, monorepo tools and containers, and what scripts work out as they run.

use crate::guard_scripts::{assert_decisions, assert_with_files};
use crate::support::*;

#[test]
fn a_cargo_alias_is_judged_by_what_it_stands_for() {
    let config = "[alias]\nnits = 'clippy -- -D warnings'\nlint = ['publish']\nt = 'publish'\n\
        test = 'publish'\nxtask = 'run -p xtask --'\nagain = 'again'\n";
    assert_with_files(
        &[(".cargo/config.toml", config)],
        "allow cargo nits
         allow cd src && cargo +beta nits
         allow cargo test
         allow cargo xtask tidy
         ask   cargo xtask ship
         ask   cargo xtask test reset-db
         ask   cargo lint
         ask   cargo t
         ask   cargo again",
    );
}

#[test]
fn nx_and_lerna_are_read_with_what_their_targets_depend_on() {
    assert_with_files(
        &[
            (
                "package.json",
                r#"{"scripts": {"ok": "tsc", "gone": "dropdb app"}}"#,
            ),
            ("lerna.json", "{}"),
            (
                "nx.json",
                r#"{/* all */ "targetDefaults": {"e2e": {"dependsOn": ["^prepare"]},}}"#,
            ),
            (
                "packages/web/package.json",
                r#"{"name": "web", "scripts": {"test": "jest", "e2e": "jest", "lint": "eslint ."}}"#,
            ),
            (
                "apps/api/project.json",
                r#"{"name": "api", "targets": {
                    "prepare": {"command": "dropdb app"},
                    "test": {"executor": "nx:run-commands", "options": {"commands": ["rm -r data"]}},
                    "build": {"executor": "@nx/js:tsc", "configurations": {"fast": {}}},
                    "check": {"executor": "cloud:deploy"}, "ship": {"executor": "a:b"}}}"#,
            ),
        ],
        "allow nx test web
         allow pnpm nx run api:build:fast
         allow npx nx run-many -t lint build
         allow nx affected -t test --exclude api
         allow lerna run test --scope web
         allow yarn workspaces foreach -A run lint
         allow node --run ok
         ask   node --run gone
         ask   nx run-many -t test
         ask   nx e2e web
         ask   nx check api
         ask   nx ship api
         ask   nx release
         ask   lerna exec -- rm -rf lib
         ask   lerna publish",
    );
}

#[test]
fn a_container_may_test_if_it_sees_only_the_project() {
    let services = "x-wide: &wide {volumes: ['/srv:/srv']}\nservices:\n  \
        db: {image: postgres, volumes: ['rows:/var/lib/postgresql']}\n  \
        web: {build: ., volumes: ['.:/app'], depends_on: [db]}\n  \
        wide: {<<: *wide}\n  near: {depends_on: [wide]}\n  root: {privileged: true}\n  \
        job: {command: rails db:reset}\n  after: {depends_on: [job]}\n  \
        odd: {entrypoint: dropdb}\n";
    assert_with_files(
        &[
            ("compose.yaml", services),
            ("Makefile", "unit:\n\tpytest\ntest:\n\tdropdb app\n"),
        ],
        "allow docker compose run --rm web bundle exec rspec
         allow docker-compose exec -e RAILS_ENV=test web make unit
         allow docker compose -f compose.yaml build
         ask   docker compose run web make test
         ask   docker compose run web rails db:drop
         ask   docker compose run -e DATABASE_URL=x web pytest
         ask   docker compose exec db sh -c 'echo > rows'
         ask   docker compose exec db rm -rf dist
         ask   docker compose run web
         ask   docker compose run wide pytest
         ask   docker compose run near pytest
         ask   docker compose run root pytest
         ask   docker compose run after pytest
         ask   docker compose run odd pytest
         allow docker compose run absent pytest
         ask   docker compose -f compose.yaml down -v",
    );
}

#[test]
fn an_everyday_name_speaks_for_a_program_that_shows_no_harm() {
    let manifest = r#"{"scripts": {
        "build:icons": "node tools/icons.js --production", "icons": "node tools/icons.js",
        "lint:pages": "node tools/pages.js", "test:kit": "kit test && css-lint src",
        "check": "dbt build", "e2e": "serve-and-test 'dropdb app'",
        "docs": "wireit", "types": "wireit", "gone": "dropdb app"},
        "wireit": {"docs": {"command": "typedoc"}, "types": {"dependencies": ["gone"]}}}"#;
    assert_with_files(
        &[
            ("package.json", manifest),
            ("tools/icons.js", "draw();\n"),
            ("tools/pages.js", "spawn('git', ['push']);\n"),
        ],
        "allow npm run build:icons
         allow yarn test:kit tests/reset.test.js
         allow npm run docs
         ask   npm run types
         ask   npm run build:icons -- --deploy
         ask   npm run icons
         ask   npm run lint:pages
         ask   npm run check
         ask   npm run e2e
         allow kit test
         allow kit build",
    );
}

#[test]
fn a_script_may_clear_scratch_folders_and_caches_but_not_data_in_them() {
    let project = Project::new();
    project.write(".gitignore", "tmp\n");
    project.write("tmp/page.html", "made by a test");
    project.write(
        "Makefile",
        "a:\n\trm -rf tmp\n\
         b:\n\tfind . -name '*.pyc' -o -name __pycache__ -exec rm -rf {} +\n\
         c:\n\tfind . -name '*.pyc' -o -type f -delete\n\
         g:\n\trimraf 'packages/*/lib'\n\
         d:\n\tpytest > result.json; rm result.json\n\
         e:\n\tnode -e \"fs.rmSync('dist', {recursive: true})\"\n\
         f:\n\tnode -e \"fs.rmSync('add.sh')\"\n",
    );
    assert_decisions(
        &project,
        "allow make a b d e g\nask make c\nask make f\nask rm -rf tmp",
    );
    project.write("tmp/dev/orders.sqlite3", "orders");
    project.write("packages/core/lib/new.js", "work");
    assert_decisions(&project, "ask make a\nask make g");
}

#[test]
fn a_makefile_may_work_out_its_programs_folders_and_rules() {
    let makefile = "include $(wildcard mk/*.mk)\n\
        HERE := $(dir $(abspath $(firstword $(MAKEFILE_LIST))))\n\
        PY := $(shell command -v python3 || echo python)\n\
        ODD := $(shell which pytest || echo dropdb)\n\
        define rule\n$(1):\n\t$(2)\nendef\n\
        $(eval $(call rule,unit,$(PY) -m pytest))\n$(eval $(call rule,test,dropdb app))\n\
        check:\n\t$(ODD) app\n\
        vet:\n\tfor d in $$(go list -m); do (cd $$d && go vet); done\n\
        build:\n\tcd $$WHERE && rm -rf dist\n\
        docs:\n\tcd $$WHERE && make unit\n\
        lint:\n\tGOBIN=$(HERE)bin go install example.com/lint@v1\n\
        app: $(wildcard *.go) $(shell find . -name '*.c')\n\tcc -v > dist/cc-$$V.txt\n\
        note:\n\tcc -v > src/cc-$$V.txt\n\
        old: $(wildcard *.tar)\n\
        site.tar:\n\tgit push\n\
        fmt:\n\tgo install example.com/fmt@v1\n";
    assert_with_files(
        &[
            ("Makefile", makefile),
            ("mk/a.mk", "each:\n\t$(foreach p,a b,go test ./$(p);)\n"),
        ],
        "allow make unit vet lint each app
         ask   make note
         ask   make old
         allow make unit FLAVOUR=small
         ask   make unit FORCE=1
         ask   make unit PY=rm
         ask   make test
         ask   make check
         ask   make build
         allow make docs
         allow make fmt",
    );
}

#[test]
fn included_tasks_and_those_of_python_environments_are_read() {
    assert_with_files(
        &[
            ("justfile", "import 'more.just'\nset positional-arguments\n"),
            (
                "more.just",
                "py := env('PY', 'pytest')\nunit *args:\n  {{py}} \"$@\"\n",
            ),
            (
                "Taskfile.yml",
                "includes: {go: go.yml}\ntasks: {gone: ls}\n",
            ),
            (
                "go.yml",
                "tasks:\n  unit: '{{.GO | default \"go\"}} test'\n  gone: dropdb app\n  test: [{task: gone}]\n",
            ),
            (
                "pyproject.toml",
                "[tool.hatch.envs.default.scripts]\nok = 'pytest {args:tests}'\ngone = 'dropdb app'\n\
                 test = ['ok', 'gone']\n\
                 [tool.rye.scripts]\ntest = {chain = ['ruff check', 'dropdb app']}\n\
                 [tool.pixi.tasks]\nok = 'pytest'\ngone = 'dropdb app'\ntest = {depends-on = ['gone']}\n",
            ),
        ],
        "allow just unit -x
         ask   just unit --basetemp=src
         ask   PY=1 just unit
         allow task go:unit
         ask   task go:test
         allow hatch run ok
         allow hatch run types:mypy src
         ask   hatch run test
         ask   hatch run env DATABASE_URL=x pytest
         allow rye run mypy
         ask   rye run test
         allow pixi run -e dev ok
         ask   pixi run test
         ask   pixi run rm -rf lib",
    );
}
