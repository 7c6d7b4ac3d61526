//! Repositories whose filter encrypts some files, as git-crypt's does.

use crate::safe_open_files::REACHABLE;
use crate::safe_rewinds::{with_one_step, work};
use crate::safe_worktrees::run_apart;
use crate::support::*;

/// Like git-crypt, the filter needs a key in the work tree's own git directory.
fn with_a_vault() -> Project {
    let project = Project::new();
    project.install_all(&["tail"]);
    let key = "test -e $(git rev-parse --git-dir)/git-crypt/key";
    project.write(".git/git-crypt/key", "key");
    project.write(".gitattributes", "vault/** filter=crypt\n");
    project.write("vault/prod", "pin is private\n");
    project.sh(&format!(
        r#"git config filter.crypt.clean '{key} && printf "\0GITCRYPT\0" && tr a-z A-Z'
           git config filter.crypt.smudge '{key} && tail -c +11 | tr A-Z a-z'
           git config filter.crypt.required true
           git add -A; git commit -qm Vault"#
    ));
    project
}

#[test]
fn a_worktree_gets_the_keys_and_a_new_rule_counts_when_it_is_applied() {
    let project = with_a_vault();
    let work =
        "mkdir keys; cat vault/prod > keys/new; echo 'keys/** filter=crypt' >> .gitattributes";
    run_apart(&project, work);
    project.devdeck(&["worktree", "apply"]).exits(0);
    assert_eq!(project.read("keys/new"), "pin is private\n");
    assert!(project.has(".git/git-crypt/key"));
}

#[test]
fn a_file_that_has_lost_its_filter_is_held_back() {
    for work in [
        "mv vault/prod production",
        "echo > .gitattributes; echo more >> vault/prod",
    ] {
        let project = with_a_vault();
        project.sh(work);
        for note in ["one", "two"] {
            project.write(note, note);
            project
                .devdeck(&["commit", "-m", "Work"])
                .exits(0)
                .says("would be committed as plain text");
        }
        assert_lacks(&project.sh("git log -p --text"), "pin is private");
    }
}

#[test]
fn a_decrypted_copy_is_held_back_and_another_file_of_the_same_name_is_not() {
    let project = Project::new();
    project.commit("db.yml.age", "age-encryption.org/v1\nsealed\n");
    project.commit("GUIDE.md", concat!("pin: ENC[AES256", "_GCM,data:6162]\n"));
    project.commit("emptied.yml", "$ANSIBLE_VAULT;1.1;AES256\n6162\n");
    project.commit("db/main.yml", "$ANSIBLE_VAULT;1.1;AES256\n6162\n");
    project
        .sh("rm db.yml.age db/main.yml; echo pin > db.yml; mkdir web; echo tasks > web/main.yml");
    project.write("GUIDE.md", "No example.\n");
    project.write("emptied.yml", "");
    project.devdeck(&["commit", "-m", "Work"]).exits(0);
    assert_eq!(
        project.sh("git status --short"),
        " D db.yml.age\n?? db.yml\n"
    );
}

#[test]
fn age_keys_and_what_sops_has_decrypted_stay_out_of_snapshots_and_commits() {
    let project = with_one_step("");
    let key = format!(
        "# created: 2024-01-01T00:00:00Z\n# public key: age1{}\nAGE-SECRET-KEY-1{}\n",
        "q".repeat(58),
        "Q7".repeat(29)
    );
    for name in ["keys.txt", "age.agekey", "identity"] {
        project.write(name, &key);
    }
    for name in ["secrets.dec.yaml", "values.yaml.dec", ".decrypted~db.yaml"] {
        project.write(name, "password: Q7Q7Q7\n");
    }
    project.write("sales.dec.json", "{}\n");
    work(&project, "echo agent > made");
    project.devdeck(&["commit", "-m", "Work"]).exits(0);
    let committed = project.sh("git show --format= --name-only");
    assert_eq!(committed, "made\nsales.dec.json\n");
    assert_lacks(&project.sh(REACHABLE), "Q7Q7Q7");
}

#[test]
fn a_secret_file_that_sops_has_written_again_is_committed_and_one_edited_by_hand_is_not() {
    let encrypted = |data: &str| {
        let value = format!("ENC[AES256_GCM,data:{data},iv:yQLFJ,type:str]");
        format!("DB_PASSWORD={value}\nsops_mac={value}\n")
    };
    let project = Project::new();
    project.commit(".env.production", &encrypted("N8ni"));
    project.write(".env.production", encrypted("k2Ab"));
    project.devdeck(&["commit", "-m", "Rotate"]).exits(0);
    project.write(".env.production", encrypted("Zz90") + "MAIL=hunter\n");
    project
        .devdeck(&["commit", "-m", "Add"])
        .exits(1)
        .says("held back");
}
