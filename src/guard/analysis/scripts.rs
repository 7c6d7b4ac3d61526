//! Whether a program for sed or awk only reads its input and prints.

/// Skips to just after the next `delimiter` that is not escaped. Inside brackets seds disagree, so that is not understood.
fn after_part(text: &str, delimiter: char, is_pattern: bool) -> Option<&str> {
    let (mut chars, mut in_brackets) = (text.char_indices(), false);
    while let Some((at, c)) = chars.next() {
        match c {
            '\n' => return None,
            c if c == delimiter => return (!in_brackets).then(|| &text[at + c.len_utf8()..]),
            '\\' if in_brackets && text[at + 1..].starts_with([']', delimiter]) => return None,
            '\\' => drop(chars.next()),
            '[' if is_pattern => in_brackets = true,
            ']' if !text[..at].ends_with(['[', '^', ':']) => in_brackets = false,
            _ => {}
        }
    }
    None
}

pub fn is_plain_sed(mut script: &str) -> bool {
    let mut next = || {
        script = script.trim_start_matches(|c: char| {
            c.is_ascii_digit() || " \t\n;,$!~+{}pdqnNDPgGhHxl=".contains(c)
        });
        let mut chars = script.chars();
        script = match chars.next() {
            None => return Some(true),
            Some('/') => after_part(chars.as_str(), '/', true)?.trim_start_matches('I'),
            Some('s' | 'y') => {
                let delimiter = chars
                    .next()
                    .filter(|c| c.is_ascii_punctuation() && !"\\[]".contains(*c))?;
                after_part(
                    after_part(chars.as_str(), delimiter, true)?,
                    delimiter,
                    false,
                )?
                .trim_start_matches(['g', 'i', 'I', 'p', 'm'])
            }
            Some(_) => return None,
        };
        Some(false)
    };
    std::iter::repeat_with(&mut next)
        .find(|is_over| *is_over != Some(false))
        .flatten()
        .is_some()
}

/// A `>` before the first action can only compare.
pub fn is_plain_awk(program: &str) -> bool {
    let actions = program.split_once('{').map_or("", |(_, actions)| actions);
    let acts = ["system", "getline", "ENVIRON", "ARGV", "@", "\\\n"]
        .iter()
        .any(|word| program.contains(word));
    !acts && !actions.contains('>') && !program.replace("||", "").contains('|')
}
