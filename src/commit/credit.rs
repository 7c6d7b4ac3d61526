//! The co-author trailer for the model that wrote the code, named as git-agent names it.

use crate::base::text;

const VARIABLES: [&str; 6] = [
    "PI_MODEL",
    "CLAUDE_CODE_MODEL",
    "CLAUDE_MODEL",
    "ANTHROPIC_MODEL",
    "CODEX_MODEL",
    "OPENAI_MODEL",
];
const VARIANTS: [&str; 9] = [
    "-non-reasoning",
    "-reasoning",
    "-thinking",
    "-high",
    "-medium",
    "-low",
    "-minimal",
    "-xhigh",
    "-free",
];
/// The first whose word is in the model's name.
const DOMAINS: [(&[&str], &str); 9] = [
    (&["gemini"], "google.com"),
    (&["claude"], "anthropic.com"),
    (&["gpt", "codex", "o1", "o3"], "openai.com"),
    (&["deepseek"], "deepseek.com"),
    (&["qwen"], "qwen.ai"),
    (&["glm"], "zhipuai.cn"),
    (&["kimi", "moonshot"], "moonshot.ai"),
    (&["grok"], "x.ai"),
    (&[""], "models.git-agent.dev"),
];

/// Of the agent that has started this process.
pub fn session_model() -> Option<String> {
    VARIABLES
        .iter()
        .filter_map(|name| std::env::var(name).ok())
        .find(|model| !model.trim().is_empty())
}

pub fn credits_model(trailer: &str, more_domains: &[String]) -> bool {
    let mut domains = DOMAINS
        .iter()
        .map(|(_, domain)| *domain)
        .chain(more_domains.iter().map(String::as_str));
    let trailer = trailer.to_lowercase();
    trailer.starts_with("co-authored-by:")
        && domains.any(|domain| trailer.ends_with(&format!("@{}>", domain.to_lowercase())))
}

fn is_number(part: &str) -> bool {
    !part.is_empty() && part.chars().all(|c| c.is_ascii_digit())
}

/// `name` without the variant or the date at its end, if it has one.
fn without_last_suffix(name: &str) -> Option<&str> {
    if let Some(rest) = VARIANTS
        .iter()
        .find_map(|variant| name.strip_suffix(variant))
    {
        return Some(rest);
    }
    let (rest, last) = name.rsplit_once('-')?;
    let is_date = is_number(last) && [4, 8].contains(&last.len());
    is_date.then_some(rest)
}

fn capitalised(word: &str) -> String {
    match word {
        "gpt" | "glm" | "ai" => word.to_uppercase(),
        "deepseek" => "DeepSeek".into(),
        _ if let Some(version) = word.strip_prefix("qwen") => {
            format!("Qwen {version}").trim().to_owned()
        }
        _ => {
            let first = word.chars().take(1).flat_map(char::to_uppercase);
            first.chain(word.chars().skip(1)).collect()
        }
    }
}

pub fn trailer(model: &str) -> String {
    let id = text::one_line(model.trim()).to_lowercase();
    let mut plain = id.rsplit('/').next().unwrap_or(&id);
    while let Some(shorter) = without_last_suffix(plain) {
        plain = shorter;
    }
    let parts: Vec<&str> = plain
        .split(['-', '_'])
        .filter(|part| !part.is_empty())
        .collect();
    // Numbers in a row are one version: `3-5` is 3.5.
    let words = parts.chunk_by(|one, next| is_number(one) && is_number(next));
    let name: Vec<String> = words.map(|parts| capitalised(&parts.join("."))).collect();
    let domain = DOMAINS
        .iter()
        .find(|(words, _)| words.iter().any(|word| id.contains(word)))
        .map_or("", |(_, domain)| domain);
    format!("Co-Authored-By: {} <noreply@{domain}>", name.join(" "))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_models_id_gives_its_name_and_its_makers_domain() {
        for (id, wanted) in [
            (
                "claude-3-5-sonnet-20241022",
                "Claude 3.5 Sonnet <noreply@anthropic.com>",
            ),
            (
                "openrouter/openai/gpt-5.1-codex-high",
                "GPT 5.1 Codex <noreply@openai.com>",
            ),
            (
                "qwen3_coder-0528-thinking",
                "Qwen 3 Coder <noreply@qwen.ai>",
            ),
            ("deepseek-v3", "DeepSeek V3 <noreply@deepseek.com>"),
            ("grok-4-non-reasoning", "Grok 4 <noreply@x.ai>"),
            ("local/coder", "Coder <noreply@models.git-agent.dev>"),
        ] {
            assert_eq!(super::trailer(id), format!("Co-Authored-By: {wanted}"));
        }
    }
}
