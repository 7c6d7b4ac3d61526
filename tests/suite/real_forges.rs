//! A real Gitea, GitHub's own description of its API, and the workflows that the manual gives.

use crate::pull_watching::{opened, round_rules, take_to_green};
use crate::support::*;
use serde_json::{Value, json};
use std::io::{Read, Write};
use std::net::TcpStream;

struct Gitea {
    port: u16,
    /// Of `owner`, `helper`, who may write, and `me`, who may not.
    tokens: [String; 3],
    _server: Running,
}

const OWNER: usize = 0;
const HELPER: usize = 1;
const ME: usize = 2;

impl Gitea {
    fn start(project: &Project) -> Self {
        let port = free_port();
        let folder = project.aside("gitea");
        std::fs::create_dir_all(folder.join("custom/conf")).unwrap();
        let settings = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\n\
             DISABLE_SSH = true\nOFFLINE_MODE = true\n[database]\nDB_TYPE = sqlite3\n[security]\nINSTALL_LOCK = true\n\
             [api]\nMAX_RESPONSE_ITEMS = 2\n[cron.update_checker]\nENABLED = false\n"
        );
        std::fs::write(folder.join("custom/conf/app.ini"), settings).unwrap();
        let gitea = |arguments: &[&str]| {
            let mut command = project.command(installed("forge/bin/gitea"));
            command
                .env("HOME", &folder)
                .env("PATH", "/usr/bin:/bin")
                .env("USER", "root")
                .current_dir(&folder);
            Running::start(command.arg("--work-path").arg(&folder).args(arguments))
        };
        gitea(&["migrate"]).finish().exits(0);
        let tokens = ["owner", "helper", "me"].map(|name| {
            let mail = format!("{name}@example.com");
            let create = [
                "admin",
                "user",
                "create",
                "--username",
                name,
                "--email",
                &mail,
                "--random-password",
                "--must-change-password=false",
                "--access-token",
            ];
            gitea(&create)
                .finish()
                .exits(0)
                .stdout
                .split("created... ")
                .nth(1)
                .unwrap()[..40]
                .to_owned()
        });
        let server = gitea(&["web"]);
        until(
            || server.printed("out"),
            || TcpStream::connect(("127.0.0.1", port)).ok(),
        );
        Self {
            port,
            tokens,
            _server: server,
        }
    }

    fn reply_to(&self, user: usize, request: &str, body: Value) -> String {
        let (method, path) = request.split_once(' ').unwrap();
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let headers = format!(
            "Authorization: token {}\r\nContent-Type: application/json\r\nContent-Length: {}",
            self.tokens[user],
            body.len()
        );
        write!(
            stream,
            "{method} /api/v1/{path} HTTP/1.0\r\n{headers}\r\n\r\n{body}"
        )
        .unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        reply
    }

    #[track_caller]
    fn ask(&self, user: usize, request: &str, body: Value) -> Value {
        let reply = self.reply_to(user, request, body);
        assert!(reply.starts_with("HTTP/1.0 2"), "{request}: {reply}");
        serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap_or_default()
    }

    fn head_after(&self, earlier: &str) -> String {
        let head = || {
            self.ask(OWNER, "GET repos/owner/app/pulls/2", Value::Null)["head"]["sha"]
                .as_str()
                .map(String::from)
        };
        // The fork's commit reaches the repository a moment after the pull request names it.
        let has_arrived = |head: &String| {
            self.reply_to(
                OWNER,
                &format!("GET repos/owner/app/git/commits/{head}"),
                Value::Null,
            )
            .starts_with("HTTP/1.0 2")
        };
        until(
            || "a push".into(),
            || head().filter(|head| head != earlier).filter(has_arrived),
        )
    }

    fn report(&self, commit: &str, test: &str) {
        for (context, state) in [
            ("test", "pending"),
            ("lint", "success"),
            ("docs", "success"),
            ("test", test),
        ] {
            let status = json!({"context": context, "state": state, "description": "add 1 printed an error"});
            self.ask(
                OWNER,
                &format!("POST repos/owner/app/statuses/{commit}"),
                status,
            );
        }
    }
}

#[test]
#[ignore = "needs Gitea; .ci/run installs it"]
fn on_gitea_an_issue_becomes_a_green_pull_request_from_a_fork() {
    let mut project = Project::new();
    let gitea = Gitea::start(&project);
    let site = format!("127.0.0.1:{}", gitea.port);
    gitea.ask(
        OWNER,
        "POST user/repos",
        json!({"name": "app", "default_branch": "main"}),
    );
    project.sh(&format!(
        "git push -q http://owner:{}@{site}/owner/app.git main",
        gitea.tokens[OWNER]
    ));
    until(
        || "the first push".into(),
        || (gitea.ask(OWNER, "GET repos/owner/app", Value::Null)["empty"] == false).then_some(()),
    );
    gitea.ask(
        OWNER,
        "PUT repos/owner/app/collaborators/helper",
        json!({"permission": "write"}),
    );
    gitea.ask(ME, "POST repos/owner/app/forks", json!({}));
    gitea.ask(
        ME,
        "POST repos/owner/app/issues",
        json!({"title": "add subtracts", "body": "add 2 3 gives -1"}),
    );
    gitea.ask(
        OWNER,
        "POST repos/owner/app/issues/1/comments",
        json!({"body": "The sign is wrong"}),
    );
    project.sh(&format!(
        "git remote add origin http://{site}/me/app.git && git fetch -q"
    ));
    project.configure(&format!("[forge]\nkind = 'gitea'\napi_url = 'http://{site}/api/v1'\ntoken_env = 'MY_TOKEN'\npoll = '200ms'"));
    project.set_env(&[("MY_TOKEN", &gitea.tokens[ME])]);

    project.worker_writes(&[("add.sh", FIXED)]);
    project
        .devdeck(&[
            "run",
            "quick",
            "--issue",
            &format!("http://{site}/owner/app/issues/1"),
        ])
        .exits(0);
    assert_has(&project.prompts("worker")[0], "> The sign is wrong");
    project
        .devdeck(&["pr", "--yes"])
        .exits(0)
        .says("/owner/app/pulls/2");
    project.script(&round_rules());
    let watch = project.spawn(&["pr", "--watch", "--yes"]);
    let first = gitea.head_after("");
    gitea.report(&first, "failure");
    let second = gitea.head_after(&first);
    gitea.ask(
        ME,
        "POST repos/owner/app/issues/2/comments",
        json!({"body": "I may not write here"}),
    );
    let comments = json!([{"path": "add.sh", "new_position": 2, "body": "Say what it does"}]);
    gitea.ask(
        HELPER,
        "POST repos/owner/app/pulls/2/reviews",
        json!({"event": "COMMENT", "comments": comments}),
    );
    let third = gitea.head_after(&second);
    gitea.report(&third, "success");
    watch.finish().exits(0).says("Green: 3 checks passed");
    project.devdeck(&["pr", "--watch", "--yes"]).exits(0);

    let [_, for_check, for_comment] = &project.prompts("worker")[..] else {
        panic!("two rounds")
    };
    assert_has(for_check, "add 1 printed an error");
    assert_has(for_comment, "at `add.sh:2`");
    assert_lacks(for_comment, "I may not write here");
    let said = gitea.ask(OWNER, "GET repos/owner/app/issues/2/comments", Value::Null);
    assert_eq!(said.as_array().unwrap().len(), 2);
    assert_has(said[1]["body"].as_str().unwrap(), &third);
    let pulls = gitea.ask(OWNER, "GET repos/owner/app/pulls?state=all", Value::Null);
    assert_eq!(pulls.as_array().unwrap().len(), 1);
    assert_has(pulls[0]["body"].as_str().unwrap(), "Closes #1");
    assert_eq!(
        project.sh(&format!("grep -rl {} .. || true", gitea.tokens[ME])),
        ""
    );
}

struct Description(Value);

impl Description {
    fn resolved<'a>(&'a self, part: &'a Value) -> &'a Value {
        match part["$ref"].as_str() {
            Some(pointer) => self.resolved(self.0.pointer(&pointer[1..]).unwrap()),
            None => part,
        }
    }

    /// Each key must be described, and each value fit. The stand-in leaves out what devdeck does not read.
    fn fits(&self, value: &Value, schema: &Value) -> bool {
        let schema = self.resolved(schema);
        if let Some(forms) = ["anyOf", "oneOf"]
            .iter()
            .find_map(|key| schema[key].as_array())
        {
            return forms.iter().any(|form| self.fits(value, form));
        }
        match value {
            Value::Null => schema["nullable"] == true,
            Value::Object(keys) => keys
                .iter()
                .all(|(key, value)| self.fits(value, &schema["properties"][key])),
            Value::Array(items) => {
                schema["type"] == "array"
                    && items.iter().all(|item| self.fits(item, &schema["items"]))
            }
            Value::String(_) => {
                schema["type"] == "string"
                    && schema["enum"]
                        .as_array()
                        .is_none_or(|known| known.contains(value))
            }
            Value::Number(_) => schema["type"] == "integer",
            Value::Bool(_) => schema["type"] == "boolean",
        }
    }

    fn allows(&self, exchange: &Value) -> bool {
        let target = exchange["target"].as_str().unwrap();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let is_for_path = |pattern: &str| {
            pattern.split('/').count() == path.split('/').count()
                && pattern
                    .split('/')
                    .zip(path.split('/'))
                    .all(|(part, given)| part == given || part.starts_with('{'))
        };
        let method = exchange["method"].as_str().unwrap().to_lowercase();
        let paths = self.0["paths"].as_object().unwrap().iter();
        let mut operations = paths
            .filter(|(pattern, _)| is_for_path(pattern))
            .map(|(_, methods)| &methods[&method]);
        operations.any(|operation| {
            let parameters = operation["parameters"].as_array().into_iter().flatten();
            let names: Vec<&Value> = parameters
                .map(|parameter| &self.resolved(parameter)["name"])
                .collect();
            let mut given = query.split('&').filter_map(|pair| pair.split_once('='));
            let request = &operation["requestBody"]["content"]["application/json"]["schema"];
            let mut required = request["required"].as_array().into_iter().flatten();
            let response = self.resolved(&operation["responses"][exchange["status"].to_string()]);
            given.all(|(name, _)| names.contains(&&json!(name)))
                && required.all(|key| !exchange["body"][key.as_str().unwrap()].is_null())
                && (exchange["body"].is_null() || self.fits(&exchange["body"], request))
                && response.is_object()
                && (exchange["reply"].is_null()
                    || self.fits(
                        &exchange["reply"],
                        &response["content"]["application/json"]["schema"],
                    ))
        })
    }
}

#[test]
#[ignore = "needs GitHub's API description; .ci/run installs it"]
fn every_exchange_on_the_way_to_green_fits_githubs_description() {
    let (project, forge) = opened();
    take_to_green(&project, &forge);
    forge.comment(8, "owner", None, "And in the conversation?");
    forge.state().reviews.push(json!({"id": 5, "state": "CHANGES_REQUESTED", "body": "And in a review?", "user": {"login": "owner"}}));
    project.devdeck(&["pr", "--watch"]).exits(0);
    assert_eq!(forge.replies().len(), 3);

    let text = std::fs::read_to_string(installed("openapi/api.github.com.json")).unwrap();
    let description = Description(serde_json::from_str(&text).unwrap());
    let mut exchanges = forge.state().exchanges.clone();
    exchanges.sort_by_key(Value::to_string);
    exchanges.dedup();
    for exchange in &exchanges {
        assert!(description.allows(exchange), "{exchange:#}");
    }
    let mut wrong = exchanges
        .into_iter()
        .find(|exchange| exchange["method"] == "PATCH")
        .unwrap();
    wrong["body"]["draft"] = true.into();
    assert!(!description.allows(&wrong));
}

#[test]
#[ignore = "needs actionlint; .ci/run installs it"]
fn the_manuals_workflows_and_the_projects_own_pass_actionlint() {
    let project = Project::new();
    project.install_all(&["shellcheck"]);
    let manual = include_str!("../../docs/ci.md");
    let mut workflows: Vec<&str> = manual
        .split("```yaml\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect();
    assert_eq!(workflows.len(), 2);
    workflows.push(include_str!("../../.github/workflows/release.yml"));
    for (number, workflow) in workflows.iter().enumerate() {
        project.write(&format!(".github/workflows/{number}.yml"), workflow);
    }
    project.sh(&installed("forge/bin/actionlint"));
}
