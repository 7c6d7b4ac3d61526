//! What a newer devdeck has stored is never called damage.

use crate::support::*;
use serde_json::json;

#[test]
fn a_journal_from_a_newer_devdeck_says_to_upgrade_and_stays_as_it_is() {
    let lines = [
        json!({"version": 3, "at": 1, "events": []}),
        json!({"version": 27, "events": "another shape"}),
        json!({"version": 2, "at": 1, "events": [{"type": "teleported"}]}),
        json!({"version": 1, "at": 1, "events": [{"type": "due", "task": {"kind": "dream"}}]}),
    ];
    for line in lines {
        let project = Project::with(&[json!({"do": []})]);
        project.run("quick").exits(1);
        let journal = project.show()["journal"].as_str().unwrap().to_owned();
        let newer = format!("{}{line}\n", project.read(&journal));
        std::fs::write(&journal, &newer).unwrap();
        for command in ["show", "resume"] {
            let ran = project.devdeck(&[command]).exits(2).says("upgrade devdeck");
            assert_lacks(&ran.stderr, "delete");
        }
        project.devdeck(&["clean", "--older-than", "0"]).exits(0);
        assert_eq!(project.read(&journal), newer);
    }
}
