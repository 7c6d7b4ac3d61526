//! Real Chromium through the router, between servers that the test starts on loopback.

use crate::real_agents::installed;
use crate::support::*;
use serde_json::json;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

type Requests = Arc<Mutex<Vec<String>>>;

/// Each page is its status line, headers and body. Gives `host:port`, and the paths that were asked for.
fn site(pages: Vec<(&'static str, String)>) -> (String, Requests) {
    let (listener, asked) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        Requests::default(),
    );
    let (host, log) = (listener.local_addr().unwrap().to_string(), asked.clone());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let (pages, log) = (pages.clone(), log.clone());
            std::thread::spawn(move || {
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
            });
        }
    });
    (host, asked)
}

fn html(body: &str) -> String {
    format!("200 OK\r\ncontent-type: text/html; charset=utf-8\r\n\r\n<title>Page</title>{body}")
}

/// Debian's `chromium` is a script that needs the usual tools.
fn project() -> Project {
    installed("");
    let mut project = Project::new();
    project
        .env
        .iter_mut()
        .filter(|(name, _)| name == "PATH")
        .for_each(|(_, path)| {
            let tools = [
                "chromium", "uname", "id", "sed", "stat", "find", "awk", "readlink", "dirname",
            ];
            tools.iter().for_each(|tool| {
                std::os::unix::fs::symlink(which::which(tool).unwrap(), format!("{path}/{tool}"))
                    .unwrap()
            });
        });
    project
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
    let (mut router, at) = (
        Router::start(&project, "guarded"),
        |path: &str| json!({"url": format!("http://{host}{path}")}),
    );
    let read = router.call("browser.browser_read", at("/"));
    let wanted = [
        "Title: Page",
        "# Guide",
        &format!("[Next](http://{host}/next)"),
        "```rust\na < b",
        "Fetched later",
        &format!("Refused as private: {other}"),
    ];
    wanted.iter().for_each(|text| assert_has(&read, text));
    ["Unseen", "WebSocket", "p {}"]
        .iter()
        .for_each(|text| assert_lacks(&read, text));
    let later = router.call(
        "browser.browser_read",
        json!({"url": format!("http://{host}/"), "offset": 2, "maxChars": 5}),
    );
    assert_has(&later, "\nGuide\n\n[Characters 2 to 7 of");
    assert_eq!(
        asked
            .lock()
            .unwrap()
            .iter()
            .filter(|path| *path == "/")
            .count(),
        1
    );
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
    assert_eq!((reached.lock().unwrap().len(), router.children()), (0, 1));
    drop(router);
    assert_eq!(
        glob::glob(&format!(
            "{}/devdeck-browser-*",
            project.aside("tmp").display()
        ))
        .unwrap()
        .count(),
        0
    );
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
    let (project, port) = (project(), free_port());
    project.configure(&format!("[browser]\ncdp_port = {port}"));
    let mut router = Router::start(&project, "auto-all");
    router.refuses("browser.chrome_tabs", json!({}), "--remote-debugging-port");
    let own = [
        format!("--remote-debugging-port={port}"),
        format!("--user-data-dir={}", project.aside("chrome").display()),
        format!("http://{host}/login"),
    ];
    let chrome = Running::start(
        project
            .command("chromium")
            .args(["--headless", "--no-sandbox", "--disable-gpu"])
            .args(own),
    );
    until(
        || chrome.printed("err"),
        || {
            asked
                .lock()
                .unwrap()
                .contains(&"/in".to_owned())
                .then_some(())
        },
    );

    let id = router
        .call("browser.chrome_tabs", json!({}))
        .lines()
        .nth(1)
        .unwrap()
        .split(' ')
        .nth(1)
        .unwrap()
        .to_owned();
    router.call(
        "browser.chrome_act",
        json!({"action": "navigate", "tabId": id, "url": format!("http://{host}/form")}),
    );
    assert_has(
        &router.call("browser.chrome_tabs", json!({})),
        &format!("{id} Page http://{host}/form"),
    );
    let tree = router.call("browser.chrome_tree", json!({"tabId": id}));
    ["textbox \"Email\" = \"old\"", "button \"Save\""]
        .iter()
        .for_each(|text| assert_has(&tree, text));
    assert_lacks(&tree, "hunter2");
    router.call(
        "browser.chrome_act",
        json!({"action": "type", "role": "textbox", "name": "email", "text": "a@example.com"}),
    );
    router.call(
        "browser.chrome_act",
        json!({"action": "press_key", "selector": "#mail", "key": "Enter"}),
    );
    assert_has(
        &router.call("browser.browser_read", json!({"mode": "active"})),
        "user=me sent a@example.com",
    );
    router.refuses(
        "browser.chrome_act",
        json!({"action": "click", "selector": "button"}),
        "2 elements match",
    );
    router.call(
        "browser.chrome_act",
        json!({"action": "click", "role": "button", "name": "Save"}),
    );
    router.call(
        "browser.chrome_act",
        json!({"action": "wait", "role": "StaticText", "name": "Saved"}),
    );
    router.refuses(
        "browser.chrome_act",
        json!({"action": "click", "name": "Cancel"}),
        "is disabled",
    );
    router.refuses(
        "browser.chrome_act",
        json!({"action": "click", "name": "Under"}),
        "covered by a <i>",
    );
    router.call(
        "browser.chrome_act",
        json!({"action": "type", "selector": "select", "text": "blue"}),
    );
    assert_has(
        &router.call("browser.browser_read", json!({"mode": "active"})),
        "\nblue\n",
    );
    router.call(
        "browser.chrome_act",
        json!({"action": "scroll", "scrollDelta": -100}),
    );
    assert!(
        router.result("browser.chrome_screenshot", json!({}))["content"][1]["data"]
            .as_str()
            .unwrap()
            .starts_with("/9j/")
    );
    router.refuses(
        "browser.chrome_act",
        json!({"action": "navigate", "url": "chrome://settings"}),
        "Only http and https",
    );
    router.refuses("browser.chrome_tree", json!({"tabId": "gone"}), &id);
    Router::start(&project, "guarded").refuses(
        "browser.chrome_act",
        json!({"action": "click", "name": "Save"}),
        "needs a person's approval",
    );
}
