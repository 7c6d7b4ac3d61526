//! Rules that allow a command with any flags and values after its first words.

use super::analysis::{Effect, Risk};

/// How such a rule is saved and shown. No command can have it as its exact rule.
const MARK: &str = "[prefix] ";

/// What follows one of these words is code, a package, a query or another machine.
const OPEN_ENDED: &[&str] = &[
    "add",
    "api",
    "awk",
    "bash",
    "bun",
    "bunx",
    "call",
    "curl",
    "deno",
    "dlx",
    "doas",
    "docker",
    "env",
    "eval",
    "exec",
    "fish",
    "get",
    "i",
    "install",
    "invoke",
    "kubectl",
    "lua",
    "mongo",
    "mongosh",
    "mysql",
    "node",
    "npx",
    "perl",
    "php",
    "pipx",
    "podman",
    "psql",
    "python",
    "python3",
    "query",
    "redis-cli",
    "rsync",
    "ruby",
    "scp",
    "sed",
    "sh",
    "shell",
    "sql",
    "sqlite3",
    "ssh",
    "su",
    "sudo",
    "uvx",
    "wget",
    "x",
    "xargs",
    "zsh",
];

/// A command with one of these in any word is allowed only exactly.
const GRAVE: &[&str] = &[
    "apply",
    "clean",
    "clear",
    "delete",
    "deploy",
    "destroy",
    "down",
    "drop",
    "erase",
    "f",
    "flush",
    "force",
    "hard",
    "kill",
    "migrate",
    "overwrite",
    "prod",
    "production",
    "prune",
    "publish",
    "purge",
    "push",
    "release",
    "remove",
    "reset",
    "rm",
    "rollback",
    "truncate",
    "upload",
    "wipe",
    "y",
    "yes",
];

/// It needs no quotes, and leads nowhere outside the project.
fn is_plain(word: &str) -> bool {
    let leads_out = |part: &str| part.starts_with('/') || part.contains("..");
    word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=:,+".contains(c))
        && !word.split(['=', ':', ',']).any(leads_out)
        // As in `-o/etc/hosts`.
        && !(word.starts_with('-') && word.split('=').next().is_some_and(|flag| flag.contains('/')))
}

fn is_grave(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    word.split(|c: char| !c.is_ascii_alphanumeric())
        .any(|part| GRAVE.contains(&part))
}

/// A program or a subcommand, as against a flag, a file or a value.
fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_lowercase())
        && word
            .chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_:".contains(c))
}

/// The program with all of its subcommands, so `gh pr view` stands for neither `gh pr merge` nor
/// `gh pr view all`. `None` where the words that follow could change what is at stake.
pub fn rule(effect: &Effect) -> Option<String> {
    let words: Vec<&str> = effect.rule.split(' ').collect();
    if effect.risk != Risk::Unknown || words.iter().any(|word| !is_plain(word) || is_grave(word)) {
        return None;
    }
    let names: Vec<&str> = words.into_iter().take_while(|word| is_name(word)).collect();
    let is_open_ended =
        names.last() == Some(&"run") || names.iter().any(|name| OPEN_ENDED.contains(name));
    (names.len() >= 2 && !is_open_ended).then(|| format!("{MARK}{}", names.join(" ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prefix(command: &str, risk: Risk) -> Option<String> {
        rule(&Effect {
            risk,
            subject: command.to_owned(),
            rule: command.to_owned(),
        })
    }

    #[test]
    fn only_a_program_with_its_subcommands_and_plain_arguments_has_a_prefix() {
        for (command, wanted) in [
            ("gh issue view 12", "gh issue view"),
            ("buf lint --path api/v1.proto", "buf lint"),
            (
                "npm run storybook:snap -- --quiet",
                "npm run storybook:snap",
            ),
        ] {
            assert_eq!(
                prefix(command, Risk::Unknown),
                Some(format!("{MARK}{wanted}"))
            );
            assert_eq!(prefix(command, Risk::Publish), None);
        }
        for command in [
            "tool",
            "tool --check a.txt",
            "./tool gen",
            "sudo tool gen",
            "docker run alpine",
            "npm install left-pad",
            "uv run --with x y",
            "tool gen --force",
            "tool db:drop",
            "tool gen --out=/etc/hosts",
            "tool gen -o/etc/hosts",
            "tool gen ../other",
            "tool gen ~/x",
            "tool gen 'a b'",
            "tool gen $X",
            "tool gen; other",
            "tool gen\nother",
            "cd src && tool gen",
            "make gen [script 0a1b]",
            "[prefix] tool gen",
        ] {
            assert_eq!(prefix(command, Risk::Unknown), None, "{command}");
        }
    }
}
