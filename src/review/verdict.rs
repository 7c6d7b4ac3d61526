//! A reviewer's reply, read strictly: what is not a clear verdict is no verdict.

use crate::reply::{self, Rejection};
use crate::t;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const FINDINGS_LIMIT: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", try_from = "String")]
pub enum Severity {
    Low,
    Medium,
    Critical,
}

impl Severity {
    pub const WORST_FIRST: [Severity; 3] = [Severity::Critical, Severity::Medium, Severity::Low];

    pub fn label(self) -> String {
        t!(match self {
            Severity::Low => "severity.low",
            Severity::Medium => "severity.medium",
            Severity::Critical => "severity.critical",
        })
    }
}

impl TryFrom<String> for Severity {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.trim().to_lowercase().as_str() {
            "low" => Ok(Severity::Low),
            "medium" => Ok(Severity::Medium),
            "critical" => Ok(Severity::Critical),
            _ => Err(format!(
                "the severity `{name}` is not one of critical, medium and low"
            )),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// The same in every round.
    #[serde(default, deserialize_with = "any_text")]
    pub id: String,
    pub severity: Severity,
    pub file: Option<String>,
    pub line: Option<u64>,
    pub title: String,
    #[serde(default)]
    pub detail: String,
    /// The tree that its line counts in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen_on: Option<crate::git::Tree>,
}

/// Some reviewers number their findings.
fn any_text<'de, D: serde::Deserializer<'de>>(source: D) -> Result<String, D::Error> {
    Value::deserialize(source).map(|id| id.as_str().unwrap_or_default().to_owned())
}

impl Finding {
    /// `file:line`, as far as it is known.
    pub fn place(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(
            self.line
                .map_or_else(|| file.clone(), |line| format!("{file}:{line}")),
        )
    }

    pub fn headline(&self) -> String {
        self.place().map_or_else(
            || self.title.clone(),
            |place| format!("{} ({place})", self.title),
        )
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    #[serde(default)]
    pub summary: String,
    pub findings: Vec<Finding>,
}

/// pi-dev-workflow's verdict: counts, with the findings left in the prose around them.
#[derive(Deserialize)]
struct Counts {
    #[serde(rename = "maxSeverity")]
    worst: Severity,
    #[serde(default)]
    critical: u64,
    #[serde(default)]
    medium: u64,
}

impl Verdict {
    pub fn parse(message: &str) -> Result<Self, Rejection> {
        const OPEN: &str = "[REVIEW_SUMMARY]";
        let json_block = reply::last_json_block(message);
        // A marker that a finding only quotes is inside a JSON string, so no plain JSON follows it.
        let counts = message.rmatch_indices(OPEN).find_map(|(at, _)| {
            let inside = message[at + OPEN.len()..].trim_start();
            (inside.starts_with("```") || inside.strip_prefix('{')?.trim_start().starts_with('"'))
                .then(|| {
                    (
                        at,
                        inside.split("[/REVIEW_SUMMARY]").next().unwrap_or(inside),
                    )
                })
        });
        let verdict = match (counts, json_block) {
            (Some((at, counts)), block) if block.as_ref().is_none_or(|(start, _)| *start < at) => {
                let counts = counts.trim().trim_matches('`');
                let counted = Self::from_counts(&reply::parse(counts)?, message);
                let listed = block.and_then(|(_, json)| reply::parse::<Verdict>(&json).ok());
                listed
                    .filter(|listed| listed.worst() >= counted.worst())
                    .unwrap_or(counted)
            }
            _ => Self::from_json(&reply::typed(message)?, message)?,
        };
        if verdict.findings.len() > FINDINGS_LIMIT {
            return Err(format!(
                "there are more than {FINDINGS_LIMIT} findings; keep the worst"
            ));
        }
        Ok(verdict)
    }

    fn from_json(json: &Value, message: &str) -> Result<Self, Rejection> {
        let shaped = |error| format!("the JSON does not have the required shape: {error}");
        if !json.is_object() {
            return Err(shaped("it is not an object".to_owned()));
        }
        let counts = json
            .get("maxSeverity")
            .map(|_| Counts::deserialize(json))
            .transpose();
        let counted = counts
            .map_err(|error| shaped(error.to_string()))?
            .map(|counts| Self::from_counts(&counts, message));
        match (Verdict::deserialize(json), counted) {
            (Ok(listed), Some(counted)) if counted.worst() > listed.worst() => Ok(counted),
            (Ok(listed), _) => Ok(listed),
            (Err(_), Some(counted)) if json.get("findings").is_none() => Ok(counted),
            (Err(error), _) => Err(shaped(error.to_string())),
        }
    }

    fn from_counts(counts: &Counts, message: &str) -> Self {
        let counted = [
            (counts.critical, Severity::Critical),
            (counts.medium, Severity::Medium),
        ];
        let severity = counted
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(_, severity)| *severity)
            .fold(counts.worst, Ord::max);
        let detail = crate::text::tail(message.trim(), 64 * 1024).to_owned();
        let finding = Finding {
            id: String::new(),
            severity,
            file: None,
            line: None,
            title: t!("review.in_prose"),
            detail,
            seen_on: None,
        };
        // `low` is also what that format says when there are no findings at all.
        Self {
            summary: String::new(),
            findings: (severity > Severity::Low)
                .then_some(finding)
                .into_iter()
                .collect(),
        }
    }

    fn worst(&self) -> Option<Severity> {
        self.findings.iter().map(|finding| finding.severity).max()
    }

    /// `1 critical, 2 low`.
    pub fn tally(&self) -> String {
        let count = |severity| {
            self.findings
                .iter()
                .filter(|finding| finding.severity == severity)
                .count()
        };
        let counted = Severity::WORST_FIRST
            .into_iter()
            .filter(|severity| count(*severity) > 0);
        let parts: Vec<String> = counted
            .map(|severity| format!("{} {}", count(severity), severity.label()))
            .collect();
        if parts.is_empty() {
            t!("review.no_findings")
        } else {
            parts.join(", ")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "```json\n{\"summary\": \"fine\", \"findings\": []}\n```";
    const CRITICAL: &str = "```json\n{\"summary\": \"no\", \"findings\": [{\"severity\": \"Critical\", \"title\": \"t\"}]}\n```";

    fn worst(message: &str) -> Option<Severity> {
        Verdict::parse(message).unwrap().worst()
    }

    fn block(json: &str) -> String {
        format!("[REVIEW_SUMMARY]\n{json}\n[/REVIEW_SUMMARY]")
    }

    #[test]
    fn severity_is_read_in_any_case() {
        assert_eq!(worst(CRITICAL), Some(Severity::Critical));
        assert_eq!(
            worst(&block(r#"{"maxSeverity": "CRITICAL"}"#)),
            Some(Severity::Critical)
        );
    }

    #[test]
    fn counts_outrank_a_milder_max_severity() {
        assert_eq!(
            worst(&block(
                r#"{"maxSeverity":"low","critical":3,"medium":0,"low":0}"#
            )),
            Some(Severity::Critical)
        );
        assert_eq!(
            worst(&block(r#"{"maxSeverity":"critical","critical":0}"#)),
            Some(Severity::Critical)
        );
        assert_eq!(
            worst(&block(
                r#"{"maxSeverity":"low","critical":0,"medium":0,"low":0}"#
            )),
            None
        );
    }

    #[test]
    fn the_last_block_wins() {
        assert_eq!(
            worst(&format!("{CLEAN}\n\nOn a second look:\n\n{CRITICAL}")),
            Some(Severity::Critical)
        );
        assert_eq!(worst(&format!("{CRITICAL}\n\n{CLEAN}")), None);
        let (low, critical) = (
            block(r#"{"maxSeverity":"low"}"#),
            block(r#"{"maxSeverity":"critical"}"#),
        );
        assert_eq!(
            worst(&format!("{low}\n{critical}")),
            Some(Severity::Critical)
        );
        assert_eq!(worst(&format!("{critical}\n{low}")), None);
    }

    #[test]
    fn two_formats_that_disagree_count_at_the_worse() {
        let (low, critical) = (
            block(r#"{"maxSeverity":"low"}"#),
            block(r#"{"maxSeverity":"critical"}"#),
        );
        assert_eq!(
            worst(&format!("{CRITICAL}\n{low}")),
            Some(Severity::Critical)
        );
        assert_eq!(
            worst(&format!("{CLEAN}\n{critical}")),
            Some(Severity::Critical)
        );
        assert_eq!(
            worst(r#"{"findings": [], "maxSeverity": "critical"}"#),
            Some(Severity::Critical)
        );
    }

    #[test]
    fn bare_json_counts_however_it_is_laid_out() {
        assert_eq!(
            worst("{\r\n  \"critical\": 1,\r\n  \"maxSeverity\": \"critical\"\r\n}\r\n"),
            Some(Severity::Critical)
        );
        assert_eq!(
            worst("\u{feff}\n{\"summary\": \"\", \"findings\": []}"),
            None
        );
        assert_eq!(
            worst(&block("```json\n{\"maxSeverity\": \"medium\"}\n```")),
            Some(Severity::Medium)
        );
    }

    #[test]
    fn a_table_row_is_not_a_finding() {
        assert_eq!(
            worst(&format!(
                "| severity | count |\n|---|---|\n| critical | 0 |\n\n{CLEAN}"
            )),
            None
        );
    }

    #[test]
    fn a_finding_may_quote_a_marker_or_a_fence() {
        let detail = "uses ```json and [REVIEW_SUMMARY]{\"maxSeverity\":\"low\"}[/REVIEW_SUMMARY]";
        let json = serde_json::json!({"findings": [{"severity": "critical", "title": "t", "detail": detail}]});
        assert_eq!(
            worst(&format!("```json\n{json:#}\n```")),
            Some(Severity::Critical)
        );
    }

    #[test]
    fn anything_unclear_is_no_verdict() {
        let unclear = [
            "",
            "This has a severe bug.",
            "{}",
            "[\"\", []]",
            "{\"summary\": \"fine\"}",
            "```json\n{\"summary\": \"cut\", \"findings\": [{\"severity\": \"crit",
            "```json\n{\"findings\": [],}\n```",
            "```json\n{\"findings\": [{\"severity\": \"high\", \"title\": \"t\"}]}\n```",
            "{\"maxSeverity\": \"low\", \"findings\": [{\"severity\": \"critical\"}]}",
            &format!("{CLEAN}\n```json\n{{broken\n```"),
            &format!("{CLEAN}\n{}", block("{\"maxSeverity\": \"critical\",")),
        ];
        for message in unclear {
            assert!(Verdict::parse(message).is_err(), "{message}");
        }
    }
}
