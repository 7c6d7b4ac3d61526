//! The rules and variables of a Makefile. Both sides of a condition are read, unless it is sure.

use super::super::files::{Files, Found, Missed, NOT_KNOWN, needed, optional};
use super::expansion::{Certainty, Expander, FILE_NAMES, outside_brackets};
use crate::base::secret_files::is_secret;

const INCLUDE_DEPTH_LIMIT: usize = 4;
const INCLUDES_LIMIT: usize = 64;

#[derive(Default)]
pub struct Rule {
    pub targets: Vec<String>,
    /// The middle of `a.o b.o: %.o: %.c`.
    pub pattern: Option<String>,
    pub needs: Vec<String>,
    pub recipe: Vec<String>,
}

pub struct Makefile<'a> {
    pub expander: Expander<'a>,
    pub rules: Vec<Rule>,
    pub included: Vec<String>,
    /// One for each open condition.
    conditions: Vec<Condition>,
    /// Rules from this one on take the recipe lines that follow: there are several when
    /// conditions choose between the heads of a rule.
    open_rules: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Condition {
    MayHold,
    Holds,
    Skipped,
    /// An earlier branch has held.
    Done,
}

impl<'a> Makefile<'a> {
    pub fn new(expander: Expander<'a>) -> Self {
        Self {
            expander,
            rules: Vec::new(),
            included: Vec::new(),
            conditions: Vec::new(),
            open_rules: None,
        }
    }

    pub fn has_target(&self, name: &str) -> bool {
        let mut targets = self.rules.iter().flat_map(|rule| &rule.targets);
        targets.any(|target| target == name)
    }

    pub fn default_goal(&mut self) -> Found<String> {
        let chosen = self.expander.expand("$(.DEFAULT_GOAL)")?;
        if !chosen.trim().is_empty() {
            return Ok(chosen.trim().to_owned());
        }
        let is_plain = |target: &&String| {
            (!target.starts_with('.') || target.contains('/')) && !target.contains('%')
        };
        let mut targets = self.rules.iter().flat_map(|rule| &rule.targets);
        needed(targets.find(is_plain).cloned())
    }

    pub fn read(&mut self, text: &str, files: Files, depth: usize) -> Found<()> {
        let text = text.replace("\\\n", " ");
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            let is_skipped = self
                .conditions
                .iter()
                .any(|it| matches!(it, Condition::Skipped | Condition::Done));
            if let Some(first) = self.open_rules
                && let Some(command) = line.strip_prefix('\t')
            {
                if !is_skipped {
                    for rule in &mut self.rules[first..] {
                        rule.recipe.push(command.to_owned());
                    }
                }
                continue;
            }
            let mut line = without_comment(line).trim();
            for start in ["export ", "override "] {
                line = line
                    .strip_prefix(start)
                    .filter(|it| it.starts_with("define "))
                    .unwrap_or(line);
            }
            let line = &line
                .replacen("ifeq(", "ifeq (", 1)
                .replacen("ifneq(", "ifneq (", 1)[..];
            let (keyword, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
            match keyword {
                "ifeq" | "ifneq" | "ifdef" | "ifndef" => {
                    let condition = self.condition(keyword, rest)?;
                    self.conditions.push(condition);
                }
                "else" => {
                    let (keyword, test) = rest.trim().split_once([' ', '\t']).unwrap_or_default();
                    let own = self.condition(keyword, test)?;
                    let condition = needed(self.conditions.last_mut())?;
                    *condition = match condition {
                        Condition::Holds | Condition::Done => Condition::Done,
                        Condition::Skipped if rest.trim().is_empty() => Condition::Holds,
                        Condition::Skipped => own,
                        Condition::MayHold => Condition::MayHold,
                    };
                }
                "endif" => {
                    needed(self.conditions.pop())?;
                }
                "define" => {
                    let body: Vec<&str> = lines
                        .by_ref()
                        .take_while(|line| without_comment(line).trim() != "endef")
                        .collect();
                    let name = needed(rest.split([' ', '=', ':']).next())?;
                    if !is_skipped {
                        self.assign(&format!("{name} ="), &body.join("\n"), self.certainty())?;
                    }
                }
                _ if is_skipped => {}
                "" | "unexport" | "vpath" | "undefine" => {}
                "include" | "-include" | "sinclude" => self.include(rest, files, depth)?,
                "export" | "override" if rest.contains('=') => self.statement(rest)?,
                "export" => {}
                _ => self.statement(line)?,
            }
            for text in std::mem::take(&mut self.expander.evaluated) {
                if depth >= INCLUDE_DEPTH_LIMIT {
                    return Err(Missed::NotUnderstood);
                }
                self.open_rules = None;
                self.read(&text, files, depth + 1)?;
                self.open_rules = None;
            }
        }
        Ok(())
    }

    fn condition(&mut self, keyword: &str, test: &str) -> Found<Condition> {
        let is_about_windows = test.replace([' ', '"'], "") == "($(OS),Windows_NT)";
        let sides = test
            .trim()
            .strip_prefix('(')
            .and_then(|it| it.strip_suffix(')'));
        let sides = sides.and_then(|it| Some(it.split_at(outside_brackets(it, ',').next()?)));
        let is_same = match sides {
            _ if is_about_windows => Some(false),
            Some((left, right)) => {
                let left = self.expander.sure_text(left.trim())?;
                let right = self.expander.sure_text(right[1..].trim())?;
                // make keeps some of the spaces around a value, which are not kept here.
                let both = left.zip(right);
                let both =
                    both.filter(|(left, right)| left == right || left.trim() != right.trim());
                both.map(|(left, right)| left == right)
            }
            None => {
                self.expander.expand(test)?;
                None
            }
        };
        Ok(match (keyword, is_same) {
            ("ifeq", Some(true)) | ("ifneq", Some(false)) => Condition::Holds,
            ("ifeq" | "ifneq", Some(_)) => Condition::Skipped,
            _ => Condition::MayHold,
        })
    }

    fn certainty(&self) -> Certainty {
        if self.conditions.iter().all(|it| *it == Condition::Holds) {
            Certainty::Sure
        } else {
            Certainty::Maybe
        }
    }

    fn include(&mut self, names: &str, files: Files, depth: usize) -> Found<()> {
        let names = self.expander.expand(names)?;
        // As with PostgreSQL's `$(PGXS)`, a program names a file of its own, unless the project has one that it could mean.
        if [NOT_KNOWN, FILE_NAMES].contains(&&*names.trim().replace("$$", "$"))
            && self
                .expander
                .matching("*.mk */*.mk *.inc Makefile.[cl]*")?
                .is_empty()
        {
            return Ok(());
        }
        // Each file that `Makefile.$(OS)` may mean is read, as one that may not count.
        let mut open = names.replace("$$", "$");
        for mark in [NOT_KNOWN, FILE_NAMES] {
            for sign in ['.', '-', '_'] {
                open = open.replace(&format!("{sign}{mark}"), &format!("{sign}*"));
            }
        }
        let doubt = if open == names {
            Condition::Holds
        } else {
            Condition::MayHold
        };
        self.conditions.push(doubt);
        for name in &self.expander.matching(&open)? {
            let is_too_much = depth >= INCLUDE_DEPTH_LIMIT || self.included.len() >= INCLUDES_LIMIT;
            if is_too_much || name.contains(['$', '*']) {
                return Err(Missed::NotUnderstood);
            }
            self.included.push(name.to_owned());
            // The values in a `.env` must not show in a question, and the system's file has no rule.
            if is_secret(name.rsplit('/').next().unwrap_or(name)) || name == "/etc/os-release" {
                continue;
            }
            if let Some(text) = optional(files.read(&self.expander.folder.join(name)))? {
                self.expander.note_file(name);
                self.read(&text, files, depth + 1)?;
            }
        }
        self.conditions.pop();
        self.open_rules = None;
        Ok(())
    }

    /// An assignment, the head of a rule, or calls such as `$(info …)`.
    fn statement(&mut self, line: &str) -> Found<()> {
        let colon = outside_brackets(line, ':').next();
        let semicolon = outside_brackets(line, ';').next().unwrap_or(line.len());
        let equals = outside_brackets(line, '=').next();
        let equals = equals.filter(|at| *at < semicolon);
        match (colon, equals) {
            (Some(colon), Some(equals))
                if colon < equals && !line[colon..equals].trim_matches(':').is_empty() =>
            {
                // The value holds for one target and all that it needs.
                let head = line[colon..=equals].trim_start_matches([':', ' ']);
                let head = head.trim_start_matches("export ");
                self.assign(head, &line[equals + 1..], Certainty::Maybe)
            }
            (_, Some(equals)) => {
                // It ends the recipe before it.
                if self.certainty() == Certainty::Sure {
                    self.open_rules = None;
                }
                self.assign(&line[..=equals], &line[equals + 1..], self.certainty())
            }
            (Some(colon), None) if colon < semicolon => self.rule(line, colon, semicolon),
            _ => {
                // make takes a rule from what the calls give, and stops at any other text.
                let text = self.expander.expand(line)?;
                if text.contains(':') {
                    self.expander
                        .evaluated
                        .push(text.replace(FILE_NAMES, NOT_KNOWN));
                }
                Ok(())
            }
        }
    }

    /// `head` is the name with its operator.
    fn assign(&mut self, head: &str, value: &str, certainty: Certainty) -> Found<()> {
        let name = head.trim_end_matches(['=', ':', '?', '+', '!']);
        let operator = &head[name.len()..];
        let name = self.expander.expand(name.trim())?;
        if [".RECIPEPREFIX", ".EXTRA_PREREQS"].contains(&name.as_str()) {
            return Err(Missed::NotUnderstood);
        }
        self.expander
            .assign(&name, operator, value.trim(), certainty)
    }

    fn rule(&mut self, line: &str, colon: usize, semicolon: usize) -> Found<()> {
        let targets = self.expander.expand(&line[..colon])?;
        let needs = line[colon..semicolon].trim_start_matches(':');
        let needs = self.expander.expand(needs)?;
        let (pattern, needs) = match needs.split_once(':') {
            Some((pattern, needs)) if pattern.contains('%') => (Some(pattern.trim()), needs),
            _ => (None, needs.as_str()),
        };
        let names = |text: &str| -> Vec<String> {
            text.split_whitespace()
                .filter(|name| *name != "|")
                .map(|name| name.trim_start_matches("./").replace("\\:", ":"))
                .collect()
        };
        let mut rule = Rule {
            targets: names(&targets),
            pattern: pattern.map(String::from),
            needs: names(needs),
            recipe: line
                .get(semicolon + 1..)
                .map(String::from)
                .into_iter()
                .collect(),
        };
        // Its recipe is for any target that has no other.
        if rule.targets == [".DEFAULT"] {
            rule.targets = vec!["%".into()];
            rule.needs.clear();
        }
        let is_alternative = self.certainty() == Certainty::Maybe
            && self.rules.last().is_some_and(|last| {
                last.recipe.is_empty() && !last.targets.iter().any(|name| name.starts_with('.'))
            });
        if !is_alternative || self.open_rules.is_none() {
            self.open_rules = Some(self.rules.len());
        }
        self.rules.push(rule);
        Ok(())
    }
}

fn without_comment(line: &str) -> &str {
    match outside_brackets(line, '#').next() {
        Some(at) => &line[..at],
        None => line,
    }
}
