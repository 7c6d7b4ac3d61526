//! Real Chromium through the router, between servers that the test starts on loopback.

use crate::real_agents::installed;
use crate::support::*;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

/// Each path, with its status line, headers and body.
type Pages = Vec<(&'static str, String)>;
/// The paths that were asked for.
type Requests = Arc<Mutex<Vec<String>>>;

/// Serves the pages, and gives the server's `host:port`.
fn site(pages: Pages) -> (String, Requests) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    let requests = Requests::default();
    let log = requests.clone();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let pages = pages.clone();
            let log = log.clone();
            std::thread::spawn(move || answer(stream, &pages, &log));
        }
    });
    (host, requests)
}

fn answer(mut stream: TcpStream, pages: &Pages, log: &Requests) -> std::io::Result<()> {
    let head: Vec<String> = BufReader::new(&stream)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let path = head
        .first()
        .and_then(|line| line.split(' ').nth(1))
        .unwrap_or_default();
    log.lock().unwrap().push(path.to_owned());
    let page = pages
        .iter()
        .find(|(own, _)| *own == path)
        .map_or("404 Absent\r\n\r\nNot here", |(_, page)| page);
    write!(stream, "HTTP/1.0 {page}")
}

fn count(requests: &Requests, path: &str) -> usize {
    let requests = requests.lock().unwrap();
    requests.iter().filter(|asked| *asked == path).count()
}

fn html(body: &str) -> String {
    format!("200 OK\r\ncontent-type: text/html; charset=utf-8\r\n\r\n<title>Page</title>{body}")
}

/// Debian's `chromium` is a script that needs the usual tools.
fn project() -> Project {
    installed("");
    let project = Project::new();
    for tool in "chromium uname id sed stat find awk readlink dirname".split(' ') {
        project.install(tool, &which::which(tool).unwrap());
    }
    project
}

/// Starts a Chrome as the user would, and returns when its page has asked for `/in`.
fn users_chrome(project: &Project, port: u16, url: &str, requests: &Requests) -> Running {
    let chrome = Running::start(
        project
            .command("chromium")
            .args(["--headless", "--no-sandbox", "--disable-gpu"])
            .arg(format!("--remote-debugging-port={port}"))
            .arg(format!(
                "--user-data-dir={}",
                project.aside("chrome").display()
            ))
            .arg(url),
    );
    until(
        || chrome.printed("err"),
        || (count(requests, "/in") > 0).then_some(()),
    );
    chrome
}

#[track_caller]
fn act(router: &mut Router, action: Value) -> String {
    router.call("browser.chrome_act", action)
}

#[track_caller]
fn read_active(router: &mut Router) -> String {
    router.call("browser.browser_read", json!({"mode": "active"}))
}

#[test]
#[ignore = "needs Chromium; .ci/run installs it"]
fn headless_gives_paged_markdown_after_scripts_and_reaches_no_other_private_address() {
    let (other, reached) = site(vec![("/", html("Private"))]);
    let page = format!(
        "<style>p {{}}</style><h1>Guide</h1><p hidden>Unseen</p><a href=/next>Next</a><pre><code class=language-rust>a &lt; b</code></pre><p id=late></p>\
         <iframe src=http://{other}/></iframe><script src=http://{other}/a.js></script>\
         <script>new WebSocket('ws://{other}/'); alert('Hi'); fetch('/data').then(r => r.text()).then(t => late.textContent = t)</script>"
    );
    let deep = "<script>let at = document.documentElement.appendChild(document.createElement('body')); \
                for (let n = 0; n < 1500; n++) at = at.appendChild(document.createElement('b')); at.textContent = 'Deep'</script>";
    let (host, asked) = site(vec![
        ("/", html(&page)),
        ("/data", "200 OK\r\n\r\nFetched later".into()),
        ("/deep", html(deep)),
        (
            "/away",
            format!("302 Found\r\nlocation: http://{other}/\r\n\r\n"),
        ),
        (
            "/file",
            "302 Found\r\nlocation: file:///absent\r\n\r\n".into(),
        ),
    ]);
    let project = project();
    project.configure(&format!("[browser]\nallow_hosts = ['{host}']"));
    let mut router = Router::start(&project, "guarded");
    let at = |path: &str| json!({"url": format!("http://{host}{path}")});
    let read = router.call("browser.browser_read", at("/"));
    let wanted = [
        "Title: Page",
        "# Guide",
        &format!("[Next](http://{host}/next)"),
        "```rust\na < b",
        "Fetched later",
        &format!("Refused as private: {other}"),
    ];
    for text in wanted {
        assert_has(&read, text);
    }
    for text in ["Unseen", "WebSocket", "p {}"] {
        assert_lacks(&read, text);
    }
    let later = router.call(
        "browser.browser_read",
        json!({"url": format!("http://{host}/"), "offset": 2, "maxChars": 5}),
    );
    assert_has(&later, "\nGuide\n\n[Characters 2 to 7 of");
    assert_eq!(count(&asked, "/"), 1);
    assert_has(&router.call("browser.browser_read", at("/deep")), "Deep");
    assert_has(
        &router.call("browser.browser_read", at("/absent")),
        "Status: 404",
    );
    router.refuses("browser.browser_read", at("/away"), "Refused as private");
    router.refuses("browser.browser_read", at("/file"), "did not load");
    router.refuses(
        "browser.browser_read",
        json!({"url": format!("http://{other}/")}),
        "`allow_hosts`",
    );
    router.refuses(
        "browser.browser_read",
        json!({"url": "file:///absent"}),
        "Only http and https",
    );
    assert_eq!(reached.lock().unwrap().len(), 0);
    assert_eq!(router.children(), 1);
    drop(router);
    let profiles = format!("{}/devdeck-browser-*", project.aside("tmp").display());
    assert_eq!(glob::glob(&profiles).unwrap().count(), 0);
}

#[test]
#[ignore = "needs Chromium; .ci/run installs it"]
fn active_mode_keeps_the_users_login_and_acts_by_role_name_or_css() {
    let form = "<p id=said></p><form onsubmit=\"said.textContent = document.cookie + ' sent ' + mail.value; return false\">\
                <label>Email <input id=mail value=old></label></form><input type=password aria-label=Password value=hunter2>\
                <div style=height:3000px></div><button onclick=\"said.textContent = 'Saved'\">Save</button><button disabled>Cancel</button>\
                <select onchange=\"said.textContent = value\"><option>red<option>blue</select><p style=position:relative><a href=/>Under</a><i style=position:absolute;inset:0></i>";
    let (host, asked) = site(vec![
        (
            "/login",
            html("<script>document.cookie = 'user=me'; fetch('/in')</script>"),
        ),
        ("/form", html(form)),
    ]);
    let project = project();
    let port = free_port();
    project.configure(&format!("[browser]\ncdp_port = {port}"));
    let router = &mut Router::start(&project, "auto-all");
    router.refuses("browser.chrome_tabs", json!({}), "--remote-debugging-port");
    let _chrome = users_chrome(&project, port, &format!("http://{host}/login"), &asked);

    let tabs = router.call("browser.chrome_tabs", json!({}));
    let id = tabs.lines().nth(1).unwrap().split(' ').nth(1).unwrap();
    let url = format!("http://{host}/form");
    act(
        router,
        json!({"action": "navigate", "tabId": id, "url": url}),
    );
    let tabs = router.call("browser.chrome_tabs", json!({}));
    assert_has(&tabs, &format!("{id} Page {url}"));
    let tree = router.call("browser.chrome_tree", json!({"tabId": id}));
    assert_has(&tree, "textbox \"Email\" = \"old\"");
    assert_has(&tree, "button \"Save\"");
    assert_has(&tree, "button \"Cancel\" disabled");
    assert_lacks(&tree, "hunter2");

    act(
        router,
        json!({"action": "type", "role": "textbox", "name": "email", "text": "a@example.com"}),
    );
    act(
        router,
        json!({"action": "press_key", "selector": "#mail", "key": "Enter"}),
    );
    assert_has(&read_active(router), "user=me sent a@example.com");
    act(
        router,
        json!({"action": "click", "role": "button", "name": "Save"}),
    );
    act(
        router,
        json!({"action": "wait", "role": "StaticText", "name": "Saved"}),
    );
    let refusals = [
        (
            json!({"action": "click", "selector": "button"}),
            "2 elements match",
        ),
        (json!({"action": "click", "selector": "[["}), "must be CSS"),
        (json!({"action": "click", "name": "Cancel"}), "is disabled"),
        (
            json!({"action": "click", "name": "Under"}),
            "covered by a <i>",
        ),
        (
            json!({"action": "navigate", "url": "chrome://settings"}),
            "Only http and https",
        ),
    ];
    for (action, why) in refusals {
        router.refuses("browser.chrome_act", action, why);
    }
    act(
        router,
        json!({"action": "type", "selector": "select", "text": "blue"}),
    );
    assert_has(&read_active(router), "\nblue\n");
    act(router, json!({"action": "scroll", "scrollDelta": -100}));
    let screenshot = router.result("browser.chrome_screenshot", json!({}));
    let picture = screenshot["content"][1]["data"].as_str().unwrap();
    assert!(picture.starts_with("/9j/"));
    router.refuses("browser.chrome_tree", json!({"tabId": "gone"}), id);
    Router::start(&project, "guarded").refuses(
        "browser.chrome_act",
        json!({"action": "click", "name": "Save"}),
        "needs a person's approval",
    );
}

#[test]
#[ignore = "needs Chromium; .ci/run installs it"]
fn keys_reach_the_page_as_from_a_keyboard_and_a_dialog_is_declined() {
    let page = "<input onkeydown=\"said.append(`${event.code} ${event.keyCode}, `)\"><p id=said></p>\
                <button onclick=\"said.append(confirm('Sure?'))\">Delete</button>\
                <script>fetch('/in')</script>";
    let (host, asked) = site(vec![("/", html(page))]);
    let project = project();
    let port = free_port();
    project.configure(&format!("[browser]\ncdp_port = {port}"));
    let _chrome = users_chrome(&project, port, &format!("http://{host}/"), &asked);
    let router = &mut Router::start(&project, "auto-all");

    for key in ["a", "B", "?", "7", "ArrowLeft", "Backspace", "(", "F2"] {
        act(
            router,
            json!({"action": "press_key", "selector": "input", "key": key}),
        );
    }
    let tree = router.call("browser.chrome_tree", json!({}));
    assert_has(&tree, "textbox \"\" = \"aB(7\"");
    let unknown = json!({"action": "press_key", "key": "Return"});
    router.refuses("browser.chrome_act", unknown, "Give `key` as Enter");
    let clicked = act(router, json!({"action": "click", "name": "Delete"}));
    assert_has(&clicked, "asked \"Sure?\" in a dialog, which was declined");
    assert_has(
        &read_active(router),
        "KeyA 65, KeyB 66, Slash 191, Digit7 55, ArrowLeft 37, Backspace 8, Digit9 57, F2 113, false",
    );
}
