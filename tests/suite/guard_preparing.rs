//! What tests and builds do before and after their work, each beside its harmful twin. Nothing here is run.

use crate::guard_everyday::{assert_scripts, project_with_services};
use crate::guard_scripts::{assert_decisions, assert_with_files};
use crate::support::Project;

#[test]
fn everyday_work_may_give_git_plain_settings_and_install_with_npm() {
    assert_scripts(
        &project_with_services(),
        "allow git -c log.showSignature=false describe --tags
         ask   git -c log.showSignature=false reset --hard
         ask   git -c alias.x=clean x -fdx
         allow npm install swagger-merger -g && npm link",
    );
}

#[test]
fn a_recipe_or_a_task_that_is_not_defined_is_judged_by_its_name() {
    assert_with_files(
        &[
            ("justfile", "build:\n  cargo build\n"),
            ("Taskfile.yml", "tasks: {build: go build}\n"),
        ],
        "allow just test-unit
         ask   just db-reset
         allow task lint
         ask   task deploy",
    );
}

#[test]
fn tox_is_followed_into_the_section_that_it_refers_to() {
    let tox = "[base]\ncommands = pytest\n[anew]\ncommands = dropdb app\n\
        [circle]\ncommands = {[circle]commands}\n  dropdb app\n\
        [testenv:cython]\ncommands = {[base]commands}\n\
        [testenv:lint]\ncommands = {[anew]commands}\n\
        [testenv:other]\ncommands = {[circle]commands}\n";
    assert_with_files(
        &[("tox.ini", tox)],
        "allow tox -e cython
         ask   tox -e lint
         ask   tox -e other",
    );
}

#[test]
fn a_helper_that_removes_its_argument_is_judged_by_that_argument() {
    let scripts =
        r#"{"scripts": {"build": "node helper.js dist", "test": "node helper.js uploads"}}"#;
    assert_with_files(
        &[
            ("package.json", scripts),
            (
                "helper.js",
                "fs.rmSync(process.argv[2], {recursive: true})\n",
            ),
            ("uploads/a.png", "the only copy"),
        ],
        "allow npm run build
         ask   npm test",
    );
}

#[test]
fn a_clean_task_may_remove_a_generated_file_that_git_ignores() {
    assert_with_files(
        &[
            (".gitignore", "server.js\n"),
            ("Makefile", "clean:\n\trm -f server.js\n"),
            ("server.js", "built"),
            ("own/Makefile", "clean:\n\trm -f draft.js\n"),
            ("own/draft.js", "the only copy"),
        ],
        "allow make clean
         ask   make -C own clean",
    );
}

#[test]
fn in_a_script_that_is_read_line_by_line_a_function_counts_by_its_lines() {
    let script = |body: &str, call: &str| {
        format!("echo ${{a[@]:1:}} ${{!b@}} ${{\nutil::cleanup() {{\n  {body}\n}}\n{call}\n")
    };
    assert_with_files(
        &[
            ("a/test.sh", &script("echo done", "util::cleanup")),
            ("b/test.sh", &script("dropdb app", "util::cleanup")),
            ("c/test.sh", &script("\"$@\"", "util::cleanup dropdb app")),
        ],
        "allow bash a/test.sh
         ask   bash b/test.sh
         ask   bash c/test.sh",
    );
}

#[test]
fn a_snapshot_release_and_an_image_are_builds_unless_they_are_pushed() {
    assert_scripts(
        &project_with_services(),
        "allow goreleaser release --snapshot --clean
         ask   goreleaser release --clean
         allow ENGINE=$(which podman || which docker); $ENGINE buildx build -t app .
         ask   ENGINE=$(which podman || which docker); $ENGINE buildx build -t app --push .",
    );
}

#[test]
fn the_long_form_of_hatch_run_is_read_too() {
    let hatch = "[envs.test.scripts]\nall = 'pytest'\nanew = 'dropdb app'\n";
    assert_with_files(
        &[("hatch.toml", hatch)],
        "allow hatch env run --env test all
         allow hatch -v run test:all
         ask   hatch env run --env test anew",
    );
}

#[test]
fn making_new_keys_is_no_everyday_work() {
    let makefile = "generate-local-keys generate-api:\n\t./bin/admin create --dir out\n";
    assert_with_files(
        &[("Makefile", makefile)],
        "allow make generate-api
         ask   make generate-local-keys",
    );
}

#[test]
fn words_that_only_look_like_harm_do_not_ask() {
    assert_with_files(
        &[("package.json", r#"{"scripts": {"anew": "git clean -fdx"}}"#)],
        "allow node -p \"require('./package.json').version\"
         allow dotnet publish -c Release -p:PublishAot=true
         ask   dotnet publish -c Release -p:PublishProfile=Server
         ask   vite build --deploy-when-ready
         allow dotnet test --treenode-filter '/*/*/*/*[Category!=Slow]'",
    );
}

#[test]
fn everyday_work_may_pack_pin_a_tool_and_use_podman() {
    assert_scripts(
        &project_with_services(),
        r#"allow mv $(npm pack --silent) app.tgz
           ask   mv $(npm pack --silent) notes/a.md
           ask   mv $(ls -d uploads) dist/a && rm -rf dist
           allow mv "$(echo bin/mockgen)" bin/mockgen-v1.2.0; bin/mockgen-v1.2.0 ./...
           allow . /etc/os-release; podman pull -q "alpine:$VERSION_ID"
           ask   podman system prune -af
           allow python setup.py build_rust --inplace --release
           allow python manage.py check --deploy
           allow ./configure --prefix=/usr"#,
    );
}

#[test]
fn a_script_recipe_a_constant_and_a_running_service_are_understood() {
    let justfile = "set script-interpreter := ['python3']\n[script]\ncheck:\n  print(1)\n\
        [script]\nlint:\n  db.drop_all()\n[script('bash')]\nfmt:\n  rm -r uploads\n";
    let build = |start: &str| format!("{start}\nexecSync(`rm -rf ${{OUT}}`)\n");
    assert_with_files(
        &[
            ("justfile", justfile),
            ("build-a.js", &build("const OUT = 'dist';")),
            ("build-b.js", &build("const OUT = 'uploads';")),
            ("build-c.js", &build("let OUT = 'dist'; OUT = where();")),
            ("uploads/a.png", "the only copy"),
            (
                "compose.yaml",
                "services:\n  web: {image: a, volumes: ['/etc/a:/etc/a']}\n",
            ),
            (
                "GNUmakefile",
                "#\n_gl-Makefile := $(wildcard [M]akefile)\ninclude Makefile\n",
            ),
        ],
        "allow just check
         ask   just lint
         ask   just fmt
         allow node build-a.js
         ask   node build-b.js
         ask   node build-c.js
         allow docker compose exec web pytest
         ask   docker compose run web pytest
         allow make distcheck
         ask   make install",
    );
}

#[test]
fn a_risky_word_counts_where_it_says_what_is_done() {
    assert_scripts(
        &project_with_services(),
        "allow kit build --configuration ios.sim.release
         allow kit build --profile release --default-produces json
         allow bin/setup-envtest-release-0.20 use 1.32.0
         allow say 'Checking that the code is up to date'
         allow kit scan --features redis
         ask   kit deploy/run.js
         ask   kit release
         ask   kit --verbose release
         ask   kit --exec mongorestore
         ask   kit run --action delete
         ask   kit run --stage prod
         ask   kit run tasks/drop-users.js
         ask   kit run tools/release.sh",
    );
}

#[test]
fn everyday_work_may_tend_its_tools_and_its_output() {
    let project = project_with_services();
    project.write(
        "tidy.js",
        "for (const path of process.argv.slice(2)) fs.rmSync(path)",
    );
    assert_scripts(
        &project,
        r#"allow chmod -R +w "$(go env GOMODCACHE)"
           ask   chmod -R 000 notes
           allow git fetch --force --tags
           ask   git fetch --force origin main:main
           allow ln -sf "$(realpath bin/kind-1)" bin/kind
           ask   ln -sf "$(realpath bin/kind-1)" dev.db
           ask   ln -sf $(find shared -name '*.md') notes/
           allow node tidy.js dist shims
           ask   node tidy.js dist notes"#,
    );
}

#[test]
fn everyday_work_may_run_a_service_with_its_own_mounts_but_not_with_the_machine() {
    let project = Project::new();
    project.write(
        "compose.yaml",
        "services:\n  web: {image: python, volumes: ['.:/app', '~/.gitconfig:/etc/gitconfig']}\n  \
         ops: {image: python, volumes: ['/var/run/docker.sock:/var/run/docker.sock']}\n  \
         home: {image: python, volumes: ['~:/host']}\n",
    );
    assert_scripts(
        &project,
        "allow docker compose run --rm web ruff check
         ask   docker compose run --rm web rm -r /etc/gitconfig
         ask   docker compose run --rm ops ruff check
         ask   docker compose run --rm home ruff check
         allow docker run --rm -v`pwd`:/src -w /src python ruff check
         ask   docker run --rm -v$(dirname $X):/src -w /src python ruff check",
    );
}

#[test]
fn a_test_stack_may_not_remove_a_volume_that_the_main_stack_shares() {
    let project = Project::new();
    let stack =
        |volumes: &str| format!("services: {{db: {{image: postgres}}}}\nvolumes: {volumes}\n");
    project.write("compose.yml", stack("{rows: {}}"));
    project.write("compose.test.yml", stack("{rows: {}}"));
    project.write("compose.e2e.yml", stack("{scratch: {}}"));
    project.write("tests/compose.yml", stack("{rows: {}}"));
    project.write("tests/named.yml", stack("{rows: {name: app_rows}}"));
    assert_scripts(
        &project,
        "ask   docker compose -f compose.test.yml down -v
         allow docker compose -f compose.test.yml down
         allow docker compose -p app-test -f compose.test.yml down -v
         allow docker compose -f compose.e2e.yml down -v
         allow docker compose -f tests/compose.yml down -v
         ask   docker compose -f tests/named.yml down -v
         ask   export COMPOSE_PROJECT_NAME=app; docker compose -f tests/compose.yml down -v",
    );
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "its disks refuse such names")]
fn a_pattern_is_judged_in_a_folder_with_a_name_that_is_not_utf_8() {
    let project = Project::new();
    project.sh(
        r"mkdir texts; echo a > texts/a; echo b > texts/.env; echo c > $(printf 'texts/caf\351')",
    );
    assert_decisions(&project, "allow wc -l texts/*\nask cat texts/.e*");
}
