//! A reviewer's reply, read strictly: what is not a clear verdict is no verdict.

use crate::base::reply::Rejection;
use crate::base::{Message, ToMessage, msg, reply, t, text};
use crate::git::Tree;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

const FINDINGS_LIMIT: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Low,
    Medium,
    Critical,
}

impl Severity {
    pub const WORST_FIRST: [Severity; 3] = [Severity::Critical, Severity::Medium, Severity::Low];

    pub fn label(self) -> String {
        self.to_message().to_string()
    }
}

impl ToMessage for Severity {
    fn to_message(&self) -> Message {
        msg!(match self {
            Severity::Low => "severity.low",
            Severity::Medium => "severity.medium",
            Severity::Critical => "severity.critical",
        })
    }
}

impl<'de> Deserialize<'de> for Severity {
    /// serde keeps only the text of an error, and that goes back to the reviewer.
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let name = String::deserialize(source)?;
        Self::try_from(name).map_err(|why| de::Error::custom(why.in_english()))
    }
}

impl TryFrom<String> for Severity {
    type Error = Message;

    fn try_from(name: String) -> Result<Self, Message> {
        match name.trim().to_lowercase().as_str() {
            "low" => Ok(Severity::Low),
            "medium" => Ok(Severity::Medium),
            "critical" => Ok(Severity::Critical),
            _ => Err(msg!("reply.unknown_severity", name = name)),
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
    pub seen_on: Option<Tree>,
}

/// Some reviewers number their findings.
fn any_text<'de, D: Deserializer<'de>>(source: D) -> Result<String, D::Error> {
    Value::deserialize(source).map(|id| id.as_str().unwrap_or_default().to_owned())
}

impl Finding {
    /// `file:line`, as far as it is known.
    pub fn place(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        match self.line {
            Some(line) => Some(format!("{file}:{line}")),
            None => Some(file.clone()),
        }
    }

    pub fn headline(&self) -> String {
        match self.place() {
            Some(place) => format!("{} ({place})", self.title),
            None => self.title.clone(),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    #[serde(default)]
    pub summary: String,
    pub findings: Vec<Finding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blind_tests: Vec<Ruling>,
}

/// On a blind test that fails.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ruling {
    /// Its number in the reviewer's prompt, from 1.
    pub failure: usize,
    /// Filled in from that number.
    #[serde(default)]
    pub test: String,
    pub wrong: Wrong,
    #[serde(default)]
    pub why: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wrong {
    #[serde(alias = "Code")]
    Code,
    #[serde(alias = "Test")]
    Test,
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

/// Where the last block of [`Counts`] starts, and its JSON.
fn last_summary(message: &str) -> Option<(usize, &str)> {
    for (at, marker) in message.rmatch_indices("[REVIEW_SUMMARY]") {
        let inside = message[at + marker.len()..].trim_start();
        // A marker that a finding only quotes is inside a JSON string, so no plain JSON follows it.
        let is_object = inside
            .strip_prefix('{')
            .is_some_and(|rest| rest.trim_start().starts_with('"'));
        if is_object || inside.starts_with("```") {
            let json = inside.split("[/REVIEW_SUMMARY]").next().unwrap_or(inside);
            return Some((at, json.trim().trim_matches('`')));
        }
    }
    None
}

impl Verdict {
    /// The last block counts. Where the two formats disagree, the worse one does.
    pub fn parse(message: &str) -> Result<Self, Rejection> {
        let block = reply::last_json_block(message);
        let verdict = if let Some((at, counts)) = last_summary(message)
            && block.as_ref().is_none_or(|(start, _)| *start < at)
        {
            let counted = Self::from_counts(&reply::parse(counts)?, message);
            // The earlier block may be any JSON that the prose shows.
            match block.map(|(_, json)| reply::parse::<Verdict>(&json)) {
                Some(Ok(listed)) if listed.worst() >= counted.worst() => listed,
                _ => counted,
            }
        } else {
            Self::from_json(&reply::typed(message)?, message)?
        };
        if verdict.findings.len() > FINDINGS_LIMIT {
            return Err(msg!("reply.too_many_findings", limit = FINDINGS_LIMIT));
        }
        Ok(verdict)
    }

    fn from_json(json: &Value, message: &str) -> Result<Self, Rejection> {
        let wrong_shape = |error: serde_json::Error| msg!("reply.wrong_shape", error = error);
        if !json.is_object() {
            return Err(msg!("reply.wrong_shape", error = msg!("reply.no_object")));
        }
        let mut counted = None;
        if json.get("maxSeverity").is_some() {
            let counts = Counts::deserialize(json).map_err(wrong_shape)?;
            counted = Some(Self::from_counts(&counts, message));
        }
        match (Verdict::deserialize(json), counted) {
            (Ok(listed), Some(counted)) if counted.worst() > listed.worst() => Ok(counted),
            (Ok(listed), _) => Ok(listed),
            (Err(_), Some(counted)) if json.get("findings").is_none() => Ok(counted),
            (Err(error), _) => Err(wrong_shape(error)),
        }
    }

    fn from_counts(counts: &Counts, message: &str) -> Self {
        let severity = if counts.critical > 0 {
            Severity::Critical
        } else if counts.medium > 0 {
            counts.worst.max(Severity::Medium)
        } else {
            counts.worst
        };
        let mut findings = Vec::new();
        // `low` is also what that format says when there are no findings at all.
        if severity > Severity::Low {
            findings.push(Finding {
                id: String::new(),
                severity,
                file: None,
                line: None,
                title: t!("review.in_prose"),
                detail: text::tail(message.trim(), 64 * 1024).to_owned(),
                seen_on: None,
            });
        }
        Self {
            findings,
            ..Self::default()
        }
    }

    fn worst(&self) -> Option<Severity> {
        self.findings.iter().map(|finding| finding.severity).max()
    }

    /// `1 critical, 2 low`.
    pub fn tally(&self) -> String {
        let mut parts = Vec::new();
        for severity in Severity::WORST_FIRST {
            let count = self
                .findings
                .iter()
                .filter(|finding| finding.severity == severity)
                .count();
            if count > 0 {
                parts.push(format!("{count} {}", severity.label()));
            }
        }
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
        let low = block(r#"{"maxSeverity":"low"}"#);
        let critical = block(r#"{"maxSeverity":"critical"}"#);
        assert_eq!(
            worst(&format!("{low}\n{critical}")),
            Some(Severity::Critical)
        );
        assert_eq!(worst(&format!("{critical}\n{low}")), None);
    }

    #[test]
    fn two_formats_that_disagree_count_at_the_worse() {
        let low = block(r#"{"maxSeverity":"low"}"#);
        let critical = block(r#"{"maxSeverity":"critical"}"#);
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
