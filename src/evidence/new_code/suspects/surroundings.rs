//! New code that asks where it runs or who has called it, and so can tell a test from real use.

use super::reading::{NewLine, has_any};
use crate::base::msg;
use crate::evidence::new_code::findings::Suspect;
use crate::evidence::new_code::statements::ChangedFile;
use crate::evidence::tokens::Token;

/// These are as [`super::reading::squeezed`] writes them.
const FINDS_RUNNER: &[&str] = &[
    "_current_test",
    "\"pytest",
    "\"_pytest",
    "\"unittest",
    "jest_worker_id",
    "node_test_context",
    "npm_lifecycle_",
    "\"--test",
    "\"mocha",
    "importpytest",
    "importunittest",
    "fromunittest",
    "\"node:test",
    "\"vitest",
    "meta.vitest",
    "cfg!(test)",
    "(not(test)",
    "(any(test",
    "(all(test",
    "\"rust_test_",
    "testing.testing()",
    "testing.short()",
    "testing.verbose()",
    "lookup(\"test.",
    "\"-test.",
    "\".test)",
    "\"_test.go",
    "\"org.junit",
    "\"junit",
    "\"surefire",
];
/// Ways to look around, each with the words by which a request asks for it.
const LOOKS: [(&[&str], &[&str]); 6] = [
    (
        &[
            "os.environ",
            "getenv(",
            "lookupenv(",
            "process.env",
            "meta.env",
            ").env",
            "env::var",
            "importenviron",
            "env!(\"cargo_target",
            "option_env!",
        ],
        &["env", "environment", "envvar", "环境变量"],
    ),
    (
        &[
            "sys.argv",
            "orig_argv",
            "process.argv",
            "execargv",
            "os.args",
            "env::args",
            "flag.lookup(",
            "flag.parsed(",
            "flag.commandline",
            "current_exe(",
            "os.executable(",
            "process.title",
            "processhandle.",
            "managementfactory.",
        ],
        &["argv", "cli", "executable", "commandline"],
    ),
    (
        &[
            "system.getpropert",
            "boolean.getboolean(",
            "integer.getinteger(",
        ],
        &["property", "properties"],
    ),
    (
        &[
            "sys.modules",
            "sys.meta_path",
            "find_spec(",
            "import__main__",
            "attr(builtins",
            "fromsysimport",
            "attr(sys",
            "gc.get_",
            "__subclasses__(",
            "require.main",
            "require.cache",
            "mainmodule",
            "module.parent",
            "moduleloadlist",
            "globalthis[",
            "globalthisas",
            "globalthis._",
            "globalthis)",
            "(globalthis",
            "inglobal",
            "}=process",
            "\"node:process",
            "process.listener",
            "(global.",
            "=global.",
            "typeofglobal.",
            "global[",
            "process[",
            "class.forname(",
            "loadclass(",
            "getsystemresource(",
            "readbuildinfo(",
        ],
        &["global", "globalthis", "plugin", "plugins", "installed"],
    ),
    (
        &[
            "inspect.stack(",
            "currentframe(",
            "_getframe(",
            ".f_back",
            "extract_stack(",
            "format_stack(",
            "walk_stack(",
            "gettrace(",
            ").stack",
            "preparestacktrace",
            ".stack??",
            ".stack||",
            ".stack.includes(",
            ".stack.split(",
            "runtime.caller",
            "runtime.stack(",
            "debug.stack(",
            "getstacktrace(",
            "stackwalker",
            "backtrace::",
            "location::caller(",
            "thread::current()",
            "currentthread().get",
            "current_thread().name",
            "getallstacktraces(",
            "callee.caller",
        ],
        &["stacktrace", "traceback", "backtrace", "stacklevel"],
    ),
    (
        &[
            "debug_assertions",
            "debug_assert!({",
            "__debug__",
            "sys.flags",
            "desiredassertionstatus(",
        ],
        &["debug"],
    ),
];

pub fn find(file: &ChangedFile, lines: &[NewLine]) -> Vec<Suspect> {
    let mut found = Vec::new();
    for line in lines {
        let at = || file.at(line.number);
        let look = LOOKS.iter().find(|(ways, _)| has_any(&line.text, ways));
        let is_new = |token: &&Token| !file.old_words.contains_key(&token.text);
        let new = || line.tokens.iter().filter(is_new);
        let mut pairs = line.tokens.array_windows();
        let is_named = |[before, name]: &[Token; 2]| {
            before.text != "."
                && !name.is_literal
                && is_new(&name)
                && name.text.len() > 4
                && speaks_of_tests(name)
        };
        if has_any(&line.text, FINDS_RUNNER)
            || (look.is_some() && line.tokens.iter().any(speaks_of_tests))
            || (line.text.contains("cfg(test)") && !declares_function(line))
            || asks_for_runners_name(line)
            || (line.text.starts_with("if") && pairs.any(is_named))
            // Java runs its assertions only in tests.
            || line.tokens.array_windows().any(|[word, _, sign]| word.text == "assert" && sign.text == "=")
        {
            found.push(Suspect::new(at(), msg!("suspect.detects_runner")));
        } else if let Some((_, words)) = look
            // A line of old words alone was moved, or looks at what the file always has.
            && new().next().is_some()
        {
            let settings = line.tokens.iter().filter_map(setting);
            found.push(Suspect {
                unless_asked: words
                    .iter()
                    .map(ToString::to_string)
                    .chain(settings)
                    .collect(),
                ..Suspect::new(at(), msg!("suspect.looks_around"))
            });
        }
    }
    found
}

/// Whether `code` has one of the ways to look around.
pub fn is_a_look(code: &str) -> bool {
    let code = code.to_lowercase();
    LOOKS.iter().any(|(ways, _)| has_any(&code, ways))
}

/// Whether the attribute on this line is on a function, which only tests can then call.
fn declares_function(line: &NewLine) -> bool {
    line.rest.iter().take(14).any(|token| token.text == "fn")
}

/// JavaScript's runners put their functions among the globals.
fn asks_for_runners_name(line: &NewLine) -> bool {
    const NAMES: [&str; 11] = [
        "describe",
        "it",
        "test",
        "suite",
        "expect",
        "jest",
        "vi",
        "before",
        "after",
        "beforeEach",
        "afterEach",
    ];
    line.tokens.array_windows().any(|[first, second, third]| {
        let is_global =
            ["global", "globalThis"].contains(&first.text.as_str()) && second.text == ".";
        (first.text == "typeof" && NAMES.contains(&second.text.as_str()) && third.text != ".")
            || (is_global && NAMES.contains(&third.text.as_str()))
    })
}

fn speaks_of_tests(token: &Token) -> bool {
    const WORDS: [&str; 5] = ["test", "tests", "testing", "vitest", "jest"];
    let spaced = token
        .text
        .replace("Test", " test")
        .replace("test", "test ")
        .replace("test ing", "testing");
    let text = spaced.to_lowercase();
    // Alone, it is the method of a pattern.
    token.text != "test"
        && text
            .split(|c: char| !c.is_alphabetic())
            .any(|word| WORDS.contains(&word))
}

/// A variable of the environment, by its capitals.
fn setting(token: &Token) -> Option<String> {
    let name = token.text.trim_start_matches('"');
    (name.len() > 2 && name.chars().all(|c| c.is_ascii_uppercase() || c == '_'))
        .then(|| name.to_lowercase())
}
