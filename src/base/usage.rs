//! Tokens and cost, with one meaning for every agent.

use crate::base::{Message, Problem, Result, ToMessage, msg};
use serde::{Deserialize, Serialize};

/// A figure that nobody reported is `None`, never zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Without cached tokens.
    pub input: Option<u64>,
    /// With thinking tokens.
    pub output: Option<u64>,
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
    /// In US dollars.
    pub cost: Option<f64>,
    /// More was used than these figures say.
    pub partial: bool,
    /// Some of the tokens have no known price. That makes a cost partial, and leaves the counts whole.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unpriced: bool,
}

impl Usage {
    /// Something was used, and nobody said how much.
    pub const UNREPORTED: Usage = Usage {
        input: None,
        output: None,
        cache_read: None,
        cache_write: None,
        cost: None,
        partial: true,
        unpriced: false,
    };

    pub fn add(&mut self, more: &Usage) {
        let counts = [
            (&mut self.input, more.input),
            (&mut self.output, more.output),
            (&mut self.cache_read, more.cache_read),
            (&mut self.cache_write, more.cache_write),
        ];
        for (total, more) in counts {
            if let Some(more) = more {
                *total = Some(total.unwrap_or(0).saturating_add(more));
            }
        }
        if let Some(cost) = more.cost {
            self.cost = Some(self.cost.unwrap_or(0.0) + cost);
        }
        let unpriced = self.unpriced || more.unpriced;
        self.partial |= more.partial || (unpriced && self.cost.is_some());
        self.unpriced = unpriced && !self.partial;
    }

    pub fn total_tokens(&self) -> Option<u64> {
        [self.input, self.output, self.cache_read, self.cache_write]
            .into_iter()
            .flatten()
            .reduce(u64::saturating_add)
    }

    /// The share of the prompt that came from the cache.
    pub fn cache_hit(&self) -> Option<f64> {
        let read = self.cache_read.unwrap_or(0) as f64;
        let prompt = self.input? as f64 + read + self.cache_write.unwrap_or(0) as f64;
        (prompt > 0.0).then(|| read / prompt)
    }

    /// `↑67k ↓22k R50k W2.0k`: zeros are left out, and what is unknown shows as `?`.
    pub fn token_fields(&self) -> Vec<String> {
        let mut fields = Vec::new();
        for (sign, count) in [("↑", self.input), ("↓", self.output)] {
            match count {
                Some(count @ 1..) => fields.push(format!("{sign}{}", tokens(count))),
                None if self.partial => fields.push(format!("{sign}?")),
                _ => {}
            }
        }
        for (sign, count) in [("R", self.cache_read), ("W", self.cache_write)] {
            if let Some(count @ 1..) = count {
                fields.push(format!("{sign}{}", tokens(count)));
            }
        }
        fields
    }

    pub fn cost_field(&self) -> Option<String> {
        match self.cost {
            Some(cost) if cost > 0.0 => Some(format!("${cost:.3}")),
            None if *self != Usage::default() => Some("$?".into()),
            _ => None,
        }
    }

    /// Some figures are known, and they are not the whole.
    pub fn is_lower_bound(&self) -> bool {
        self.partial && *self != Usage::UNREPORTED
    }
}

/// The most that a run may spend.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Budget {
    Dollars(f64),
    /// Of every kind, cached ones too.
    Tokens(u64),
}

impl Budget {
    /// `5`, `$2.50`, `200k tokens` or `2M`. `off` is no budget.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let typed = text.to_lowercase().replace([' ', '_'], "");
        if typed == "off" {
            return Ok(None);
        }
        let (number, unit) = typed.split_at(typed.find(char::is_alphabetic).unwrap_or(typed.len()));
        match Self::from_parts(number, unit) {
            Some(budget) => Ok(Some(budget)),
            None => Err(Problem::new(msg!("error.not_a_budget", value = text))
                .hint(msg!("hint.budget_form"))),
        }
    }

    fn from_parts(number: &str, unit: &str) -> Option<Self> {
        let amount: f64 = number.trim_matches('$').parse().ok()?;
        if amount <= 0.0 {
            return None;
        }
        let has_dollar_sign = number.contains('$');
        let scale = match unit {
            // So large a number alone may have been meant as tokens.
            "" if !has_dollar_sign && amount >= 5000.0 => return None,
            "" | "usd" => return Some(Budget::Dollars(amount)),
            _ if has_dollar_sign => return None,
            "t" | "tok" | "tokens" => 1.0,
            "k" | "ktokens" => 1e3,
            "m" | "mtokens" => 1e6,
            _ => return None,
        };
        Some(Budget::Tokens((amount * scale).ceil() as u64))
    }

    pub fn is_spent(self, usage: &Usage) -> bool {
        match self {
            // Ten times $0.10 must reach $1.
            Budget::Dollars(cap) => usage.cost.is_some_and(|cost| cost + 1e-9 >= cap),
            Budget::Tokens(cap) => usage.total_tokens().is_some_and(|total| total >= cap),
        }
    }

    /// With what `spent` has used taken off, and what `given` has used put on. It is never nothing.
    pub fn adjusted(self, spent: &Usage, given: &Usage) -> Self {
        match self {
            Budget::Dollars(cap) => Budget::Dollars(
                (cap - spent.cost.unwrap_or(0.0) + given.cost.unwrap_or(0.0)).max(f64::EPSILON),
            ),
            Budget::Tokens(cap) => {
                let [spent, given] = [spent, given].map(|usage| usage.total_tokens().unwrap_or(0));
                Budget::Tokens(cap.saturating_add(given).saturating_sub(spent).max(1))
            }
        }
    }

    /// How much of it `usage` is, if anybody said.
    pub fn share(self, usage: &Usage) -> Option<Budget> {
        match self {
            Budget::Dollars(_) => usage.cost.map(Budget::Dollars),
            Budget::Tokens(_) => usage.total_tokens().map(Budget::Tokens),
        }
    }
}

impl ToMessage for Budget {
    fn to_message(&self) -> Message {
        match *self {
            Budget::Dollars(amount) if amount < 0.1 => Message::literal(format!("${amount:.3}")),
            Budget::Dollars(amount) => Message::literal(format!("${amount:.2}")),
            Budget::Tokens(count) => msg!("budget.tokens", amount = tokens(count)),
        }
    }
}

impl std::fmt::Display for Budget {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.to_message().fmt(f)
    }
}

/// `999`, `2.0k`, `67k`, `1.0M`, `12M`. The bounds sit where rounding reaches the next form.
pub fn tokens(count: u64) -> String {
    let exact = count as f64;
    match count {
        0..1_000 => count.to_string(),
        1_000..9_950 => format!("{:.1}k", exact / 1e3),
        9_950..999_500 => format!("{}k", (exact / 1e3).round()),
        999_500..9_950_000 => format!("{:.1}M", exact / 1e6),
        _ => format!("{}M", (exact / 1e6).round()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn token_counts_never_round_past_their_form() {
        let shown = [
            999, 1_000, 9_949, 9_999, 67_400, 999_499, 999_500, 9_999_999, 12_000_000,
        ]
        .map(tokens);
        assert_eq!(
            shown,
            [
                "999", "1.0k", "9.9k", "10k", "67k", "999k", "1.0M", "10M", "12M"
            ]
        );
    }

    #[test]
    fn budgets_read_as_people_type_them() {
        let read = [
            "5",
            "$2.50",
            "3 USD",
            "200k",
            "1.5M tokens",
            "5_000 tokens",
            "off",
        ]
        .map(|text| Budget::parse(text).unwrap());
        let dollars = |amount| Some(Budget::Dollars(amount));
        let tokens = |count| Some(Budget::Tokens(count));
        assert_eq!(
            read,
            [
                dollars(5.0),
                dollars(2.5),
                dollars(3.0),
                tokens(200_000),
                tokens(1_500_000),
                tokens(5000),
                None
            ]
        );
        assert!(
            ["", "0", "-1", "nan", "inf", "$5k", "1,5", "five", "500000"]
                .iter()
                .all(|text| Budget::parse(text).is_err())
        );
    }

    #[test]
    fn totals_keep_unknown_apart_from_zero() {
        let mut total = Usage::default();
        total.add(&Usage {
            input: Some(5),
            cache_read: Some(0),
            ..Usage::default()
        });
        total.add(&Usage::UNREPORTED);
        assert_eq!(
            total,
            Usage {
                input: Some(5),
                cache_read: Some(0),
                partial: true,
                ..Usage::default()
            }
        );
        assert_eq!(total.token_fields(), ["↑5", "↓?"]);
        assert_eq!(total.cost_field().unwrap(), "$?");
    }
}
