//! A loopback stand-in for GitHub's API, in front of bare repositories. Its lists have two items to a page.
//! `real_forges` checks all that passes through it against GitHub's own description.

use super::{Project, until};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

pub const TOKEN: &str = "token-of-the-test-0123456789";
const PAGE: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// The request is carried out, and the connection closes with no answer.
    LoseAnswer,
    RateLimit,
    Expired,
}

#[derive(Default)]
pub struct State {
    url: String,
    folder: PathBuf,
    pub issue: Value,
    pub pulls: Vec<Value>,
    /// By `issues/N`, or by `pulls/N` for those on lines.
    pub comments: BTreeMap<String, Vec<Value>>,
    pub reviews: Vec<Value>,
    /// By commit.
    pub checks: BTreeMap<String, Vec<Value>>,
    pub required: Vec<&'static str>,
    pub may_push: bool,
    /// Each meets the next request whose method and path start so.
    pub faults: Vec<(&'static str, Fault)>,
    /// `method`, `target`, `body`, `status` and `reply` of each.
    pub exchanges: Vec<Value>,
    last_id: u64,
}

pub struct GitHub(Arc<Mutex<State>>);

impl GitHub {
    /// The project becomes a clone of `acme/app`, which has the issue 7.
    pub fn serve(project: &mut Project) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let folder = project.aside("forge");
        project.sh(&format!(
            "git clone -q --bare . {0}/acme/app.git && git clone -q --bare . {0}/me/app.git && git remote add origin {0}/acme/app.git && git fetch -q",
            folder.display()
        ));
        project.configure(&format!(
            "[forge]\nkind = 'github'\napi_url = '{url}'\npoll = '20ms'"
        ));
        project.set_env(&[("GH_TOKEN", TOKEN)]);
        let issue = json!({"number": 7, "title": "add subtracts", "body": "add 2 3 gives -1", "state": "open", "user": {"login": "stranger"}, "html_url": format!("{url}/acme/app/issues/7")});
        let state = Arc::new(Mutex::new(State {
            url,
            folder,
            issue,
            may_push: true,
            ..State::default()
        }));
        let shared = Arc::downgrade(&state);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Some(state) = shared.upgrade() else {
                    return;
                };
                // devdeck may be killed in the middle of a request.
                let _ = answer(stream, &state);
            }
        });
        Self(state)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub fn head(&self) -> String {
        let state = self.state();
        state.with_head(&state.pulls[0])["head"]["sha"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub fn await_head_after(&self, earlier: &str) -> String {
        until(
            || "a push".into(),
            || Some(self.head()).filter(|head| head != earlier),
        )
    }

    /// Each is a name, and a conclusion or `queued`.
    pub fn set_checks(&self, commit: &str, checks: &[(&str, &str)]) {
        let check = |(id, (name, result)): (usize, &(&str, &str))| match *result {
            "queued" => json!({"id": id, "name": name, "status": "queued", "conclusion": null}),
            _ => {
                json!({"id": id, "name": name, "status": "completed", "conclusion": result, "output": {"title": "A title", "summary": null}})
            }
        };
        self.state().checks.insert(
            commit.into(),
            checks.iter().enumerate().map(check).collect(),
        );
    }

    /// On this line of `add.sh`, or else in the conversation of `number`. Only `owner` and `me` may write.
    pub fn comment(&self, number: u64, author: &str, line: Option<u64>, body: &str) {
        let head = line.map(|_| self.head());
        let mut state = self.state();
        let mut comment = state.new_comment(author, &body.into());
        if line.is_some() {
            comment["path"] = "add.sh".into();
            comment["line"] = line.into();
            comment["commit_id"] = head.into();
        }
        let kind = if line.is_some() { "pulls" } else { "issues" };
        state
            .comments
            .entry(format!("{kind}/{number}"))
            .or_default()
            .push(comment);
    }

    pub fn replies(&self) -> Vec<String> {
        let state = self.state();
        let own = state
            .comments
            .values()
            .flatten()
            .filter(|comment| comment["user"]["login"] == "me");
        own.map(|comment| comment["body"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Returns when devdeck has looked at the checks so many times more.
    pub fn await_polls(&self, count: usize) {
        let polls = || {
            self.state()
                .exchanges
                .iter()
                .filter(|it| it["target"].as_str().unwrap().contains("/actions/runs"))
                .count()
        };
        let wanted = polls() + count;
        until(|| "more polls".into(), || (polls() >= wanted).then_some(()));
    }
}

fn answer(mut stream: TcpStream, state: &Mutex<State>) -> Option<()> {
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    let head: Vec<String> = (&mut reader)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let header = |name: &str| {
        head.iter()
            .find_map(|line| line.strip_prefix(&format!("{name}: ")))
    };
    let mut body = vec![0; header("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let [method, target, _] = head.first()?.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };

    let mut state = state.lock().unwrap();
    let fault = state
        .faults
        .iter()
        .position(|(start, _)| format!("{method} {target}").starts_with(start));
    let fault = fault.map(|at| state.faults.remove(at).1);
    let is_known = header("authorization") == Some(&format!("Bearer {TOKEN}"))
        && header("user-agent").is_some();
    let (status, headers, text) = match fault {
        _ if target == "/log" => (
            200,
            String::new(),
            "2030-01-01T00:00:00.0Z add 1 printed an error\n##[error]exit 1\nTidying up".to_owned(),
        ),
        _ if !is_known || fault == Some(Fault::Expired) => (
            401,
            String::new(),
            json!({"message": "Bad credentials"}).to_string(),
        ),
        Some(Fault::RateLimit) => (
            403,
            "retry-after: 1\r\n".to_owned(),
            json!({"message": "secondary rate limit"}).to_string(),
        ),
        _ => {
            let (status, mut reply) = state.route(method, target, &body);
            let headers = if status == 302 {
                format!("location: {}/log\r\n", state.url)
            } else {
                state.paged(target, &mut reply)
            };
            state.exchanges.push(json!({"method": method, "target": target, "body": body, "status": status, "reply": reply}));
            (status, headers, reply.to_string())
        }
    };
    if fault != Some(Fault::LoseAnswer) {
        write!(
            stream,
            "HTTP/1.1 {status} X\r\n{headers}connection: close\r\ncontent-length: {}\r\n\r\n{text}",
            text.len()
        )
        .ok()?;
    }
    Some(())
}

impl State {
    fn new_comment(&mut self, author: &str, body: &Value) -> Value {
        self.last_id += 1;
        json!({"id": self.last_id, "body": body, "user": {"login": author}, "author_association": "NONE", "html_url": format!("{}/c/{}", self.url, self.last_id)})
    }

    fn with_head(&self, pull: &Value) -> Value {
        let mut pull = pull.clone();
        let head = &pull["head"];
        let file = format!(
            "{}.git/refs/heads/{}",
            head["repo"]["full_name"].as_str().unwrap(),
            head["ref"].as_str().unwrap()
        );
        pull["head"]["sha"] = std::fs::read_to_string(self.folder.join(file))
            .unwrap()
            .trim()
            .into();
        pull
    }

    /// Cuts `reply` down to its page, and gives the header that leads on.
    fn paged(&self, target: &str, reply: &mut Value) -> String {
        let list = if reply["check_runs"].is_array() {
            &mut reply["check_runs"]
        } else {
            reply
        };
        let Some(list) = list.as_array_mut() else {
            return String::new();
        };
        let (first, page) = target.split_once("&page=").unwrap_or((target, "1"));
        let page: usize = page.parse().unwrap();
        let has_more = list.len() > page * PAGE;
        *list = list
            .iter()
            .skip((page - 1) * PAGE)
            .take(PAGE)
            .cloned()
            .collect();
        if has_more {
            format!(
                "link: <{}{first}&page={}>; rel=\"next\"\r\n",
                self.url,
                page + 1
            )
        } else {
            String::new()
        }
    }

    fn open_pull(&mut self, body: &Value) -> (u16, Value) {
        let head = body["head"].as_str().unwrap();
        let (owner, branch) = head.split_once(':').unwrap_or(("acme", head));
        let number = 8 + self.pulls.len();
        self.pulls.push(json!({
            "number": number, "html_url": format!("{}/acme/app/pull/{number}", self.url), "state": "open", "user": {"login": "me"},
            "title": body["title"], "body": body["body"], "draft": body["draft"],
            "head": {"ref": branch, "repo": {"full_name": format!("{owner}/app")}}, "base": {"ref": body["base"]},
        }));
        (201, self.with_head(self.pulls.last().unwrap()))
    }

    fn route(&mut self, method: &str, target: &str, body: &Value) -> (u16, Value) {
        let path: Vec<&str> = target
            .split('?')
            .next()
            .unwrap()
            .split('/')
            .skip(2)
            .collect();
        let place = |number: &str| number.parse::<usize>().unwrap() - 8;
        let found = match (method, &path[2..]) {
            ("GET", []) => {
                let rights =
                    json!({"admin": false, "pull": true, "push": self.may_push || path[0] == "me"});
                json!({"full_name": path.join("/"), "default_branch": "main", "permissions": rights})
            }
            ("GET", ["issues", "7"]) => self.issue.clone(),
            ("GET", [kind @ ("issues" | "pulls"), number, "comments"]) => self
                .comments
                .get(&format!("{kind}/{number}"))
                .cloned()
                .unwrap_or_default()
                .into(),
            ("POST", [kind, number, "comments", thread @ ..]) => {
                let mut comment = self.new_comment("me", &body["body"]);
                if let [thread, "replies"] = thread {
                    comment["in_reply_to_id"] = thread.parse::<u64>().unwrap().into();
                }
                self.comments
                    .entry(format!("{kind}/{number}"))
                    .or_default()
                    .push(comment.clone());
                return (201, comment);
            }
            ("GET", ["pulls"]) => self.pulls.iter().map(|pull| self.with_head(pull)).collect(),
            ("POST", ["pulls"]) => return self.open_pull(body),
            ("GET", ["pulls", number]) => self.with_head(&self.pulls[place(number)]),
            ("PATCH", ["pulls", number]) => {
                self.pulls[place(number)]["body"] = body["body"].clone();
                self.with_head(&self.pulls[place(number)])
            }
            ("GET", ["pulls", _, "reviews"]) => self.reviews.clone().into(),
            ("GET", ["collaborators", login, "permission"]) => {
                json!({"permission": if ["owner", "me"].contains(login) { "write" } else { "read" }})
            }
            ("GET", ["commits", commit, "check-runs"]) => {
                json!({"check_runs": self.checks.get(*commit).cloned().unwrap_or_default()})
            }
            ("GET", ["commits", _, "status"]) => json!({"state": "pending", "statuses": []}),
            ("GET", ["actions", "runs"]) => json!({"workflow_runs": []}),
            ("GET", ["actions", "jobs", _, "logs"]) => return (302, Value::Null),
            ("GET", ["branches", _]) => {
                json!({"protection": {"required_status_checks": {"contexts": self.required}}})
            }
            ("GET", ["rules", "branches", _]) => json!([]),
            _ => return (404, json!({"message": "Not Found"})),
        };
        (200, found)
    }
}
