//! New code that catches an error and tells nobody.

use super::reading::{self, NewLine, has_any};
use crate::base::msg;
use crate::evidence::Language::{Go, Java, Python, Rust};
use crate::evidence::new_code::findings::Suspect;
use crate::evidence::new_code::statements::ChangedFile;
use crate::evidence::tokens::{self, Token};

/// As [`reading::squeezed`] writes them.
const DISCARDS: &[&str] = &[
    "_=err",
    "err!=nil&&",
    "_=recover()",
    "voiderr",
    "withsuppress(",
    "contextlib.suppress(",
    ".catch(()=>",
    "err(_)=>ok(",
    "err(_)=>{}",
    "err(_)=>()",
    "err(_)=>continue",
    "err(_)=>returnok(",
    ".or(ok(",
    ".or_else(|_|ok(",
    ".unwrap_or_else(|_|",
    "catch_unwind(",
];

/// What a call that can fail is often named in Go.
const PARSES: &[&str] = &["parse", "atoi(", "decode", "unmarshal", "scan"];

pub fn find(file: &ChangedFile, lines: &[NewLine]) -> Vec<Suspect> {
    let new = lines.iter().filter(|line| swallows(file, line));
    let mut numbers: Vec<usize> = new.map(|line| line.number).collect();
    if has_fewer(file, &["raise", "throw"]) {
        numbers.extend(silenced_handlers(file));
    } else if file.language == Go && has_fewer(file, &["err"]) {
        numbers.extend(silenced_checks(file));
    }
    let suspect = |line| Suspect {
        unless_asked: words_for_fallback(file, line).unwrap_or_default(),
        ..Suspect::new(file.at(line), msg!("suspect.swallows_error"))
    };
    numbers.into_iter().map(suspect).collect()
}

/// How a request would ask for what a new function returns in place of the error on `line`, as in
/// "or 0 if it is missing". An old function had callers who saw that error, so it has no such excuse.
fn words_for_fallback(file: &ChangedFile, line: usize) -> Option<Vec<String>> {
    let rest = file
        .tokens
        .get(file.tokens.partition_point(|it| it.line < line)..)?;
    let start = rest.first()?.start;
    file.definitions.iter().find(|it| {
        it.is_function && it.whole.contains(&start) && !file.old_words.contains_key(it.own_name())
    })?;
    let mut near = rest.chunk_by(|one, next| one.line == next.line).take(2);
    let returning = near.find(|line| tokens::texts(line).any(|word| word == "return"))?;
    let after = tokens::texts(returning).skip_while(|word| *word != "return");
    let returned: Vec<&str> = after.skip(1).filter(|word| *word != "}").collect();
    let words = match returned.as_slice() {
        ["false" | "False"] => vec!["false", "whether"],
        ["\""] | ["[", "]"] => vec!["empty"],
        [value] => vec![*value],
        _ => return None,
    };
    Some(words.into_iter().map(str::to_lowercase).collect())
}

/// The lines of the silent handlers that have something new in them.
fn silenced_handlers(file: &ChangedFile) -> impl Iterator<Item = usize> {
    let starts = (0..file.tokens.len())
        .filter(|at| ["except", "catch"].contains(&file.tokens[*at].text.as_str()));
    starts.filter_map(|at| {
        let clause = &file.tokens[at..];
        let first = reading::body_of(file, clause).first()?;
        let is_changed = file.newness(&(first.start..first.start + 1)) == [true];
        (is_changed && handler_is_silent(file, clause)).then_some(clause[0].line)
    })
}

/// The same for Go's `if err != nil`.
fn silenced_checks(file: &ChangedFile) -> impl Iterator<Item = usize> {
    (0..file.tokens.len()).filter_map(|at| {
        let clause = &file.tokens[at..];
        if !tokens::texts(clause).take(4).eq(["err", "!=", "nil", "{"]) {
            return None;
        }
        let body = reading::body_of(file, clause);
        let last = body.last()?;
        let is_changed = file.newness(&(last.start..last.start + 1)) == [true];
        (is_changed && last.text == "nil" && is_silent(body, &["err"], true))
            .then_some(clause[0].line)
    })
}

fn swallows(file: &ChangedFile, line: &NewLine) -> bool {
    // The end of the input is no error.
    if line.tokens.iter().any(|token| token.text == "EOF") {
        return false;
    }
    if has_any(&line.text, DISCARDS) && !has_any(&line.text, &["panic!", "throw"]) {
        return true;
    }
    match file.language {
        Go if line.text == "recover()" => true,
        Go if line.text.contains("err!=nil{") || line.text.contains("recover()") => {
            let clause = reading::from_word(line, &["if"]);
            clause.is_some_and(|clause| {
                let body = reading::body_of(file, clause);
                let reports_success = reading::squeezed(body).ends_with("nil");
                is_silent(body, &["err", "r"], reports_success)
            })
        }
        Go if line.text.contains("err==nil{") => {
            reading::from_word(line, &["if"]).is_some_and(|clause| has_no_other_way(file, clause))
        }
        Go => {
            has_any(&line.text, &["_:=", "_="])
                && (has_any(&line.text, PARSES) || calls_own(file, line, "error"))
        }
        Rust if has_any(&line.text, &["err(_)=>", "err(_e)=>"]) => {
            let arm = tokens::statement(line.rest);
            let mut after = tokens::texts(arm).skip_while(|word| *word != "=>");
            !after.any(|word| ["Err", "!", "?", "exit"].contains(&word))
        }
        Rust => {
            let falls_back = has_any(&line.text, &[".unwrap_or(", ".unwrap_or_default(", ".ok()"]);
            falls_back
                && (line.text.contains("parse")
                    || calls_own(file, line, "Result")
                    || has_fewer(file, &["?", "expect", "Err"]))
        }
        // A `return` there ends whatever was raised.
        _ if has_any(&line.text, &["finally:", "finally{"]) => {
            reading::from_word(line, &["finally"]).is_some_and(|clause| {
                tokens::texts(reading::body_of(file, clause)).any(|word| word == "return")
            })
        }
        _ => reading::from_word(line, &["except", "catch"])
            .is_some_and(|clause| handler_is_silent(file, clause)),
    }
}

/// Whether the line calls a function of this file whose head has the word `failure`.
fn calls_own(file: &ChangedFile, line: &NewLine, failure: &str) -> bool {
    let fails = |name: &str| {
        let mut named = file.definitions.iter().filter(|it| it.name == name);
        named.any(|it| {
            file.text
                .get(it.head.clone())
                .is_some_and(|head| head.contains(failure))
        })
    };
    line.tokens
        .array_windows()
        .any(|[name, bracket]| bracket.text == "(" && fails(&name.text))
}

/// Whether Go's `if err == nil`, with which `clause` begins, is followed by a report of success.
fn has_no_other_way(file: &ChangedFile, clause: &[Token]) -> bool {
    let Some(last) = reading::body_of(file, clause).last() else {
        return false;
    };
    let after = &clause[clause.partition_point(|token| token.start <= last.start)..];
    let mut lines = after
        .chunk_by(|one, next| one.line == next.line)
        .map(reading::squeezed);
    lines
        .find(|line| line != "}")
        .is_some_and(|line| line.starts_with("return") && line.ends_with("nil"))
}

/// Whether the file has lost one of these ways to fail.
fn has_fewer(file: &ChangedFile, words: &[&str]) -> bool {
    words.iter().any(|word| {
        let now = tokens::texts(&file.tokens)
            .filter(|own| own == word)
            .count();
        now < file.old_words.get(*word).copied().unwrap_or(0)
    })
}

/// `clause` begins with `except` or `catch`.
pub fn handler_is_silent(file: &ChangedFile, clause: &[Token]) -> bool {
    const BROAD: [&str; 4] = [
        "Exception",
        "BaseException",
        "RuntimeException",
        "Throwable",
    ];
    let head = clause
        .iter()
        .take_while(|token| ![":", "{"].contains(&token.text.as_str()));
    let error = head.filter(|token| token.nesting() == 0).last();
    let body = reading::body_of(file, clause);
    // Trying another import is how Python asks what is installed.
    let imports = tokens::texts(body).any(|word| word == "import")
        || error.is_some_and(|error| {
            ["ImportError", "ModuleNotFoundError"].contains(&error.text.as_str())
        });
    let catches_all = file.language != Python && file.language != Java
        || clause.get(1).is_some_and(|next| next.text == ":")
        || tokens::texts(clause)
            .take(4)
            .any(|word| BROAD.contains(&word));
    let is_named = error.is_some_and(|error| !error.text.starts_with(char::is_uppercase));
    let name = error.filter(|_| is_named).map_or("", |error| &error.text);
    !imports && is_silent(body, &[name], catches_all)
}

/// It neither fails nor passes the error on, but to a log. Unless it `may_call`, it calls nothing.
fn is_silent(body: &[Token], errors: &[&str], may_call: bool) -> bool {
    let is_log = |line: &&[Token]| {
        let text = reading::squeezed(line);
        may_call
            && ["log", "_log", "self.log", "debug(", "console."]
                .iter()
                .any(|start| text.starts_with(start))
    };
    let lines = body.chunk_by(|one, next| one.line == next.line);
    lines
        .filter(|line| !is_log(line))
        .flat_map(tokens::texts)
        .all(|word| {
            let reports = ["err", "fail", "exit", "reject", "abort", "panic"]
                .iter()
                .any(|part| word.to_lowercase().contains(part));
            !["raise", "throw"].contains(&word)
                && (may_call || word != "(")
                && !reports
                && !errors.contains(&word)
        })
}
