use crate::git::{Repo, UNTRACKED_LIMIT};
use std::path::Path;
use std::process::Command;

const START: &str = r"
git init -q . && mkdir -p src/deep logs out && printf '*.log\nout/\nheld/*\n!held/keep\n' >.gitignore
for file in a b src/c src/deep/d ':(odd)'; do echo 1 >$file; done
printf '1\r\n' >dos && echo '# none' >.gitattributes && ln -s a link && git add -A
git -c user.name=t -c user.email=t@example.com commit -qm start
mkdir held && for file in new .env logs/x.log out/x held/x; do echo 1 >$file; done";

/// `$F` is a file, and `$N` is a digit, so that many writes keep the size.
const WRITES: [&str; 4] = [
    "echo $N >$F",
    "echo $N >>$F",
    "echo $N >$F.part && mv $F.part $F",
    r#"printf "$N\r\n" >$F"#,
];
const OTHER_STEPS: [&str; 22] = [
    "rm -f $F",
    "chmod +x $F",
    "touch -d 2001-01-01 $F",
    "cp -p $F .git/was && echo $N >$F && touch -r .git/was $F",
    "echo $N >logs/keep",
    "echo $N >held/keep",
    "mkdir -p fresh/$N && echo $N >fresh/$N/file",
    "ln -sfn b link",
    "echo $F >>.gitignore",
    "echo '*.log' >.gitignore",
    "echo $F >.git/info/exclude",
    "git config core.excludesFile .git/more && echo $F >.git/more",
    "echo $F >.git/more",
    "echo '* text' >.gitattributes",
    "git config core.autocrlf input",
    "git config core.ignoreStat true",
    "git add -f $F",
    "git rm -qf --cached $F",
    "git update-index --assume-unchanged $F",
    "git update-index --skip-worktree $F",
    "git init -q src/deep",
    "dd if=/dev/null of=new bs=1 seek=$LARGE",
];
const FILES: [&str; 10] = [
    "a",
    "b",
    "dos",
    "src/c",
    "src/deep/d",
    "new",
    ".env",
    "logs/x.log",
    "out/x",
    "held/x",
];

fn sh(folder: &Path, script: &str) -> bool {
    let output = Command::new("sh")
        .args(["-c", script])
        .current_dir(folder)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("LARGE", (UNTRACKED_LIMIT + 1).to_string())
        .output();
    output.unwrap().status.success()
}

/// One that remembers, and one that does not.
fn started(folder: &Path) -> (Repo, Repo) {
    assert!(sh(folder, START));
    let plain = Repo::discover(folder).unwrap();
    let mut remembering = plain.clone();
    remembering.start_remembering();
    (remembering, plain)
}

#[test]
fn a_remembered_snapshot_equals_one_taken_anew() {
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let folder = tempfile::tempdir().unwrap();
        let (remembering, plain) = started(folder.path());
        let mut story = String::new();
        for _ in 0..30 {
            let steps: &[&str] = if random.u8(..3) == 0 {
                &OTHER_STEPS
            } else {
                &WRITES
            };
            let step = random.choice(steps).unwrap();
            let file = random.choice(FILES).unwrap();
            let script = format!("F={file} N={}; {step}\n", random.u8(..10));
            // A step may find its file gone.
            sh(folder.path(), &script);
            story += &script;
            let snapshot = remembering.unkept_snapshot().unwrap();
            assert_eq!(snapshot, plain.unkept_snapshot().unwrap(), "{story}");
            let ignored = remembering.ignored_beside(&snapshot).unwrap();
            assert_eq!(ignored, plain.ignored().unwrap(), "{story}");
        }
    }
}

#[test]
fn after_a_plain_write_git_reads_only_that_file() {
    let folder = tempfile::tempdir().unwrap();
    let (remembering, plain) = started(folder.path());
    // A whole snapshot puts each untracked file through its filter, which counts here.
    let counting = "git config filter.count.clean 'echo >>.git/count; cat'
        echo 'new filter=count' >.git/info/attributes && touch -d 2001-01-01 new";
    assert!(sh(folder.path(), counting));
    let count = || std::fs::read(plain.git_dir.join("count")).unwrap().len();
    // Files that were written a moment ago are read again in any case.
    let is_short = (0..500).any(|round| {
        remembering.unkept_snapshot().unwrap();
        let before = count();
        assert!(sh(folder.path(), &format!("echo {round} >a")));
        let snapshot = remembering.unkept_snapshot().unwrap();
        let is_short = count() == before;
        assert_eq!(snapshot, plain.unkept_snapshot().unwrap());
        is_short
    });
    assert!(is_short);
}
