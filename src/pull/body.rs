//! A pull request's text: the repository's template, filled in, and a part that stays devdeck's.

use crate::base::text;
use crate::git::{Repo, Tree};
use crate::sys::files::MIB;

/// People may edit all that is outside these, and an update keeps it.
const START: &str = "<!-- devdeck:receipt -->";
const END: &str = "<!-- /devdeck:receipt -->";
/// GitHub takes 65,536 characters in all.
const RECEIPT_BYTES: usize = 40_000;
const TEMPLATE_BYTES: usize = 16_000;
const FOLDERS: [&str; 5] = [".gitea", ".forgejo", ".github", "", "docs"];

const ABOUT_ISSUE: [&str; 3] = ["issue", "ticket", "fixes"];
const ABOUT_TESTS: [&str; 4] = ["test", "verif", "validat", "测试"];
const ABOUT_CHANGE: [&str; 9] = [
    "summary", "descri", "what", "overview", "change", "purpose", "about", "说明", "描述",
];

pub struct Parts {
    pub summary: String,
    pub testing: String,
    /// As in `#12`.
    pub issue: Option<String>,
}

pub fn template(repo: &Repo, tree: &Tree) -> Option<String> {
    let listing = repo.listing(tree).ok()?;
    let path = FOLDERS.iter().find_map(|folder| {
        let wanted = std::path::Path::new(folder).join("pull_request_template.md");
        listing
            .keys()
            .find(|path| path.as_os_str().eq_ignore_ascii_case(&wanted))
    })?;
    let text = repo.text_in(tree, path.to_str()?, MIB)?;
    Some(text::head(text.trim_start_matches('\u{feff}'), TEMPLATE_BYTES).to_owned())
}

/// As in `Fixes # (issue)`.
fn awaits_issue(line: &str) -> bool {
    let Some((verb, rest)) = line.split_once('#') else {
        return false;
    };
    let verb = verb.trim_matches([' ', '-', '*', ':']).to_lowercase();
    ["fixes", "closes", "resolves"].contains(&verb.as_str())
        && !rest.starts_with(|c: char| c.is_ascii_digit())
}

/// Each part goes under the heading that asks for it, or else at the top. No box is ticked for the user.
pub fn fill(template: &str, parts: Parts) -> String {
    let mut closes = parts.issue.map(|issue| format!("Closes {issue}"));
    let mut summary = Some(parts.summary);
    let mut testing = Some(parts.testing);
    let mut lines: Vec<String> = template.lines().map(String::from).collect();
    let mut is_hidden = false;
    let mut is_fenced = false;
    let mut shown = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        is_fenced ^= line.starts_with("```");
        if !is_hidden && !is_fenced {
            shown.push(at);
        }
        is_hidden = line.rfind("<!--") > line.rfind("-->") || (is_hidden && !line.contains("-->"));
    }
    if let Some(at) = shown.iter().find(|at| awaits_issue(&lines[**at]))
        && let Some(closes) = closes.take()
    {
        lines[*at] = closes;
    }
    for at in shown {
        let heading = lines[at].to_lowercase();
        let is_about = |words: &[&str]| words.iter().any(|word| heading.contains(word));
        let part = match () {
            () if !heading.starts_with('#') || is_about(&["type", "checklist", "breaking"]) => None,
            () if is_about(&ABOUT_TESTS) => testing.take(),
            () if is_about(&ABOUT_ISSUE) => closes.take(),
            () if is_about(&ABOUT_CHANGE) => summary.take(),
            () => None,
        };
        if let Some(part) = part {
            lines[at] += &format!("\n\n{part}\n");
        }
    }
    let all: Vec<String> = summary
        .into_iter()
        .chain(closes)
        .chain([lines.join("\n")])
        .collect();
    all.join("\n\n").trim().to_owned()
}

/// Whole sections only, so that no block of code is left open.
pub fn shortened(receipt: &str) -> &str {
    if receipt.len() <= RECEIPT_BYTES {
        return receipt;
    }
    let head = text::head(receipt, RECEIPT_BYTES);
    head.rsplit_once("\n## ").map_or(head, |(kept, _)| kept)
}

/// `body`, with `own` in the place of devdeck's earlier part.
pub fn with_own_part(body: &str, own: &str) -> String {
    let (before, rest) = body.split_once(START).unwrap_or((body, ""));
    let after = rest.rsplit_once(END).map_or("", |(_, after)| after);
    format!("{}\n\n{START}\n{own}\n{END}{after}", before.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_template_still_gets_the_summary_and_devdecks_own_part() {
        let sample =
            "## Summary\n<!-- why -->\nFixes # (issue)\n```\n# x\n```\n## Tests\n- [ ] a\n";
        crate::mutations::fuzz(&[sample], 1000, |_, template| {
            let body = with_own_part(&with_own_part(&filled(template), "OLD"), "NEW");
            assert!(body.contains("SUMMARY") && body.contains("NEW") && !body.contains("OLD"));
        });
    }

    fn filled(template: &str) -> String {
        fill(
            template,
            Parts {
                summary: "SUMMARY".into(),
                testing: "TESTING".into(),
                issue: Some("#7".into()),
            },
        )
    }

    #[test]
    fn each_part_goes_under_its_heading_and_none_into_a_comment() {
        let template = "<!--\r\n## Summary\r\nFixes #\r\n-->\r\n## Type of change\r\n- [ ] Fix\r\n## What does it do?\r\nFixes # (issue)\r\n## How was it tested?";
        assert_eq!(
            filled(template),
            "<!--\n## Summary\nFixes #\n-->\n## Type of change\n- [ ] Fix\n## What does it do?\n\nSUMMARY\n\nCloses #7\n## How was it tested?\n\nTESTING"
        );
        assert_eq!(
            filled("- [ ] I signed"),
            "SUMMARY\n\nCloses #7\n\n- [ ] I signed"
        );
    }

    #[test]
    fn an_update_keeps_what_people_wrote_around_the_receipt() {
        let edited = format!("Mine\n{}\nAlso mine", with_own_part("", "old"));
        assert_eq!(
            with_own_part(&edited, "new"),
            format!("Mine\n\n{START}\nnew\n{END}\nAlso mine")
        );
    }
}
