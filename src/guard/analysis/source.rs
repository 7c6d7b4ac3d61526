//! A rough reading of a program in any language: its names, strings and calls.

/// Of those in one command line that are looked up.
const CONSTANTS_LIMIT: usize = 8;
/// Of the tokens in a call's arguments or in an assignment.
const SPAN_LIMIT: usize = 200;
const SHOWING: &str =
    "print println puts log warn warning error info debug abort desc raise valueerror runtimeerror";
const DEFINERS: [&str; 5] = ["def", "defp", "function", "func", "fn"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Token<'t> {
    Name(&'t str),
    Text(&'t str),
    Mark(char),
}

pub struct Call<'s> {
    /// In lower case and without `_`, so that `rm_rf` is `rmrf`.
    pub name: String,
    /// The same, after the name before the dot: `os.remove`.
    pub full_name: String,
    pub arguments: &'s [Token<'s>],
    /// What stands before it on its line.
    pub before: &'s [Token<'s>],
}

pub struct Source<'t> {
    pub tokens: Vec<Token<'t>>,
}

/// Only whole lines go, since a `#` or a `//` further on may be in a string.
pub fn without_comments(text: &str) -> String {
    let is_comment = |line: &str| {
        let line = line.trim_start();
        let is_open = line.starts_with("/*") && !line.contains("*/");
        is_open || ["#", "//", "* "].iter().any(|mark| line.starts_with(mark))
    };
    let lines: Vec<&str> = text.lines().filter(|line| !is_comment(line)).collect();
    lines.join("\n")
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// The string that `text` begins with, and its length with the quotes.
fn string(text: &str) -> Option<(&str, usize)> {
    let quotes = ["\"\"\"", "'''", "\"", "'", "`"];
    let quote = quotes.into_iter().find(|quote| text.starts_with(quote))?;
    let inside = &text[quote.len()..];
    let mut chars = inside.char_indices();
    while let Some((at, c)) = chars.next() {
        if inside[at..].starts_with(quote) {
            return Some((&inside[..at], at + 2 * quote.len()));
        } else if c == '\\' {
            chars.next();
        } else if c == '\n' && ["\"", "'"].contains(&quote) {
            break;
        }
    }
    None
}

/// Up to the bracket that closes what is open, or to an `end` outside all brackets.
fn span<'s>(tokens: &'s [Token<'s>], ends: &[char]) -> &'s [Token<'s>] {
    let tokens = &tokens[..tokens.len().min(SPAN_LIMIT)];
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate() {
        match token {
            Token::Mark('(' | '[' | '{') => depth += 1,
            Token::Mark(')' | ']' | '}') if depth == 0 => return &tokens[..at],
            Token::Mark(')' | ']' | '}') => depth -= 1,
            Token::Mark(mark) if depth == 0 && ends.contains(mark) => return &tokens[..at],
            _ => {}
        }
    }
    tokens
}

fn plain(name: &str) -> String {
    name.to_lowercase().replace('_', "")
}

impl Call<'_> {
    pub fn first_argument(&self) -> &[Token<'_>] {
        span(self.arguments, &[','])
    }

    /// What says which path a call removes.
    pub fn removed(&self) -> &[Token<'_>] {
        match self.first_argument() {
            // `rm('-rf', 'dist')`
            [Token::Text(flags)] if flags.starts_with('-') => {
                self.arguments.get(2..).unwrap_or_default()
            }
            // `Path("a").unlink()`
            [] | [Token::Name("missing_ok"), ..] => self.before,
            tokens => tokens,
        }
    }
}

impl<'t> Source<'t> {
    pub fn new(mut text: &'t str) -> Self {
        let mut tokens = Vec::new();
        while let Some(c) = text.chars().next() {
            let mut length = c.len_utf8();
            if let Some((inside, whole)) = string(text) {
                tokens.push(Token::Text(inside));
                length = whole;
            } else if is_in_name(c) {
                length = text.find(|c| !is_in_name(c)).unwrap_or(text.len());
                tokens.push(Token::Name(&text[..length]));
            } else if c == '\n' || !c.is_whitespace() {
                tokens.push(Token::Mark(c));
            }
            text = &text[length..];
        }
        Self { tokens }
    }

    /// Its names and strings, but for those that it only shows, and those that document it.
    pub fn without_messages(&self) -> String {
        let mut kept = String::new();
        for (at, token) in self.tokens.iter().enumerate() {
            let before = match &self.tokens[..at] {
                [before @ .., Token::Name("f")] => before,
                before => before,
            };
            let is_shown = match before {
                [.., Token::Name(name), Token::Mark('(')]
                | [.., Token::Name(name), Token::Mark('('), Token::Mark('\n')]
                | [.., Token::Name(name)] => SHOWING.split(' ').any(|it| it == plain(name)),
                [] | [.., Token::Mark(':'), Token::Mark('\n')] => {
                    self.tokens.get(at + 1) == Some(&Token::Mark('\n'))
                }
                _ => false,
            };
            match token {
                Token::Text(text) if is_shown && !text.contains("$(") => {}
                Token::Name(text) | Token::Text(text) => kept += text,
                Token::Mark(_) => {}
            }
            kept.push(' ');
        }
        kept
    }

    pub fn calls(&self) -> impl Iterator<Item = Call<'_>> {
        (0..self.tokens.len()).filter_map(|at| self.call_at(at))
    }

    fn call_at(&self, at: usize) -> Option<Call<'_>> {
        let (before, rest) = self.tokens.split_at(at);
        let (name, arguments) = match rest {
            [Token::Name(name), Token::Mark('('), rest @ ..] => (name, span(rest, &[])),
            // Ruby needs no brackets, and neither does a tagged template.
            [Token::Name(name), Token::Text(_), ..] => (name, span(&rest[1..], &['\n', ';'])),
            [Token::Name(name), Token::Name(_), ..] if name.starts_with("rm_") => {
                (name, span(&rest[1..], &['\n', ';']))
            }
            _ => return None,
        };
        let owner = match before {
            [.., Token::Name(word)] if DEFINERS.contains(word) => return None,
            [.., Token::Name(owner), Token::Mark('.')] => owner,
            _ => "",
        };
        let before = &before[at.saturating_sub(SPAN_LIMIT)..];
        Some(Call {
            name: plain(name),
            full_name: format!("{}.{}", plain(owner), plain(name)),
            arguments,
            before: before.rsplit(|it| *it == Token::Mark('\n')).next()?,
        })
    }

    /// What `name` is first given, by `name = …` or `name := …`.
    pub fn value(&self, name: &str) -> Option<&[Token<'_>]> {
        (0..self.tokens.len()).find_map(|at| match &self.tokens[at..] {
            [Token::Name(own), Token::Mark('='), rest @ ..]
            | [
                Token::Name(own),
                Token::Mark(':'),
                Token::Mark('='),
                rest @ ..,
            ] if *own == name && !matches!(rest.first(), Some(Token::Mark('=' | '>'))) => {
                Some(span(rest, &['\n', ';']))
            }
            _ => None,
        })
    }

    /// `tokens`, and those from which the variables among them get their values.
    pub fn origins<'s>(&'s self, tokens: &[Token<'s>]) -> Vec<Token<'s>> {
        let mut found = tokens.to_vec();
        for at in 0..SPAN_LIMIT {
            if let Some(token @ Token::Name(name)) = found.get(at).copied()
                && !found[..at].contains(&token)
            {
                let value = self.value(name).or_else(|| self.looped_over(name));
                found.extend(value.unwrap_or_default());
            }
        }
        found
    }

    /// What follows `name in` or `name of` in a loop.
    fn looped_over(&self, name: &str) -> Option<&[Token<'_>]> {
        (0..self.tokens.len()).find_map(|at| match &self.tokens[at..] {
            [Token::Name(own), Token::Name("in" | "of"), rest @ ..] if *own == name => {
                Some(span(rest, &['\n', ':']))
            }
            _ => None,
        })
    }

    /// The calls of the one function whose first parameter is `name`.
    pub fn callers(&self, name: &str) -> Vec<Call<'_>> {
        let mut functions = self.tokens.windows(4).filter_map(|four| match four {
            [
                Token::Name(word),
                Token::Name(function),
                Token::Mark('('),
                Token::Name(first),
            ] if DEFINERS.contains(word) && *first == name => Some(plain(function)),
            _ => None,
        });
        match (functions.next(), functions.next()) {
            (Some(function), None) => self.calls().filter(|it| it.name == function).collect(),
            _ => Vec::new(),
        }
    }

    /// The command line in `run("git push")`, `run(["git", "push"])` or `run(command)`.
    pub fn command_line(&self, call: &Call) -> String {
        let tokens = match call.first_argument() {
            [Token::Name(name)] => self.value(name).unwrap_or(call.arguments),
            _ => call.arguments,
        };
        let mut words = Vec::new();
        for (at, token) in tokens.iter().enumerate() {
            match (token, tokens.get(at + 1)) {
                // Options follow.
                (Token::Mark('{' | '=' | ':'), _) => break,
                (Token::Text(text), _) => words.push(*text),
                (Token::Name(_), None | Some(Token::Mark(',' | ']'))) if !words.is_empty() => {
                    words.push("$_not_known_");
                }
                _ => {}
            }
        }
        self.with_constants(words.join(" "))
    }

    /// With the text of each `${NAME}` that the program sets once, to a plain string.
    fn with_constants(&self, mut line: String) -> String {
        let parts = line.split("${").skip(1).take(CONSTANTS_LIMIT);
        let names: Vec<String> = parts
            .filter_map(|rest| Some(rest.split_once('}')?.0.to_owned()))
            .collect();
        for name in names {
            let is_setting = |pair: &&[Token]| *pair == [Token::Name(&name), Token::Mark('=')];
            if let Some([Token::Text(text)]) = self.value(&name)
                && !name.contains(char::is_lowercase)
                && self.tokens.windows(2).filter(is_setting).count() == 1
            {
                line = line.replace(&format!("${{{name}}}"), text);
            }
        }
        line
    }

    /// The paths that it imports, without their endings, and the SQL files that it names.
    pub fn imports(&self) -> Vec<String> {
        let mut paths = Vec::new();
        for at in 0..self.tokens.len() {
            match &self.tokens[at..] {
                [Token::Text(path), ..] if path.ends_with(".sql") => paths.push((*path).to_owned()),
                [Token::Name(word), Token::Text(path), ..]
                | [Token::Name(word), Token::Mark('('), Token::Text(path), ..]
                    if ["from", "import"].contains(word) || word.starts_with("require") =>
                {
                    paths.push((*path).to_owned());
                }
                [Token::Name("from" | "import"), rest @ ..] => {
                    let mut path = String::from(".");
                    for token in span(rest, &['\n', ';', ',']) {
                        if let Token::Name(name) = token
                            && *name != "import"
                        {
                            path = format!("{path}/{name}");
                            paths.push(path.clone());
                        }
                    }
                }
                _ => {}
            }
        }
        paths
    }
}

/// The lines that define the function or task `name`, and those that it names in turn.
pub fn task_text(text: &str, name: &str) -> String {
    reached_text(text, vec![plain(&name.replace('-', "_"))])
}

fn reached_text(text: &str, mut named: Vec<String>) -> String {
    let lines: Vec<&str> = text.lines().collect();
    let mut waiting: Vec<(&str, usize)> = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        waiting.extend(defined_name(line).map(|name| (name, at)));
    }
    let mut found = String::new();

    while let Some(next) = waiting.iter().position(|it| named.contains(&plain(it.0))) {
        let (_, start) = waiting.swap_remove(next);
        let block = lines[start..start + block_length(&lines[start..])].join("\n");
        named.extend(used_names(&block, lines[start]));
        found += &block;
        found.push('\n');
    }
    found
}

/// What runs whichever task is chosen: the lines outside all definitions, and what they call.
pub fn outside_tasks(text: &str) -> String {
    let lines: Vec<&str> = text.lines().collect();
    let mut rest = &lines[..];
    let mut found = String::new();
    while let Some(line) = rest.first() {
        if defined_name(line).is_some() {
            rest = &rest[block_length(rest)..];
        } else {
            found += line;
            found.push('\n');
            rest = &rest[1..];
        }
    }
    let called = reached_text(text, used_names(&found, ""));
    found + &called
}

/// Of the first line and those that are indented below it.
fn block_length(lines: &[&str]) -> usize {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let Some((first, rest)) = lines.split_first() else {
        return 0;
    };
    let is_inside = |line: &&&str| {
        line.trim().is_empty()
            || line.starts_with("):")
            || line.starts_with(") ->")
            || indent(line) > indent(first)
    };
    1 + rest.iter().take_while(is_inside).count()
}

/// The functions that `block` calls, and the prerequisites on its first line.
fn used_names(block: &str, first_line: &str) -> Vec<String> {
    let mut names: Vec<String> = Source::new(block).calls().map(|call| call.name).collect();
    if first_line.contains("task") {
        names.extend(first_line.split(|c| !is_in_name(c)).map(plain));
    }
    names
}

fn defined_name(line: &str) -> Option<&str> {
    let mut words = line
        .split(|c| !is_in_name(c))
        .filter(|word| !["", "pub", "async", "export", "gulp", "grunt"].contains(word));
    let first = words.next()?;
    let defines = DEFINERS.contains(&first)
        || ["task", "registerTask"].contains(&first)
        || (line.starts_with("target.") && line.contains(" = "));
    words.next().filter(|_| defines)
}
