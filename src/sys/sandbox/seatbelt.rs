//! Confining a command's writes with macOS's `sandbox-exec`.

use std::path::PathBuf;

const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// It cannot start within another sandbox, so it is tried once.
#[cfg(target_os = "macos")]
pub fn is_available() -> bool {
    static AVAILABLE: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        let words = confining(&[], vec!["/usr/bin/true".to_owned()]);
        let tried = std::process::Command::new(PROGRAM)
            .args(&words[1..])
            .output();
        tried.is_ok_and(|output| output.status.success())
    });
    *AVAILABLE
}

/// `command`, able to write only below `writable`. The paths are parameters, so none can change the profile.
pub fn confining(writable: &[PathBuf], command: Vec<String>) -> Vec<String> {
    let mut profile = String::from("(version 1)(allow default)(deny file-write*)");
    let mut words = vec![PROGRAM.to_owned()];
    // It compares real paths, and `/tmp` is a link there.
    for (number, folder) in writable
        .iter()
        .filter_map(|folder| folder.canonicalize().ok())
        .enumerate()
    {
        profile += &format!("(allow file-write* (subpath (param \"W{number}\")))");
        words.push(format!("-DW{number}={}", folder.display()));
    }
    words.extend(["-p".to_owned(), profile, "--".to_owned()]);
    words.extend(command);
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_folder_is_given_by_its_real_path_and_never_within_the_profile() {
        let parent = tempfile::tempdir().unwrap();
        let real = parent
            .path()
            .canonicalize()
            .unwrap()
            .join("a\")(allow file-write*");
        let link = parent.path().join("link");
        std::fs::create_dir(&real).unwrap();
        std::os::unix::fs::symlink(&real, &link).unwrap();
        let profile = "(version 1)(allow default)(deny file-write*)(allow file-write* (subpath (param \"W0\")))";
        assert_eq!(
            super::confining(&[link], vec!["ls".into()])[1..],
            [
                &format!("-DW0={}", real.display()),
                "-p",
                profile,
                "--",
                "ls"
            ]
        );
    }
}
