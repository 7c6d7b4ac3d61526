//! Which statements of a script run: the branch that its arguments choose, or else every branch.

use super::conditions::{both, either};
use super::flow::{Flow, Left};
use super::{After, Analysis, Input, children, union};
use std::path::PathBuf;
use tree_sitter::Node;

/// Of the rounds of a `while` that are followed one by one.
const ROUNDS_LIMIT: usize = 32;

/// The conditions and the statements of an `if` and of each `elif` and `else` in it.
fn clauses<'t>(node: Node<'t>, found: &mut Vec<(Vec<Node<'t>>, Vec<Node<'t>>)>) {
    let at = found.len();
    found.push(Default::default());
    let mut is_condition = node.kind() != "else_clause";
    for part in node.children(&mut node.walk()) {
        match part.kind() {
            "then" => is_condition = false,
            "elif_clause" | "else_clause" => clauses(part, found),
            kind if kind == "comment" || !part.is_named() => {}
            _ if is_condition => found[at].0.push(part),
            _ => found[at].1.push(part),
        }
    }
}

impl Analysis<'_> {
    pub(super) fn flow(&mut self) -> Option<&mut Flow> {
        self.frames.last_mut().map(|frame| &mut frame.flow)
    }

    /// Walks what may not run, or runs in a process of its own, unless it `is_sure`.
    pub(super) fn perhaps<T>(&mut self, is_sure: bool, walk: impl FnOnce(&mut Self) -> T) -> T {
        let doubt = usize::from(!is_sure);
        if let Some(flow) = self.flow() {
            flow.doubts += doubt;
        }
        let result = walk(self);
        if let Some(flow) = self.flow() {
            flow.doubts = flow.doubts.saturating_sub(doubt);
        }
        result
    }

    /// Walks what runs with other values than those of now, so that every branch of it counts.
    pub(super) fn undecided<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_undecided, true);
        let result = self.perhaps(false, walk);
        self.is_undecided = outer;
        result
    }

    /// The body of a function or a sourced file, which `return` ends.
    pub(super) fn function_body(&mut self, body: &str, folders: &[PathBuf]) -> After {
        let outer = self.flow().map(|flow| {
            let outer_doubts = std::mem::replace(&mut flow.outer_doubts, flow.doubts);
            (flow.doubts, outer_doubts, flow.locals.len())
        });
        let after = self.script(body, folders);
        if let (Some(flow), Some((doubts, outer_doubts, locals))) = (self.flow(), outer) {
            flow.doubts = doubts;
            flow.outer_doubts = outer_doubts;
            flow.left.take_if(|left| *left != Left::Script);
            for name in flow.locals.split_off(locals) {
                self.unsettle(&name);
            }
        }
        after
    }

    /// Statements one after another. One in the background may leave the folder as it was.
    pub(super) fn sequence(&mut self, parts: &[Node], source: &str, folders: &[PathBuf]) -> After {
        let mut now = folders.to_vec();
        let mut truth = None;
        for part in parts {
            let is_sure = part.next_sibling().is_none_or(|next| next.kind() != "&");
            let after = self.perhaps(is_sure, |it| {
                it.statement(*part, source, &now, Input::Other)
            });
            truth = after.truth.filter(|_| is_sure);
            now = union(after.either(), if is_sure { &[] } else { &now });
        }
        After {
            truth,
            ..After::staying(&now)
        }
    }

    /// `left && right` or `left || right`.
    pub(super) fn list(
        &mut self,
        node: Node,
        [left, right]: [Node; 2],
        source: &str,
        folders: &[PathBuf],
    ) -> After {
        let is_and = node
            .children(&mut node.walk())
            .any(|child| child.kind() == "&&");
        let first = self.statement(left, source, folders, Input::Other);
        if first.truth == Some(!is_and) {
            return first;
        }
        let reached = if is_and {
            &first.success
        } else {
            &first.failure
        };
        let reached = if reached.is_empty() { folders } else { reached };
        let second = self.perhaps(first.truth.is_some(), |it| {
            it.statement(right, source, reached, Input::Other)
        });
        if is_and {
            After {
                success: second.success,
                failure: union(first.failure, &second.failure),
                output: Input::Other,
                truth: both(first.truth, second.truth),
            }
        } else {
            After {
                success: union(first.success, &second.success),
                failure: second.failure,
                output: Input::Other,
                truth: either(first.truth, second.truth),
            }
        }
    }

    pub(super) fn if_statement(&mut self, node: Node, source: &str, folders: &[PathBuf]) -> After {
        let mut found = Vec::new();
        clauses(node, &mut found);
        let mut now = folders.to_vec();
        let mut ends = Vec::new();
        let mut is_sure = true;
        for (conditions, body) in found {
            let after = self.perhaps(is_sure, |it| it.sequence(&conditions, source, &now));
            let truth = after.truth.or(conditions.is_empty().then_some(true));
            now = union(after.either(), &now);
            if truth == Some(false) {
                continue;
            }
            is_sure &= truth.is_some();
            let after = self.perhaps(is_sure, |it| it.sequence(&body, source, &now));
            ends = union(after.either(), &ends);
            if truth.is_some() {
                return After::staying(&ends);
            }
        }
        After::staying(&union(ends, &now))
    }

    pub(super) fn case_statement(
        &mut self,
        node: Node,
        source: &str,
        folders: &[PathBuf],
    ) -> After {
        let word = node.child_by_field_name("value");
        let falls_through = source[node.byte_range()].contains(";&");
        let value = word.and_then(|word| self.sure_value(&source[word.byte_range()]));
        let value = value.filter(|_| !falls_through);
        let mut ends = folders.to_vec();
        let mut is_sure = true;
        for item in children(node) {
            if item.kind() != "case_item" {
                self.commands_in(item, source, folders);
                continue;
            }
            let patterns: Vec<Node> = item
                .children_by_field_name("value", &mut item.walk())
                .collect();
            let mut truth = patterns.first().map(|_| false);
            for pattern in &patterns {
                self.commands_in(*pattern, source, folders);
                let text = &source[pattern.byte_range()];
                truth = either(truth, value.as_ref().and_then(|it| self.fits(it, text)));
            }
            if truth == Some(false) {
                continue;
            }
            is_sure &= truth.is_some();
            let mut body = children(item);
            body.retain(|part| !patterns.contains(part));
            let start = if falls_through { &ends } else { folders };
            let after = self.perhaps(is_sure, |it| it.sequence(&body, source, start));
            ends = union(after.either(), if is_sure { &[] } else { &ends });
            if truth.is_some() {
                break;
            }
        }
        After::staying(&ends)
    }

    /// A loop over a script's arguments is followed round by round.
    pub(super) fn while_loop(&mut self, node: Node, source: &str, folders: &[PathBuf]) -> After {
        let parts = children(node);
        let goes_on_if = source[node.byte_range()].starts_with("while");
        let mut now = folders.to_vec();
        for _ in 0..ROUNDS_LIMIT {
            let Some((body, conditions)) = parts.split_last() else {
                break;
            };
            match self.sequence(conditions, source, &now).truth {
                Some(truth) if truth != goes_on_if => return After::staying(&now),
                // `while true` would only use up the rounds.
                Some(_)
                    if conditions
                        .iter()
                        .any(|it| source[it.byte_range()].contains('$')) => {}
                _ => break,
            }
            now = self.statement(*body, source, &now, Input::Other).either();
            if !self.end_round() {
                return After::staying(&now);
            }
        }
        self.any_rounds(&parts, source, &now)
    }

    /// False if no further round follows.
    pub(super) fn end_round(&mut self) -> bool {
        self.flow().is_none_or(Flow::end_round)
    }

    /// A loop that may run any number of times. Its second round sees what the first has set.
    pub(super) fn any_rounds(
        &mut self,
        parts: &[Node],
        source: &str,
        folders: &[PathBuf],
    ) -> After {
        let mut now = folders.to_vec();
        for round in 0..ROUNDS_LIMIT {
            let settled = self.flow().map(|flow| flow.settled.len());
            for part in parts {
                let after = self.perhaps(false, |it| it.commands_in(*part, source, &now));
                now = union(after, &now);
            }
            if round > 0 && settled == self.flow().map(|flow| flow.settled.len()) {
                break;
            }
        }
        After::staying(&now)
    }
}
