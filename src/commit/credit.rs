//! The co-author trailer for the model that wrote the code, named as git-agent names it.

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

pub fn trailer(model: &str) -> String {
    let id = crate::text::one_line(model.trim()).to_lowercase();
    let is_number = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_digit());
    let shorter = |name: &str| {
        let dated = name
            .rsplit_once('-')
            .filter(|(_, last)| is_number(last) && [4, 8].contains(&last.len()));
        VARIANTS
            .iter()
            .find_map(|variant| name.strip_suffix(variant))
            .or(dated.map(|(rest, _)| rest))
            .map(str::len)
    };
    let mut plain = id.rsplit('/').next().unwrap_or(&id);
    while let Some(length) = shorter(plain) {
        plain = &plain[..length];
    }
    let parts: Vec<&str> = plain
        .split(['-', '_'])
        .filter(|part| !part.is_empty())
        .collect();
    let word = |parts: &[&str]| match parts.join(".") {
        word if ["gpt", "glm", "ai"].contains(&word.as_str()) => word.to_uppercase(),
        word if word == "deepseek" => "DeepSeek".into(),
        word if word.starts_with("qwen") => format!("Qwen {}", &word[4..]).trim().to_owned(),
        word => word
            .chars()
            .take(1)
            .flat_map(char::to_uppercase)
            .chain(word.chars().skip(1))
            .collect(),
    };
    let name: Vec<String> = parts
        .chunk_by(|one, next| is_number(one) && is_number(next))
        .map(word)
        .collect();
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
