//! spec-kit's `tasks.md`: a checklist in the order of the work, where `[P]` marks the tasks that
//! may run beside their neighbours.

use super::list::{Task, TaskList};
use crate::base::{Problem, msg, text};

/// A group of more tasks than a list may hold is refused later, and need not be followed.
const NEEDS_LIMIT: usize = 1000;

/// A task that starts with one of these may rightly change nothing, so it gets the workflow that allows that.
const ONLY_CHECKS: [&str; 5] = ["run", "verify", "validate", "confirm", "check"];
const WORKFLOW_FOR_CHECKS: &str = "round";

#[derive(Default)]
struct Reader {
    list: TaskList,
    done: Vec<String>,
    /// The latest heading of each level.
    headings: Vec<String>,
    /// The open tasks that run side by side, and those that they all need.
    group: Vec<String>,
    before: Vec<String>,
    may_join: bool,
    /// Indented lines belong to the latest task.
    is_in_task: bool,
    /// Open boxes that are no task, by their words.
    unread: Vec<String>,
}

struct Item<'a> {
    id: String,
    words: &'a str,
    is_done: bool,
}

pub fn parse(markdown: &str, warnings: &mut Vec<Problem>) -> TaskList {
    let mut reader = Reader::default();
    let mut is_fenced = false;
    let mut is_comment = false;
    for line in markdown.lines() {
        let is_fence = line.trim_start().starts_with("```");
        is_comment |= !is_fenced && line.trim_start().starts_with("<!--");
        if is_fenced || is_fence {
            reader.add_detail(line);
        } else if !is_comment {
            reader.read(line);
        }
        is_fenced ^= is_fence && !is_comment;
        is_comment &= !line.contains("-->");
    }
    if !reader.unread.is_empty() {
        let problem = Problem::new(msg!("tasks.unread", lines = text::listed(&reader.unread)));
        warnings.push(problem.hint(msg!("tasks.how_to_write")));
    }
    reader.list.without(&reader.done)
}

/// The id that `text` starts with, such as `T012` or `T012a`.
fn id_at(text: &str) -> Option<&str> {
    let end = text
        .find(|c: char| !c.is_ascii_alphanumeric())
        .unwrap_or(text.len());
    let number = text[..end].strip_prefix(['T', 't'])?;
    number
        .starts_with(|c: char| c.is_ascii_digit())
        .then(|| &text[..end])
}

fn item(line: &str) -> Option<Item<'_>> {
    let boxed = line
        .trim_start()
        .strip_prefix(['-', '*', '+'])?
        .trim_start()
        .strip_prefix('[')?;
    let (mark, rest) = boxed.split_once(']')?;
    let rest = rest.trim_start_matches([' ', '*', '[']);
    let id = id_at(rest)?;
    Some(Item {
        id: id.to_uppercase(),
        words: rest[id.len()..].trim_start_matches([' ', '*', ']', ':']),
        is_done: mark.trim().eq_ignore_ascii_case("x"),
    })
}

/// Without the labels before it, such as `[P]` and `[US1]`.
fn unlabelled(mut words: &str) -> &str {
    while let Some((_, rest)) = words
        .strip_prefix('[')
        .and_then(|rest| rest.split_once("] "))
    {
        words = rest.trim_start();
    }
    words
}

/// As in "(depends on T012, T013)".
fn named_needs(words: &str) -> Vec<String> {
    let words = words.to_uppercase();
    let named = words.split_once("DEPENDS ON").map_or("", |(_, rest)| rest);
    let named = named.split([')', ';']).next().unwrap_or_default();
    named
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter_map(id_at)
        .map(String::from)
        .collect()
}

impl Reader {
    fn read(&mut self, line: &str) {
        let level = line.len() - line.trim_start_matches('#').len();
        if let Some(item) = item(&line[level..]) {
            self.add(&item);
        } else if (1..=6).contains(&level) {
            self.open_section(level, line[level..].trim());
        } else {
            if line.starts_with(['-', '*', '+'])
                && let Some((_, words)) = line.split_once("[ ]")
            {
                self.unread.push(text::headline(words, 40));
            }
            self.add_detail(line);
        }
    }

    fn open_section(&mut self, level: usize, heading: &str) {
        if level == 1 && self.list.title.is_empty() {
            heading
                .trim_start_matches("Tasks:")
                .trim()
                .clone_into(&mut self.list.title);
        }
        self.headings.resize(level - 1, String::new());
        self.headings.push(heading.to_owned());
        self.may_join = false;
        self.is_in_task = false;
    }

    fn add_detail(&mut self, line: &str) {
        self.is_in_task &= line.is_empty() || line.starts_with([' ', '\t']);
        if let Some(task) = self
            .list
            .tasks
            .last_mut()
            .filter(|_| self.is_in_task && !line.is_empty())
        {
            task.prompt += &format!("\n{line}");
        }
    }

    fn add(&mut self, item: &Item) {
        self.is_in_task = !item.is_done;
        if item.is_done {
            self.done.push(item.id.clone());
            return;
        }
        let words = unlabelled(item.words);
        let labels = &item.words[..item.words.len() - words.len()];
        let is_parallel = labels.to_uppercase().contains("[P]");
        if !(is_parallel && self.may_join || self.group.is_empty()) {
            self.before = std::mem::take(&mut self.group);
            self.before.truncate(NEEDS_LIMIT);
        }
        self.may_join = is_parallel;
        self.group.push(item.id.clone());
        let headings = self
            .headings
            .iter()
            .skip(1)
            .filter(|heading| !heading.is_empty());
        let section = headings.map(String::as_str).collect::<Vec<_>>().join(" › ");
        let verb = words.split(' ').next().unwrap_or_default().to_lowercase();
        self.list.tasks.push(Task {
            id: item.id.clone(),
            title: words.to_owned(),
            prompt: if section.is_empty() {
                words.to_owned()
            } else {
                format!("{words}\n({section})")
            },
            workflow: if ONLY_CHECKS.contains(&verb.as_str()) {
                WORKFLOW_FOR_CHECKS
            } else {
                ""
            }
            .to_owned(),
            needs: [self.before.clone(), named_needs(words)].concat(),
            ..Task::default()
        });
    }
}
