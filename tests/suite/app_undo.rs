//! `/undo` and `/rewind` in the chat.

use crate::safe_rewinds::kept_copies;
use crate::support::keys::*;
use crate::support::*;
use serde_json::json;

fn chatting() -> Project {
    Project::with(&[
        json!({"when": "Mend it", "do": [{"edit": ["add.sh", FIXED]}, {"say": "Mended."}]}),
        json!({"when": "Note it", "do": [{"unasked": "echo note > notes; rm -f local.db"}, {"say": "Noted."}]}),
        json!({"when": "Hang", "do": [{"edit": ["half", "half"]}, {"say": "Half done"}, {"hang": true}]}),
        json!({"do": [{"say": "Nothing to do."}]}),
    ])
}

/// Says `message`, and waits for the end of the turn.
fn say(app: &mut App, message: &str, reply: &str) {
    app.enter(message).sees(reply);
    app.loses("Esc");
}

#[test]
fn undo_previews_spares_the_users_edits_and_tells_the_agent() {
    let project = chatting();
    project.write("add.sh", format!("{BROKEN}# uncommitted\n"));
    let mut app = App::open(&project);
    app.enter("/undo").sees("No turn of this chat has changed");
    say(&mut app, "Mend it", "Mended.");
    say(&mut app, "Why?", "Nothing to do.");
    project.write("add.sh", format!("# later\n\n{FIXED}"));
    project.write("mine", "mine");

    assert_has(&app.enter("/undo").sees("M add.sh"), "Mend it");
    app.pick("Leave it as it is").loses("M add.sh");
    assert_eq!(project.read("add.sh"), format!("# later\n\n{FIXED}"));
    app.enter("/undo")
        .pick("Take the changes back")
        .sees("The files are as before");
    assert_eq!(
        project.read("add.sh"),
        format!("# later\n\n{BROKEN}# uncommitted\n")
    );
    assert!(project.has("mine"));

    app.enter("And now?");
    assert_has(&project.await_prompt("main", 2), "I took back your changes");
}

#[test]
fn rewind_picks_an_earlier_turn_and_can_itself_be_taken_back() {
    let project = chatting();
    project.sh("echo '*.db' > .gitignore; echo rows > local.db");
    let mut app = App::open(&project);
    say(&mut app, "Mend it", "Mended.");
    say(&mut app, "Note it", "D local.db");
    app.enter("/rewind").sees("To before which message?");
    app.press(DOWN).press(ENTER).sees("D notes");
    app.pick("Take the changes back")
        .sees("The files are as before");
    assert_eq!(project.sh("git status --short"), "?? .gitignore\n");
    assert_eq!(project.read("local.db"), "rows\n");

    app.enter("/rewind --undo").sees("changes are back");
    assert_eq!(project.read("add.sh"), FIXED);
    let preview = app.enter("/undo").sees("▏ D notes");
    assert_lacks(&preview, "▏ M add.sh");
}

#[test]
fn the_conversation_and_the_agent_learn_that_an_undo_was_taken_back() {
    let project = chatting();
    let mut app = App::open(&project);
    say(&mut app, "Mend it", "Mended.");
    app.enter("/undo").sees("M add.sh");
    app.pick("Take the changes back")
        .sees("The files are as before");
    app.enter("/rewind --undo").sees("changes are back");
    app.enter("Note it");
    assert_has(&project.await_prompt("main", 1), "I restored the changes");
    drop(app);
    App::launch(&project, &["--continue"], 100, 40).sees("changes are back");
}

#[test]
fn a_turn_of_a_command_agent_can_be_undone_in_a_later_app() {
    let project = Project::new();
    project.command_agent("git show HEAD:add.sh > add.sh; echo Restored.");
    project.write("add.sh", "uncommitted\n");
    let mut app = App::open(&project);
    say(&mut app, "Tidy up", "Restored.");
    drop(app);
    let mut app = App::launch(&project, &["--continue"], 100, 30);
    app.sees("Restored.");
    app.enter("/undo")
        .pick("Take the changes back")
        .sees("The files are as before");
    assert_eq!(project.read("add.sh"), "uncommitted\n");
    drop(app);

    project.devdeck(&["clean", "--older-than", "0"]).exits(0);
    assert_eq!(project.sh("git for-each-ref refs/devdeck"), "");
}

#[test]
fn a_turn_that_a_kill_cut_off_can_be_undone() {
    let project = chatting();
    let mut app = App::open(&project);
    app.enter("Hang").sees("Half done");
    app.signal(nix::sys::signal::Signal::SIGKILL);
    app.exit_code();
    let mut app = App::launch(&project, &["--continue"], 100, 30);
    app.sees("Hang");
    app.enter("/undo").sees("D half");
    app.pick("Take the changes back").sees("Saved:");
    assert!(!project.has("half"));
}

#[test]
fn clean_keeps_a_draft_that_a_cut_off_turn_overwrote() {
    let project = chatting();
    project.write("half", "my draft");
    let mut app = App::open(&project);
    app.enter("Hang").sees("Half done");
    app.signal(nix::sys::signal::Signal::SIGKILL);
    app.exit_code();
    let ran = project.devdeck(&["clean", "--older-than", "0"]).exits(0);
    assert_eq!(kept_copies(&project, &ran.stderr), ["my draft"]);
}

#[test]
fn a_file_that_the_user_deleted_after_a_kill_stays_deleted() {
    let project = chatting();
    project.write("own/draft", "draft");
    let mut app = App::open(&project);
    app.enter("Hang").sees("Half done");
    app.signal(nix::sys::signal::Signal::SIGKILL);
    app.exit_code();
    project.sh("rm own/draft");
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(60);
    let folder = std::fs::File::open(project.root.join("own")).unwrap();
    folder.set_modified(later).unwrap();

    let mut app = App::launch(&project, &["--continue"], 100, 30);
    app.sees("Hang");
    assert_has(&app.enter("/undo").sees("D half"), "! own/draft");
    app.pick("Take the changes back").sees("These files stay");
    assert!(!project.has("own/draft"));
    let saved = project.sh("cat .devdeck/output/conflicts/*/own/draft");
    assert_eq!(saved, "draft");
}

#[test]
fn an_undo_of_committed_work_says_that_it_took_nothing_back() {
    let project = chatting();
    let mut app = App::open(&project);
    say(&mut app, "Mend it", "Mended.");
    project.sh("git commit -qam Mend");
    app.enter("/undo")
        .pick("Take the changes back")
        .sees("No file was taken back");
    assert_eq!(project.read("add.sh"), FIXED);
}

#[test]
fn a_turn_whose_changes_are_stashed_can_be_undone_once_they_are_back() {
    let project = chatting();
    let mut app = App::open(&project);
    say(&mut app, "Mend it", "Mended.");
    project.sh("git stash -q");
    app.enter("/undo").sees("stays in the stash");
    project.sh("git stash pop -q");
    app.enter("/undo")
        .pick("Take the changes back")
        .sees("The files are as before");
    assert_eq!(project.read("add.sh"), BROKEN);
}

#[test]
fn a_turn_that_is_partly_stashed_stays_until_all_of_it_is_taken_back() {
    let project = Project::with(&[
        json!({"when": "Both", "do": [{"edit": ["add.sh", FIXED]}, {"edit": ["new", "new"]}, {"say": "Both done."}]}),
        json!({"do": [{"edit": ["first", "1"]}, {"say": "One done."}]}),
    ]);
    let mut app = App::open(&project);
    say(&mut app, "Begin it", "One done.");
    app.enter("/undo")
        .pick("Take the changes back")
        .sees("as before");
    say(&mut app, "Both", "Both done.");
    project.sh("git stash -q");
    app.enter("/undo").sees("! add.sh  stays in the stash");
    app.pick("Take the changes back").sees("These files stay");
    assert!(!project.has("new"));

    app.enter("/rewind --undo").sees("changes are back");
    project.sh("git stash pop -q");
    app.enter("/undo").sees("▏ M add.sh");
    app.pick("Take the changes back").sees("as before \"Both");
    assert_eq!(project.sh("git status --short"), "");
    app.enter("/undo").sees("No turn of this chat");
}

#[test]
fn a_stash_during_the_preview_does_not_use_up_the_turn() {
    let project = chatting();
    let mut app = App::open(&project);
    say(&mut app, "Mend it", "Mended.");
    app.enter("/undo").sees("Take the changes back");
    project.sh("git stash -q");
    app.pick("Take the changes back").sees("stays in the stash");
    project.sh("git stash pop -q");
    app.enter("/undo")
        .pick("Take the changes back")
        .sees("The files are as before");
    assert_eq!(project.read("add.sh"), BROKEN);
}

#[test]
fn undo_leaves_what_another_chat_or_a_run_wrote_during_the_turn() {
    let project = Project::new();
    project.workflow("one", "[[steps]]\nid = 'one'\nprompt = 'For the run'\n");
    project.command_agent(
        "case $(cat) in
         *Slowly*) echo a > own; echo yes > ../began; until [ -e ../go ]; do sleep 0.02; done;;
         *Quickly*) echo b > chats;;
         *Briefly*) echo d > undone;;
         *) echo c > runs;;
         esac; echo Written",
    );
    let mut app = App::open(&project);
    app.enter("Slowly");
    project.await_file("../began".as_ref());
    say(&mut App::open(&project), "Quickly", "Written");
    project.run("one").exits(0);
    let mut third = App::open(&project);
    say(&mut third, "Briefly", "Written");
    third
        .enter("/undo")
        .pick("Take the changes back")
        .sees("The files are as before");
    project.write("../go", "");
    app.sees("Written");
    app.loses("Esc");
    app.enter("/undo")
        .pick("Take the changes back")
        .sees("stay as they are: chats, runs");
    assert!(!project.has("own"));
}

#[test]
fn undo_leaves_what_was_written_while_the_agent_had_no_tool_at_work() {
    // An unreported command stands in for the user's editor.
    let meanwhile = |script| {
        [
            json!({"pause": 2500}),
            json!({"unasked": script}),
            json!({"pause": 1100}),
        ]
    };
    let mut mending = vec![json!({"bash": "echo agent > made; echo '# agent' >> add.sh"})];
    mending.extend(meanwhile(
        "for file in notes .env; do echo mine >> $file; done; (echo '# mine'; cat add.sh) > new; mv new add.sh",
    ));
    mending.push(json!({"say": "Mended."}));
    let mut answering = meanwhile("echo more >> notes").to_vec();
    answering.push(json!({"say": "Because."}));
    let project = Project::with(&[
        json!({"when": "Why", "do": answering}),
        json!({"do": mending}),
    ]);
    project.write(".env", "KEY=1\n");
    let mut app = App::open(&project);
    say(&mut app, "Mend it", "Mended.");
    say(&mut app, "Why?", "Because.");

    let preview = app.enter("/undo").sees("count as yours: add.sh, notes");
    assert_has(&preview, "before \"Mend it\"");
    app.pick("Take the changes back")
        .sees("These files stay as they are: .env.");
    assert_eq!(project.read("notes"), "mine\nmore\n");
    assert_eq!(project.read(".env"), "KEY=1\nmine\n");
    assert_eq!(project.read("add.sh"), format!("# mine\n{BROKEN}"));
    assert!(!project.has("made"));
}

#[test]
fn an_undo_in_a_project_that_was_moved_says_so() {
    let project = chatting();
    let mut app = App::open(&project);
    say(&mut app, "Mend it", "Mended.");
    std::fs::rename(&project.root, project.root.with_file_name("moved")).unwrap();
    app.enter("/undo").sees("the project is no longer in");
}
