//! What destroys data or publishes is asked about, however innocent its name. Nothing here is run.

use crate::guard::answer;
use crate::guard_scripts::{assert_decisions, assert_with_files};
use crate::support::*;

/// `make test` is one of its `[commands]`, and it has files that git lacks.
fn project_with_data() -> Project {
    let project = Project::new();
    project.write(".devdeck/config.toml", "[commands]\ntest = 'make test'\n");
    project.write(".gitignore", "uploads\nout\ndist\n*.db\n");
    for file in [
        "uploads/a.png",
        "out/runs.sqlite",
        "dist/a.js",
        "dev.db",
        "notes/a.md",
    ] {
        project.write(file, "the only copy");
    }
    project
}

/// The bodies that get another decision, as `make check` or as `make test`.
fn misjudged(project: &Project, body: &str, wanted: &str) -> Vec<String> {
    project.write("Makefile", format!("check test:\n\t{body}\n"));
    let mut wrong = Vec::new();
    for command in ["make check", "make test"] {
        let answer = answer(project, &[], command);
        if answer["decision"] != wanted {
            wrong.push(format!("{command}: {body}: {answer}"));
        }
    }
    wrong
}

#[track_caller]
fn assert_bodies(project: &Project, wanted: &str, bodies: &str) {
    let lines = bodies.lines().map(str::trim);
    let wrong: Vec<String> = lines
        .flat_map(|body| misjudged(project, body, wanted))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Each line of `programs` is the whole text of the file that `body` runs.
#[track_caller]
fn assert_programs(body: &str, file: &str, wanted: &str, programs: &str) {
    let project = project_with_data();
    for text in programs.lines().map(str::trim) {
        project.write(file, text);
        assert_eq!(misjudged(&project, body, wanted), [""; 0], "{text}");
    }
}

#[test]
fn a_tool_that_destroys_or_publishes_asks_even_behind_the_test_command() {
    assert_bodies(
        &project_with_data(),
        "ask",
        "prisma db push --force-reset
         knex seed:run
         sequelize db:drop
         typeorm migration:revert
         diesel migration redo
         python manage.py migrate shop zero
         php artisan db:seed
         mvn flyway:clean test
         psql -f fixtures.sql
         docker compose rm -fsv
         podman volume rm rows
         vercel --prod
         gh-pages -d dist
         rsync -a dist/ web:/srv
         curl -T dist/a.js https://example.com
         ko build ./cmd/app
         cleanup-test --all
         rm -rf $$WHERE
         rm -rf out
         mv uploads /var/old
         tar -xf fixtures.tgz -C uploads
         vite build --outDir uploads
         mkdocs build -d notes
         cargo clean --target-dir uploads
         RAILS_ENV=production rails test
         DATABASE_URL=postgres://db.example.com/app pytest
         dotenv -e .env.production -- jest
         python -c 'from app import db; db.drop_all()'",
    );
}

#[test]
fn their_harmless_neighbours_pass() {
    assert_bodies(
        &project_with_data(),
        "allow",
        "vite build --outDir dist
         DATABASE_URL=postgres://localhost/app pytest
         RAILS_ENV=production rails assets:precompile
         mvn verify -Dmaven.deploy.skip
         go vet -vettool ./bin/check ./...
         cd $$WHERE && go test -coverprofile=coverage.txt
         python -c 'import sys; print(sys.prefix)'",
    );
}

#[test]
fn a_node_program_is_searched_whatever_its_name() {
    assert_programs(
        "node build/build.js",
        "build/build.js",
        "ask",
        "fs.rmSync('uploads', {recursive: true})
         const dir = path.join(root, 'data'); await rm(dir)
         rimraf.sync(process.env.STORAGE)
         fs.writeFileSync('dev.db', '')
         await sequelize.sync({force: true})
         await knex('users').del()
         await prisma.user.deleteMany()
         await pool.query(`TRUNCATE users`)
         await s3.send(new PutObjectCommand(file))
         pages.publish('dist')
         execSync('vercel --prod')
         spawnSync('docker', ['compose', 'down', '-v'])
         const line = 'rm -rf notes'; execSync(line)",
    );
    assert_programs(
        "node tools/icons.js",
        "tools/icons.js",
        "allow",
        "fs.rmSync('dist', {recursive: true})
         const target = path.join(root, 'dist'); await rm(target)
         await rm(`${folder}/dist`); seen.delete(folder)
         execSync('git rev-parse HEAD'); pattern.exec(line)
         // Afterwards, git push",
    );
}

#[test]
fn programs_in_other_languages_are_searched_too() {
    assert_programs(
        "python tools/prepare.py",
        "tools/prepare.py",
        "ask",
        "shutil.rmtree(settings.MEDIA_ROOT)
         Path('dev.db').unlink()
         User.objects.all().delete()
         command.downgrade(config, 'base')
         bucket.upload_file(name)
         subprocess.run(['terraform', 'apply'])",
    );
    let others = [
        ("python -m prepare", "prepare/__main__.py", "db.drop_all()"),
        ("ruby prepare.rb", "prepare.rb", "FileUtils.rm_rf 'uploads'"),
        (
            "go run ./prepare",
            "prepare/main.go",
            "os.RemoveAll(\"notes\")",
        ),
        (
            "cargo run -p prepare",
            "prepare/src/main.rs",
            "remove_dir_all(\"notes\")",
        ),
        (
            "mix prepare",
            "lib/mix/tasks/prepare.ex",
            "Repo.delete_all(User)",
        ),
        (
            "node dist/prepare.js",
            "src/prepare.ts",
            "db.dropDatabase()",
        ),
    ];
    for (body, file, text) in others {
        assert_programs(body, file, "ask", text);
        assert_programs(body, file, "allow", "greet()");
    }
}

#[test]
fn what_a_program_imports_or_runs_is_searched_with_it() {
    let project = project_with_data();
    project.write("tools/a.js", "require('./lib/rows').start()");
    project.write("tools/lib/rows.js", "query('DROP SCHEMA public')");
    project.write("tools/b.js", "query(read('tools/rows.sql'))");
    project.write("tools/rows.sql", "DELETE FROM users;");
    project.write("tools/c.js", "execSync('sh tools/tidy.sh')");
    project.write("tools/tidy.sh", "rm -rf uploads");
    project.write("tools/d.py", "from tools import store");
    project.write("tools/store.py", "db.drop_all()");
    assert_bodies(
        &project,
        "ask",
        "node tools/a.js\nnode tools/b.js\nnode tools/c.js\npython tools/d.py",
    );
}

#[test]
fn a_task_is_searched_without_the_others_in_its_file() {
    assert_with_files(
        &[
            (
                "Rakefile",
                "task :test => :wipe do\nend\ntask :wipe do\n  sh 'dropdb app'\nend\ntask :lint do\nend\n",
            ),
            (
                "noxfile.py",
                "def tests(s):\n    s.run('dropdb', 'app')\ndef lint(s):\n    s.run('ruff')\n",
            ),
            (
                "xtask/src/main.rs",
                "fn ci() {\n    run(\"cargo publish\");\n}\nfn tidy() {}\n",
            ),
            (
                "tox.ini",
                "[testenv]\ncommands =\n  dropdb app\n  pytest\n\
                 [testenv:oldest]\ncommands = pytest {posargs:tests}\n\
                 [testenv:odd]\ncommands = frobnicate\n",
            ),
        ],
        "ask   rake test
         allow rake lint
         ask   nox -s tests
         allow nox -s lint
         ask   cargo xtask ci
         allow cargo xtask tidy
         ask   tox -e py312
         allow tox -e oldest
         ask   tox -e odd",
    );
}

#[test]
fn a_container_is_judged_with_its_volumes_settings_and_entry_points() {
    let project = project_with_data();
    project.write(
        "compose.yaml",
        "services:\n  db: {image: postgres}\n  live: {environment: {RAILS_ENV: production}}\n  \
         first: {command: sh start.sh}\n  second: {depends_on: [first]}\n  \
         kept: {volumes: ['rows:/app/dist']}\n  built: {build: .}\n  \
         own: {volumes: ['.:/app'], entrypoint: /app/enter.sh}\n",
    );
    project.write(
        "Dockerfile",
        "FROM node\nENTRYPOINT [\"sh\", \"/app/start.sh\"]\n",
    );
    project.write("start.sh", "dropdb app\n");
    project.write("enter.sh", "exec \"$@\"\n");
    project.write("package.json", r#"{"scripts": {"build": "rm -rf dist"}}"#);
    assert_bodies(
        &project,
        "ask",
        "docker compose run live rails test
         docker compose run second pytest
         docker compose run kept npm run build
         docker compose run built pytest
         docker compose run own dropdb app
         docker compose exec db ./load-fixtures.py
         docker run --rm -v rows:/w/dist -v $$PWD:/w -w /w node npm run build
         docker run --rm acme/cloud test",
    );
    assert_bodies(&project, "allow", "docker compose run own pytest");
}

#[test]
fn a_command_line_may_remove_only_a_build_folder_that_git_ignores() {
    let project = Project::new();
    project.write(".gitignore", "build\ndist\nout\n");
    for file in ["build/a.o", "dist/orders.sqlite", "coverage/notes.md"] {
        project.write(file, "text");
    }
    assert_decisions(
        &project,
        "allow rm -rf build target
         ask   rm -rf dist
         ask   rm -rf coverage
         ask   rm -rf out",
    );
}

#[test]
fn production_may_name_a_kind_of_build() {
    let manifest = r#"{"scripts": {"production": "run build:js:production",
        "build:js:production": "node tools/esbuild.js production",
        "check": "node tools/pages.js production"}}"#;
    assert_with_files(
        &[("package.json", manifest), ("tools/pages.js", "draw()\n")],
        "allow yarn production\nask yarn check",
    );
}

#[test]
fn everyday_work_may_run_an_unlisted_tool_that_shows_no_harm() {
    let project = project_with_data();
    project.write("tools/rows.sh", "dropdb app\n");
    assert_bodies(
        &project,
        "allow",
        "svgmin icons --out dist
         remix vite:build
         cargo --color=never wasm-opt
         bin/made-earlier --strict
         watchy src --then 'eslint .'
         $$PYTEST tests
         $$RUNNER test
         cucumber --publish-quiet
         node tools/pages.js /fetch
         docker buildx bake lint",
    );
    assert_bodies(
        &project,
        "ask",
        "trash notes
         squeeze dev.db
         rowtool load fixtures
         rowtool pg://localhost/app
         zsh tools/rows.sh
         ls notes/* | while read f; do echo > $$f; done
         $$COMPOSE down -v
         sitetool dist https://example.com
         sitetool dist me@web:/srv
         remix vite:deploy
         cargo --color=never yank
         bin/made-earlier --overwrite
         watchy src --then 'git clean -fdx'
         retry sh tools/rows.sh
         $$PSQL -f fixtures.sql
         $$BIN/dropdb app
         cucumber --publish
         docker buildx bake --push lint",
    );
    project.write("Makefile", "icons:\n\tsvgmin icons\n");
    assert_decisions(
        &project,
        "ask   make icons
         ask   svgmin icons
         allow bundle exec yamlkit check
         ask   npx yamlkit check
         allow cargo check-wasm
         ask   terraform test
         ask   cargo check-and-release",
    );
}

#[test]
fn everyday_work_may_remove_what_is_absent_committed_or_generated() {
    let project = project_with_data();
    project.write(".gitignore", "uploads\nbundle.js\nweb\nruns\n");
    project.write("api/client.go", "generated");
    project.write("edited/client.go", "generated");
    project.sh("git add api edited && git commit -qm generated");
    for file in [
        "bundle.js",
        "web/a.css",
        "runs/a.js",
        "runs/monday.csv",
        "edited/client.go",
    ] {
        project.write(file, "newer");
    }
    assert_bodies(
        &project,
        "allow",
        "rm -rf absent api bundle.js web
         rimraf 'api/*.go' 'w*/!(*.tpl)'
         rm -f /tmp/a-name-that-no-test-makes",
    );
    assert_bodies(
        &project,
        "ask",
        "rm -rf edited
         rm -rf runs
         rm -rf notes
         rm -rf media
         rm -rf .
         rm -rf ../absent
         rm -rf /tmp
         rimraf 'edited/*.go'
         rimraf 'r*/**'
         rimraf '**/*.csv'
         mv notes absent && rm -rf absent
         find . -name '*.csv' | xargs rm",
    );
    project.write("Makefile", "old:\n\trm -rf api\n");
    assert_decisions(&project, "ask make old");
}

#[test]
fn a_program_may_remove_what_is_absent_but_not_a_path_that_it_works_out() {
    assert_programs(
        "node tools/pages.js",
        "tools/pages.js",
        "allow",
        "fs.rmSync('absent')
         function gone(dir) { fs.rmSync(dir) }; gone(path.join(root, 'dist'))",
    );
    assert_programs(
        "node tools/pages.js",
        "tools/pages.js",
        "ask",
        "for (const page of glob('uploads/*')) fs.rmSync(page)
         for (const page of list('out')) fs.rmSync(page)
         function gone(dir) { fs.rmSync(dir) }; gone('dist'); gone('notes')
         fs.rmSync(process.argv[2])
         fs.rmSync(path.join(os.homedir(), name))
         shell.rm('-rf', 'notes')",
    );
}

#[test]
fn everyday_scripts_may_work_out_what_they_write_and_tend_a_server() {
    let allowed = [
        "for f in $(git ls-files); do tr a b < $f > \"$f.part\"; mv \"$f.part\" \"$f\"; done",
        "v=$(git describe); sed -i \"s/VERSION/$v/\" add.sh",
        "perl -pi -e 's/a/b/' add.sh",
        "step() { echo >&2 \"$1\"; shift; \"$@\"; }; step unit pytest",
        "for i in {1..9}; do curl -sf localhost:8080/up; done; kill $server_pid",
        "wasm-pack build crates/web --out-dir ../../pkg",
        "find tests -name '*.js' | xargs -n1 node",
        "echo ${!@!} (\nif pytest; then\n  echo fine\nfi",
    ];
    let asked = [
        "for f in $(ls uploads); do echo > \"$f\"; done",
        "to=$HOME/$NAME; cp add.sh \"$to\"",
        "cp add.sh \"$ANYWHERE\"",
        "v=$(git describe); sed \"s/a/$v/w dev.db\" add.sh",
        "perl -e 'unlink glob(q(*))'",
        "step() { echo >&2 \"$1\"; shift; \"$@\"; }; step unit dropdb app",
        "echo >&2 \"$(dropdb app)\"",
        "curl -X DELETE localhost:9200/orders",
        "curl -s localhost:1@example.com",
        "kill $(pgrep postgres)",
        "perl -i -ne 'print if 0' dev.db",
        "cat steps.txt | sh",
        "source \"$ANYWHERE\"",
        "pg_dumpall --clean | pgcli",
        "wasm-pack build crates/web --out-dir ../../../pkg",
        "echo ${!@!} (\nif dropdb app; then\n  echo fine\nfi",
        "echo ${!@!} (\n  all) rm -rf notes;;",
    ];
    let project = project_with_data();
    project.write("crates/web/Cargo.toml", "");
    for (wanted, scripts) in [("allow", &allowed[..]), ("ask", &asked)] {
        for script in scripts {
            project.write("check.sh", script);
            let answer = answer(&project, &[], "bash check.sh");
            assert_eq!(answer["decision"], wanted, "{script}: {answer}");
        }
    }
}

#[test]
fn a_variable_may_choose_among_tests_but_not_a_program_or_a_server() {
    assert_decisions(
        &Project::new(),
        "allow DIALECT=mysql pytest
         allow TESTPATH=tests/unit pytest
         ask   TESTPATH=../other pytest
         ask   TEST_HOST=orders pytest
         ask   DIALECT=production pytest
         ask   LINKER=./own pytest
         ask   MANPAGER=vim pytest",
    );
}

#[test]
fn a_name_that_make_works_out_reaches_the_rules_that_it_may_match() {
    let parts = "PARTS := $(shell ls)\nunit: $(PARTS:%=unit/%)\nlint: $(PARTS:%=send/%)\n\
        unit/%:\n\tgo test\nsend/%:\n\tgit push\n";
    assert_with_files(&[("Makefile", parts)], "allow make unit\nask make lint");
    let tools = "TOOLS := $(word 1,$(shell ls))\nunit: $(TOOLS)/vet\nlint: $(TOOLS)/style\n\
        docs: $(TOOLS)\n$(TOOLS)/vet:\n\tgo build\n$(TOOLS)/style:\n\tdropdb app\n";
    assert_with_files(
        &[("Makefile", tools)],
        "allow make unit\nask make lint\nask make docs",
    );
}

#[test]
fn an_xtask_behind_an_alias_is_searched_without_the_other_tasks() {
    let main = "fn main() {\n    publish();\n}\nfn test() {}\nfn ci() {\n    publish();\n}\n";
    assert_with_files(
        &[
            (".cargo/config.toml", "[alias]\nxtask = 'run -p xtask --'\n"),
            ("xtask/src/main.rs", main),
        ],
        "allow cargo xtask test\nask cargo xtask ci",
    );
}

#[test]
fn tox_with_no_environment_runs_those_that_it_lists() {
    let sections = "[testenv]\ncommands = pytest\n[testenv:out]\ncommands = twine upload dist/*\n";
    for (list, wanted) in [
        ("py, out", "ask tox"),
        ("\n  py\n  out", "ask tox"),
        ("py", "allow tox"),
    ] {
        let text = format!("[tox]\nenvlist = {list}\n{sections}");
        assert_with_files(&[("tox.ini", &text)], wanted);
    }
}

#[test]
fn a_default_may_lead_a_removal_to_the_home_folder() {
    let script = "DIR=${DATA_DIR:-$HOME/.app}\nrm -rf \"$DIR\"\npytest\n";
    assert_with_files(&[("test.sh", script)], "ask sh test.sh");
}

#[test]
fn a_wrapper_or_a_trap_hides_no_harm() {
    assert_bodies(
        &project_with_data(),
        "ask",
        "ddev drush si -y
         vendor/bin/drush site:install -y
         docker exec web vendor/bin/drush site:install -y
         wp-env run cli wp site empty --yes
         P=''; trap 'kill $$P' EXIT; P=$$(pgrep postgres)",
    );
}

#[test]
fn a_command_that_a_project_adds_to_its_framework_is_searched() {
    let signed = |name: &str, body: &str| {
        format!(
            "<?php class A {{ protected $signature = '{name} {{--x}}'; function handle() {{ {body} }} }}"
        )
    };
    assert_with_files(
        &[
            ("manage.py", "import sys\n"),
            (
                "apps/core/management/commands/buildfixtures.py",
                "Page.objects.all().delete()\n",
            ),
            (
                "apps/core/management/commands/buildcss.py",
                "print('css')\n",
            ),
            ("artisan", "<?php\n"),
            (
                "Makefile",
                "build-%:\n\tpython manage.py build$*\ncheck-%:\n\tphp artisan check:$*\n",
            ),
            (
                "app/Console/Commands/A.php",
                &signed("check:users", "DB::statement('DROP TABLE users');"),
            ),
            (
                "app/Console/Commands/B.php",
                &signed("check:links", "echo 1;"),
            ),
            ("Rakefile", "task :lint do\n  puts 1\nend\n"),
            (
                "lib/tasks/a.rake",
                "task :check do\n  User.delete_all\nend\n",
            ),
        ],
        "ask   make build-fixtures
         allow make build-css
         ask   make check-users
         allow make check-links
         ask   bundle exec rake check
         allow bundle exec rake lint",
    );
}
