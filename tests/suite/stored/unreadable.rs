//! A state file of the app's that is damaged, or from a newer devdeck, is reported and left as it is.

use super::restored;
use crate::support::*;

const FILES: [&str; 3] = [
    ".git/devdeck/messages.json",
    ".git/devdeck/unsent/2147483647.json",
    ".git/devdeck/chats/1798282777573-14991.json",
];

fn assert_reported_and_kept(content: &str, reports: [&str; 3]) {
    let (project, _server) = restored(&[]);
    for file in FILES {
        project.write(file, content);
    }
    let mut app = App::launch(&project, &["--continue"], 240, 50);
    for report in reports {
        app.sees(report);
    }
    app.enter("hello").until("its answer", |screen| {
        screen.contains("Done.") && !screen.contains("Working")
    });
    app.enter("/quit").exit_code();
    for file in FILES {
        assert_eq!(project.read(file), content, "{file}");
    }
}

#[test]
fn damaged_files_of_the_app_are_reported_and_kept() {
    assert_reported_and_kept(
        r#"{"version":1,"tex"#,
        [
            "the message history is damaged",
            "the unsent text is damaged",
            "the chat is damaged",
        ],
    );
}

#[test]
fn files_of_a_newer_app_are_reported_and_kept() {
    assert_reported_and_kept(
        r#"{"version":2,"messages":[],"text":"later","agent":"builtin"}"#,
        [
            "this message history has format 2",
            "this unsent text has format 2",
            "this chat has format 2",
        ],
    );
}
