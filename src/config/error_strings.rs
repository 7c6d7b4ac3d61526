//! Errors in Chinese. They are raised in English, by modules below the catalogue, and matched as they are shown.

use std::collections::BTreeMap;
use std::sync::LazyLock;

static PATTERNS: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../assets/strings/errors.zh-CN.toml"))
        .expect("the catalogues are tested")
});

/// What stands in `text` for each `{}` of `pattern`.
fn slots<'a>(pattern: &str, text: &'a str) -> Option<Vec<&'a str>> {
    let mut fixed = pattern.split("{}").collect::<Vec<_>>().into_iter();
    let mut rest = text.strip_prefix(fixed.next()?)?;
    let Some(last) = fixed.next_back() else {
        return rest.is_empty().then(Vec::new);
    };
    rest = rest.strip_suffix(last)?;
    let mut found = Vec::new();
    for part in fixed {
        let (slot, after) = rest.split_once(part)?;
        found.push(slot);
        rest = after;
    }
    found.push(rest);
    Some(found)
}

/// By the longest pattern that fits.
pub fn in_chinese(english: &str) -> Option<String> {
    let fitting = PATTERNS
        .iter()
        .filter_map(|(pattern, chinese)| Some((pattern.len(), chinese, slots(pattern, english)?)));
    let (_, chinese, slots) = fitting.max_by_key(|(length, ..)| *length)?;
    Some(crate::text::fill(chinese, |number| {
        Some((*slots.get(number.parse::<usize>().ok()?.checked_sub(1)?)?).to_owned())
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_keep_their_text_and_may_change_places() {
        assert_eq!(
            in_chinese("there is no role named `{2}`").unwrap(),
            "没有名为 `{2}` 的 role"
        );
        assert_eq!(in_chinese("check the path and its size"), None);
    }

    /// The built-in agent's tools are left out: their errors are for the model.
    #[test]
    fn every_error_and_hint_that_is_written_in_place_has_a_translation() {
        let files = glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/src/**/*.rs"))
            .unwrap()
            .flatten();
        let mut missing = Vec::new();
        for file in files.filter(|file| !file.parent().unwrap().ends_with("tools")) {
            let source = std::fs::read_to_string(file).unwrap();
            let source = source.split("mod tests {").next().unwrap();
            for after in ["Problem::new(", ".hint("]
                .iter()
                .flat_map(|call| source.split(call).skip(1))
            {
                let literal = after.trim_start().trim_start_matches("format!(");
                let text = serde_json::Deserializer::from_str(literal)
                    .into_iter::<String>()
                    .next()
                    .and_then(Result::ok);
                let has_words = |text: &String| {
                    text.split(' ')
                        .any(|word| word.chars().all(char::is_alphabetic))
                };
                missing.extend(
                    text.filter(has_words)
                        .filter(|text| in_chinese(text).is_none()),
                );
            }
        }
        assert_eq!(missing, Vec::<String>::new());
    }
}
