//! Every key, as data. The hints on each screen and the help are drawn from these tables.

use super::action::Action::{self, *};
use super::action::{Binding, CommitAction as C, KeyContext, Move, ReviewAction as R};

/// How the keys are written for people, the catalogue's key of their description, and what each
/// does.
type Row = (
    &'static str,
    &'static str,
    &'static [(&'static str, Action)],
);

const TABLES: &[(KeyContext, &[Row])] = &[
    (KeyContext::Everywhere, EVERYWHERE),
    (KeyContext::Composer, COMPOSER),
    (KeyContext::Chat, CHAT),
    (KeyContext::Run, RUN),
    (KeyContext::Review, REVIEW),
    (KeyContext::Agents, AGENTS),
    (KeyContext::Board, BOARD),
    (KeyContext::Commit, COMMIT),
    (KeyContext::Finder, FINDER),
    (KeyContext::Unfolding, UNFOLDING),
    (KeyContext::Dialog, DIALOG),
    (KeyContext::Wizard, WIZARD),
    (KeyContext::Grill, GRILL),
];

/// Each action has a key that plain tmux passes through.
pub fn bindings() -> Vec<Binding> {
    let mut bindings = Vec::new();
    for &(context, rows) in TABLES {
        for &(label, description, keys) in rows {
            bindings.push(Binding {
                context,
                label: label.to_owned(),
                description,
                keys: keys
                    .iter()
                    .map(|&(key, action)| (key.to_owned(), action))
                    .collect(),
            });
        }
    }
    bindings
}

const EVERYWHERE: &[Row] = &[
    ("F1", "key.help", &[("F1", Help)]),
    ("Ctrl+P", "key.palette", &[("Ctrl+p", Palette)]),
    ("Ctrl+F", "key.search", &[("Ctrl+f", Search)]),
    ("Ctrl+Y", "key.copy", &[("Ctrl+y", Copy)]),
    ("Tab", "key.next_screen", &[("Tab", Screen(1))]),
    (
        "Shift+Tab",
        "key.previous_screen",
        &[("Shift+Tab", Screen(-1))],
    ),
    (
        "PgUp PgDn",
        "key.scroll",
        &[
            ("PageUp", Scroll(Move::Pages(-1))),
            ("PageDown", Scroll(Move::Pages(1))),
        ],
    ),
    (
        "Ctrl+Home End",
        "key.ends",
        &[
            ("Ctrl+Home", Scroll(Move::Start)),
            ("Ctrl+End", Scroll(Move::End)),
        ],
    ),
    ("Ctrl+O", "key.unfold", &[("Ctrl+o", Unfold)]),
    ("Ctrl+G", "key.answer", &[("Ctrl+g", Answer)]),
    ("Ctrl+Q", "key.cancel_run", &[("Ctrl+q", CancelRun)]),
    ("Ctrl+C", "key.quit", &[("Ctrl+c", Quit)]),
    ("Ctrl+D", "key.leave", &[("Ctrl+d", Leave)]),
    ("Ctrl+Z", "key.suspend", &[("Ctrl+z", Suspend)]),
    ("Ctrl+L", "key.redraw", &[("Ctrl+l", Redraw)]),
];

const COMPOSER: &[Row] = &[
    ("Enter", "key.send", &[("Enter", Accept)]),
    (
        "Ctrl+J",
        "key.newline",
        &[
            ("Ctrl+j", Newline),
            ("Alt+Enter", Newline),
            ("Shift+Enter", Newline),
        ],
    ),
    ("Alt+Enter", "key.newline", &[]),
    ("Ctrl+_", "key.undo", &[]),
    ("Tab", "key.complete", &[]),
    ("Ctrl+X", "key.editor", &[("Ctrl+x", Editor)]),
    ("@", "key.mention", &[]),
    ("!", "key.shell", &[]),
];

const CHAT: &[Row] = &[
    (
        "↑↓",
        "key.recall",
        &[("Up", Select(-1)), ("Down", Select(1))],
    ),
    ("Esc", "key.stop", &[("Esc", Escape)]),
];

const RUN: &[Row] = &[
    (
        "↑↓",
        "key.select",
        &[("Up", Select(-1)), ("Down", Select(1))],
    ),
    ("Ctrl+R", "key.rewind", &[("Ctrl+r", Rewind)]),
    ("Ctrl+S", "key.commit_run", &[("Ctrl+s", CommitRun)]),
    ("F2", "key.pull_request", &[("F2", PullRequest)]),
    ("Ctrl+T", "key.fix_findings", &[("Ctrl+t", FixFindings)]),
    ("Ctrl+N", "key.continue_run", &[("Ctrl+n", ContinueRun)]),
    ("Esc", "key.stop", &[("Esc", Escape)]),
    ("Esc", "key.stop_and_send", &[("Esc", Escape)]),
    ("Enter", "key.go_on", &[("Enter", Accept)]),
    ("Enter", "key.open_child", &[("Enter", Accept)]),
    ("←", "key.to_parent", &[("Left", Back)]),
    ("Ctrl+O", "key.compare", &[("Ctrl+o", Unfold)]),
    ("Ctrl+S", "key.pick", &[("Ctrl+s", CommitRun)]),
];

const REVIEW: &[Row] = &[
    (
        "←→",
        "key.file",
        &[
            ("Left", Select(-1)),
            ("Right", Select(1)),
            ("h", Select(-1)),
            ("l", Select(1)),
        ],
    ),
    (
        "↑↓",
        "key.scroll",
        &[
            ("Up", Scroll(Move::Rows(-1))),
            ("Down", Scroll(Move::Rows(1))),
            ("k", Scroll(Move::Rows(-1))),
            ("j", Scroll(Move::Rows(1))),
        ],
    ),
    (
        "Space b",
        "key.page",
        &[
            (" ", Scroll(Move::Pages(1))),
            ("b", Scroll(Move::Pages(-1))),
        ],
    ),
    (
        "Home End",
        "key.ends",
        &[("Home", Scroll(Move::Start)), ("End", Scroll(Move::End))],
    ),
    (
        "] [",
        "key.hunk",
        &[("]", Review(R::Hunk(1))), ("[", Review(R::Hunk(-1)))],
    ),
    (
        "n p",
        "key.finding",
        &[("n", Review(R::Note(1))), ("p", Review(R::Note(-1)))],
    ),
    ("f", "key.search", &[("f", Search)]),
    ("Enter", "key.expand", &[("Enter", Review(R::Expand))]),
    ("a", "key.whole_file", &[("a", Review(R::ExpandAll))]),
    ("d", "key.split", &[("d", Review(R::Split))]),
    ("t", "key.tree", &[("t", Review(R::Tree))]),
    ("w", "key.viewed", &[("w", Review(R::Viewed))]),
    ("s", "key.scope", &[("s", Review(R::Scope))]),
    ("v", "key.range", &[("v", Review(R::Range))]),
    ("c", "key.comment", &[("c", Review(R::Comment))]),
    ("m", "key.mark", &[("m", Review(R::Choose))]),
    ("x", "key.dismiss", &[("x", Review(R::Close))]),
    ("Delete", "key.delete", &[("Delete", Review(R::Delete))]),
    ("S", "key.send_notes", &[("S", Review(R::Send))]),
    (
        "r R",
        "key.revert",
        &[("r", Review(R::RevertHunk)), ("R", Review(R::RevertFile))],
    ),
    ("u", "key.undo_revert", &[("u", Review(R::Undo))]),
    ("e", "key.open_line", &[("e", Review(R::Edit))]),
    ("y", "key.copy_notes", &[("y", Copy)]),
    ("H", "key.report", &[("H", Review(R::Export))]),
    ("Ctrl+S", "key.commit_run", &[("Ctrl+s", CommitRun)]),
    ("/", "key.type", &[("/", Type)]),
    ("Esc", "key.end_selection", &[("Esc", Escape)]),
];

const AGENTS: &[Row] = &[
    (
        "↑↓",
        "key.select",
        &[("Up", Select(-1)), ("Down", Select(1))],
    ),
    ("Esc Esc", "key.stop_child", &[("Esc", Escape)]),
];

const BOARD: &[Row] = &[
    (
        "↑↓",
        "key.select",
        &[("Up", Select(-1)), ("Down", Select(1))],
    ),
    ("Enter", "key.open", &[("Enter", Accept)]),
    ("Ctrl+G", "key.answer", &[("Ctrl+g", Answer)]),
    ("Ctrl+R", "key.review_run", &[("Ctrl+r", ReviewRun)]),
    ("Ctrl+S", "key.settle", &[("Ctrl+s", SettleRun)]),
    ("Ctrl+N", "key.new_run", &[("Ctrl+n", NewRun)]),
    ("Ctrl+T", "key.all_projects", &[("Ctrl+t", AllProjects)]),
    ("Esc", "key.clear_filter", &[("Esc", Escape)]),
    ("/", "key.type", &[("/", Type)]),
];

const COMMIT: &[Row] = &[
    (
        "↑↓",
        "key.select",
        &[
            ("Up", Select(-1)),
            ("Down", Select(1)),
            ("k", Select(-1)),
            ("j", Select(1)),
        ],
    ),
    (
        "←→",
        "key.move_file",
        &[
            ("Left", Commit(C::Shift(-1))),
            ("Right", Commit(C::Shift(1))),
        ],
    ),
    ("x", "key.leave_out", &[("x", Commit(C::LeaveOut))]),
    ("e", "key.edit_message", &[("e", Commit(C::Edit))]),
    ("Enter", "key.keep_message", &[]),
    ("v", "key.verify", &[("v", Commit(C::Verify))]),
    ("r", "key.plan_again", &[("r", Commit(C::Again))]),
    ("Enter", "key.apply_plan", &[("Enter", Accept)]),
    ("Esc", "key.close", &[("Esc", Escape)]),
];

const FINDER: &[Row] = &[
    (
        "↑↓",
        "key.older",
        &[("Up", Select(-1)), ("Down", Select(1))],
    ),
    ("↑↓", "key.matches", &[]),
    ("Esc", "key.close", &[("Esc", Escape)]),
];

const UNFOLDING: &[Row] = &[
    (
        "↑↓",
        "key.matches",
        &[("Up", Select(-1)), ("Down", Select(1))],
    ),
    ("Enter", "key.keep_open", &[("Enter", Accept)]),
    ("Ctrl+O", "key.unfold_all", &[("Ctrl+o", Unfold)]),
    ("Esc", "key.close", &[("Esc", Escape)]),
];

const DIALOG: &[Row] = &[
    (
        "↑↓",
        "key.choose",
        &[("Up", Select(-1)), ("Down", Select(1))],
    ),
    ("1-9", "key.digit", &[]),
    ("PgUp PgDn", "key.page_dialog", &[]),
    ("Enter", "key.accept", &[("Enter", Accept)]),
    (
        "Shift+Tab",
        "key.back",
        &[("Shift+Tab", Back), ("Ctrl+Shift+Left", Back)],
    ),
    ("Ctrl+O", "key.read", &[("Ctrl+o", Unfold)]),
    ("Esc", "key.close", &[("Esc", Escape)]),
    ("Esc", "key.later", &[("Esc", Escape)]),
    ("Esc", "key.stop_typing", &[("Esc", Escape)]),
];

const WIZARD: &[Row] = &[
    (
        "Enter",
        "key.start",
        &[("Enter", Accept), ("Ctrl+s", Finish)],
    ),
    (
        "Tab",
        "key.next_field",
        &[("Tab", Screen(1)), ("Ctrl+Shift+Right", Skip)],
    ),
    ("←→", "key.change", &[]),
    ("Space", "key.open_row", &[]),
    ("Ctrl+O", "key.to_prompt", &[("Ctrl+o", Unfold)]),
    ("Esc", "key.to_fields", &[("Esc", Escape)]),
];

const GRILL: &[Row] = &[
    ("+", "key.add_note", &[]),
    ("?", "key.ask_back", &[]),
    ("Space", "key.several", &[]),
    ("←→", "key.between_questions", &[]),
    ("Tab", "key.skip", &[("Ctrl+Shift+Right", Skip)]),
    ("Ctrl+S", "key.finish", &[("Ctrl+s", Finish)]),
    ("Ctrl+R", "key.recommend", &[("Ctrl+r", Recommend)]),
];
